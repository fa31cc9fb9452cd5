"""Optimized programs without frame pointers: whole stacks, and totals that match the kernel's."""

import harness
from calltree import seconds_under

QUERY = """with recursive n(i) as (select 1 union all select i + 1 from n where i < 500000)
           select count(distinct i * 7919 % 100003) from n"""


@harness.side_by_side
class RealPrograms(harness.ProfTest):
    def check(self, *command, intervals=("on",)):
        measure = harness.build("programs/kernel_total.c")
        for clock in harness.clocks():
            for interval in intervals:
                with self.subTest(clock=clock, interval=interval):
                    done = self.collect("-q", "--clock", clock, "-p", interval, measure, *command)
                    report = self.report("--functions")
                    total = report["totals"]["cpu"]
                    self.assert_near(total, int(done.stderr.split()[-1]), 0.02)
                    self.assertEqual(
                        sum(r["self"].get("cpu", 0) for r in report["functions"]), total
                    )
                    if interval == "on":
                        self.assertGreaterEqual(report["quality"]["complete_stacks"], 0.995)
                        self.assertGreater(report["quality"]["cpu_sampled"], 0.85)

    def test_template_heavy_program_at_every_interval(self):
        program = harness.build("workloads/json_roundtrip.cpp")
        self.check(program, 15, intervals=("50us", "hi", "on", "lo", "1s", "off"))

    def test_compiler_with_its_children(self):
        (self.work / "unit.cpp").write_text("#include <future>\nauto f = std::async([] {});\n")
        self.check("g++", "-O2", "-c", "unit.cpp")

    def test_sqlite(self):
        self.need("sqlite3")
        self.check("sqlite3", ":memory:", QUERY)

    def test_python(self):
        self.check(
            "python3", "-c", "import json\nfor i in range(150000): json.loads(json.dumps([i]))"
        )

    def test_xz(self):
        self.need("xz")
        self.check("sh", "-c", "xz -c /bin/bash >/dev/null")

    def test_a_known_split(self):
        for clock in harness.clocks():
            # On a shared core, the tick misplaces some milliseconds at each change of function.
            self.collect("--clock", clock, "--runs", 3, harness.build("stress/split.c"))
            report = self.report("--calltree")
            three, one = (seconds_under(report, name) for name in ("three_parts", "one_part"))
            self.assert_near(three / (three + one), 0.75, 0.03)

    def test_frame_pointer_walks(self):
        program = harness.build("stress/deep_recursion.c", "-fno-omit-frame-pointer")
        self.collect("--unwind", "fp", program)
        self.assert_near(seconds_under(self.report("--calltree"), "bottom_work", "main"), 0.7, 0.15)


if __name__ == "__main__":
    harness.main()
