"""The calls that the collector stands in front of keep their rarer effects."""

import itertools

import harness
from calltree import seconds_under


def program(source, *flags, **options):
    return harness.build(f"programs/unnoticed/{source}.c", *flags, **options)


class Interposers(harness.ProfTest):
    def test_bad_pointers_and_masked_waits(self):
        target = program("bad_arguments")
        self.assertEqual(harness.run([target]).stdout, "ok\n")
        for options in [("--clock", clock) for clock in harness.clocks()] + [("--wall",)]:
            with self.subTest(options=options):
                self.assertEqual(self.collect(*options, target).stdout, "ok\n")
                report = self.report("--calltree")
                self.assert_near(seconds_under(report, "work_afterwards"), 0.1, 0.25)
                self.assert_near(report["totals"]["cpu"] / 1e9, 0.2, 0.25)

    def test_a_record_lock_on_the_program_outlasts_its_launch(self):
        plain, large = program("self_lock"), program("self_lock", "-D_FILE_OFFSET_BITS=64")
        for command in itertools.product((plain, large), ("fcntl", "lockf", "syscall")):
            with self.subTest(command=command):
                self.assertEqual(harness.run(command, cwd=self.work).stdout, "ok\n")
                self.assertEqual(self.collect(*command).stdout, "ok\n")

    def test_exec_with_the_environment_from_proc(self):
        target = program("kernel_environment")
        self.collect("--paused", target, target)
        report = self.report("--calltree")
        self.assertNotIn("nested-child", harness.warning_codes(report))
        self.assert_near(seconds_under(report, "work_after_exec"), 0.1, 0.25)

        command, extra = (target, "/usr/bin/env"), {"LD_PRELOAD": "libm.so.6"}
        alone = harness.run(command, env=extra).stdout
        self.assertEqual(self.collect(*command, env=extra).stdout, alone)

    def test_a_folder_in_the_path_does_not_hide_a_static_program(self):
        static = program("kernel_environment", "-static", name="tool")
        (self.work / "tool").mkdir()
        self.collect("env", f"PATH={self.work}:{static.parent}", "tool")
        self.assertIn("static-child", harness.warning_codes(self.report()))


if __name__ == "__main__":
    harness.main()
