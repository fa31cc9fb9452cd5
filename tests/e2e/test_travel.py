"""An experiment reads the same wherever it is, whatever became of the program."""

import shutil

import harness
from launching import LaunchTest, cpu_of


class Travel(LaunchTest):
    def setUp(self):
        super().setUp()
        shutil.copy(harness.TESTS / "programs/obedient.c", self.work / "app.c")
        shutil.copy(harness.TESTS / "stress/burn.h", self.work)
        self.compile()

    def compile(self, *flags):
        self.execute("gcc", "-O2", "-g", "app.c", "-o", "app", *flags)

    def record(self, *options):
        self.collect(*options, "./app", "first", "0.1")

    def test_symbols_outlast_the_binary(self):
        self.record()
        views = ["--functions", "--calltree", "--lines", "--pcs"]
        report = self.report(*views)
        self.assertGreater(cpu_of(report, "burn_until"), 0.08)
        self.compile("-O0")
        self.assertEqual(self.report(*views), report)
        (self.work / "app").unlink()
        shutil.move(self.work / "exp", self.work / "far away")
        self.assertEqual(self.report(*views, experiment="far away"), report)
        sizes = [path.stat().st_size for path in (self.work / "far away").rglob("*.zst")]
        self.assertLess(sum(sizes), 30_000)

    def test_without_symbols_a_changed_binary_is_reported_and_not_used(self):
        for flags in ([], ["-Wl,--build-id=none"]):
            self.compile(*flags)
            self.record("-a", "off")
            self.assertGreater(cpu_of(self.report(), "first_work"), 0.08)
            self.compile("-O0", *flags)
            report = self.report()
            self.assertIn("changed-binary", harness.warning_codes(report))
            self.assertEqual(cpu_of(report, "first_work"), 0)

    def test_sources_and_binaries_are_kept_once_for_all_runs(self):
        self.record("-a", "binaries", "--runs", "2")
        views = ["--source", "first_work", "--disasm", "first_work"]
        shown = self.shown(*views)
        for text in ("burn(seconds)", "imul"):
            self.assertIn(text, shown)
        for name in ("app", "app.c", "burn.h"):
            (self.work / name).unlink()
        self.assertEqual(self.shown(*views), shown)
        copies = list((self.work / "exp").glob("run0*/*-*"))
        self.assertIn(2, {path.stat().st_nlink for path in copies})
        self.collect("true")
        self.assertFalse(any(path.exists() for path in copies))

    def test_a_changed_source_is_reported(self):
        self.record()
        (self.work / "app.c").write_text("// another text\n" * 200)
        done = self.prof("display", "exp", "--source", "first_work")
        self.assertIn("changed", done.stdout + done.stderr)
        self.assertNotIn("another text", done.stdout)

    def test_a_local_function_is_one_row_whether_or_not_a_run_saw_its_own_copy(self):
        (self.work / "local.cpp").write_text(
            """#include "burn.h"
            namespace { INLINE void local_work(double time) { burn(time); } }
            void (*volatile pointer)(double) = local_work;
            int main(int count, char **) { count > 1 ? pointer(0.05) : local_work(0.05); }"""
        )
        self.execute("g++", "-O2", "-g", "local.cpp", "-o", "app")
        self.collect("./app")
        self.prof("collect", "-o", "other", "./app", "by pointer")
        rows = [row for row in self.report("other")["functions"] if "local_work" in row["name"]]
        self.assertEqual(len(rows), 1)
        self.assert_near(rows[0]["total"]["cpu"], 100 * harness.MS, 0.2)

    def test_debug_data_can_come_later(self):
        split = "mkdir later; objcopy --only-keep-debug app app.debug; strip app; "
        split += "objcopy --add-gnu-debuglink=app.debug app; mv app.debug later"
        self.execute("sh", "-ec", split)
        self.record()
        self.assertEqual(cpu_of(self.report(), "first_work"), 0)
        self.assertGreater(cpu_of(self.report("--debug-dir", "later"), "first_work"), 0.08)


if __name__ == "__main__":
    harness.main()
