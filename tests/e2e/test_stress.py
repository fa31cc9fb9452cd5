"""The programs of tests/stress: each is unharmed, and its known CPU time is found."""

import csv
import re
import shutil

import harness
from calltree import seconds_under

TOLERANCE = {"fine": 0.15, "perf": 0.15, "timer": 0.25}
ANCESTOR_SHARE = 0.9


def build_case(case):
    source = f"stress/{case['source']}"
    flags = [] if case["flags"] == "-" else case["flags"].split()
    program = harness.build(source, *flags)
    for number in set(re.findall(r"DPLUGIN=(\d)", (harness.TESTS / source).read_text())):
        plugin = harness.build(source, "-shared", "-fPIC", f"-DPLUGIN={number}")
        shutil.copy(plugin, f"{program}.{number}.so")
    return program


def check_program(test, program, case, clock):
    done = test.collect("--clock", clock, program, status=int(case["exit_status"]))
    test.assertEqual(done.stdout, "ok\n")
    report = test.report("--calltree")
    hot = case["hot_function"].split(",")
    truths = [float(seconds) for seconds in case["cpu_seconds"].split(",")]
    test.assertGreater(report["totals"]["cpu"] / 1e9, 0.9 * sum(truths))
    # A clock that fires on the kernel's tick cannot see inside these.
    if clock == "timer" and case["needs_fine_clock"] == "yes":
        return
    ancestors = case["ancestor"].split(",")
    for name, truth, ancestor in zip(hot, truths, ancestors * len(hot), strict=False):
        seconds = seconds_under(report, name)
        test.assert_near(seconds, truth, TOLERANCE[clock])
        if ancestor != "-":
            whole = seconds_under(report, name, ancestor)
            if whole <= ANCESTOR_SHARE * seconds:
                stacks = test.shown("--format", "folded").splitlines()
                broken = "\n".join(each for each in stacks if name in each and ancestor not in each)
                test.fail(f"{whole} of {seconds} s are under {ancestor}, but not:\n{broken}")


class Stress(harness.ProfTest):
    def check(self, case, clock):
        harness.need_clock(clock)
        check_program(self, build_case(case), case, clock)


def add_test(case, clock):
    def test(self):
        self.check(case, clock)

    has_one_thread = not re.search("-pthread|-fopenmp", case["flags"])
    setattr(
        Stress,
        f"test_{case['name']}_{clock}",
        harness.side_by_side(test) if has_one_thread else test,
    )


with open(harness.TESTS / "stress/cases.tsv") as table:
    for row in csv.DictReader(table, delimiter="\t"):
        for name in TOLERANCE:
            add_test(row, name)

if __name__ == "__main__":
    harness.main()
