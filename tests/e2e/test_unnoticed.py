"""Awkward programs behave as they do alone, and their time is still found."""

import os

import harness
from calltree import seconds_under


def program(source, *flags, **options):
    return harness.build(f"programs/unnoticed/{source}.c", "-pthread", *flags, **options)


class Unnoticed(harness.ProfTest):
    def check(self, target, truths, *options, **run_options):
        """Returns the last clock's report."""
        self.assertEqual(self.execute(target, **run_options).stdout, "ok\n")
        for clock in harness.clocks():
            with self.subTest(clock=clock):
                done = self.collect("-q", "--clock", clock, *options, target, **run_options)
                self.assertEqual((done.stdout, done.stderr), ("ok\n", ""))
                report = self.report("--calltree", "--threads", "--processes")
                for name, seconds in truths.items():
                    self.assert_near(seconds_under(report, name), seconds, 0.25)
        return report

    @harness.side_by_side
    def test_every_signal(self):
        self.check(program("every_signal"), {"after_raw_calls": 0.3}, "-p", "0.2")

    @harness.side_by_side
    def test_small_alternate_stack(self):
        target = program("small_altstack", "-Wl,-z,now")
        report = self.check(target, {"cramped_handler_work": 0.3}, "-p", "0.2")
        self.assert_near(seconds_under(report, "cramped_handler_work", "main"), 0.3, 0.25)

    def test_a_thread_keeps_its_alternate_stack_to_its_end(self):
        self.check(program("ending_altstack"), {})

    def test_thread_endings(self):
        names = ("c11_work", "exiting_work", "cancelled_work", "outliving_work")
        report = self.check(program("thread_endings"), dict.fromkeys(names, 0.15))
        self.assertIn("survivor", [thread["name"] for thread in report["threads"]])

    def test_many_threads_cost_bounded_memory_and_no_descriptors(self):
        target = program("many_threads")
        for rounds, at_once, allowed_kb in ((10000, 1, 3000), (1, 2000, 2000 * 32)):
            alone = int(harness.run([target, rounds, at_once]).stdout)
            for clock in harness.clocks():
                done = self.collect("--clock", clock, target, rounds, at_once)
                self.assertLess(int(done.stdout) - alone, allowed_kb)
                self.assertEqual(len(self.report("--threads")["threads"]), rounds * at_once + 1)

    @harness.side_by_side
    def test_every_launch(self):
        self.check(program("every_launch"), {"child_work": 16 * 0.04, "after_failed_exec": 0.2})

    @harness.side_by_side
    def test_rare_corners(self):
        target = program("corners", "-U_FORTIFY_SOURCE", "-D_FORTIFY_SOURCE=2", "-Wl,-z,now")
        names = ("work_in_suspended_handler", "work_in_masked_context")
        report = self.check(target, dict.fromkeys(names, 0.2))
        self.assertIn("traced-child", harness.warning_codes(report))

    def test_ldd_does_not_list_the_collector(self):
        self.assertNotIn("prof", self.collect("ldd", "/bin/true").stdout)

    @harness.side_by_side
    def test_a_child_in_a_pid_namespace_counts_once(self):
        command = ["unshare", "--pid", "--fork", "--mount-proc", program("steered")]
        if harness.run(command[:-1] + ["true"], status=None, as_root=True).returncode != 0:
            self.skipTest("namespaces are refused here")
        self.collect(*command, as_root=True)
        self.assert_near(self.report()["totals"]["cpu"] / 1e9, 0.7, 0.1)

    def test_follow(self):
        command = ["sh", "-c", f"{program('allocating')}; {program('steered')}; true"]
        for follow, allocating, steered in (("off", 0, 0), ("=st..red$", 0, 0.3), ("on", 0.4, 0.3)):
            self.assertEqual(self.collect("-F", follow, *command).stdout, "ok\nok\n")
            report = self.report("--calltree")
            self.assert_near(seconds_under(report, "allocating_work"), allocating, 0.25)
            self.assert_near(seconds_under(report, "second_phase"), steered, 0.25)
            self.assertLess(report["totals"]["cpu"] / 1e9, 0.1 + allocating + steered * 2.4)

    @harness.side_by_side
    def test_libraries_and_runpath(self):
        library = program("loading", "-shared", "-fPIC", "-DLIBRARY", name="libearly.so")
        plugin = program("loading", "-shared", "-fPIC", "-DPLUGIN", name="libplugin.so")
        target = program("loading", "-Wl,--no-as-needed", library, f"-Wl,-rpath,{plugin.parent}")
        names = ("library_constructor", "plugin_work", "library_destructor")
        self.check(target, dict.fromkeys(names, 0.2))

    def test_other_allocators(self):
        self.need(*harness.ALLOCATORS)
        for name in harness.ALLOCATORS:
            self.check(program("allocating"), {"allocating_work": 0.4}, env={"LD_PRELOAD": name})

    def test_gcc_address_sanitizer(self):
        self.check(program("allocating", "-fsanitize=address"), {"allocating_work": 0.4})

    def test_clang_address_sanitizer(self):
        target = program("allocating", "-fsanitize=address", compiler="clang")
        self.check(target, {"allocating_work": 0.4}, env={"ASAN_OPTIONS": "detect_leaks=1"})

    def test_other_sanitizers(self):
        for compiler, sanitizer in (("gcc", "thread"), ("clang", "thread"), ("clang", "memory")):
            with self.subTest(compiler=compiler, sanitizer=sanitizer):
                target = program("allocating", f"-fsanitize={sanitizer}", compiler=compiler)
                self.need_to_start(target)
                self.check(target, {"allocating_work": 0.4})

    def test_without_descriptors_or_file_size(self):
        self.check(program("confined"), {"confined_work": 0.4}, "-p", "0.1")

    def test_dropped_privileges(self):
        if os.geteuid() != 0:
            self.skipTest("only root has privileges to drop")
        self.check(program("confined"), {"confined_work": 0.4}, "-p", "0.1", as_root=True)
        done = self.collect("-q", program("confined"), "/usr/bin/env", as_root=True)
        self.assertNotIn("PROF", done.stdout)
        self.assertNotIn("ld.so", done.stderr)
        self.assertIn("unreachable-child", harness.warning_codes(self.report()))

    @harness.side_by_side
    def test_deep_stacks_and_bad_tables(self):
        truths = {"deep_work": 0.3, "no_table": 0.2, "wrong_table": 0.2}
        report = self.check(program("bad_tables"), truths, "-p", "0.1")
        self.assert_near(seconds_under(report, "deep_work", "<elided>", "main"), 0.3, 0.25)
        self.assert_near(seconds_under(report, "wrong_table", "<truncated>"), 0.2, 0.25)

    def test_children_that_cannot_be_entered_see_nothing_and_are_reported(self):
        static = program("allocating", "-static")
        self.assertEqual(self.collect("sh", "-c", f"{static}; true").stdout, "ok\n")
        report = self.report("--calltree")
        self.assertIn("static-child", harness.warning_codes(report))
        self.assert_near(seconds_under(report, "<unsampled>"), 0.4, 0.25)

    @harness.side_by_side
    def test_exhausted_timers_are_reported(self):
        self.collect("--clock", "timer", "prlimit", "--sigpending=0", program("steered"))
        report = self.report()
        self.assertIn("timers-exhausted", harness.warning_codes(report))
        self.assert_near(report["totals"]["cpu"] / 1e9, 0.7, 0.1)

    @harness.side_by_side
    def test_pause_signal(self):
        for clock in harness.clocks():
            self.collect("--clock", clock, "-y", "USR1", program("steered"), "signal")
            report = self.report("--calltree")
            self.assert_near(report["totals"]["cpu"] / 1e9, 0.3, 0.05)
            self.assert_near(seconds_under(report, "second_phase"), 0.3, 0.15)

    @harness.side_by_side
    def test_mark_signal(self):
        self.collect("-l", "usr1", program("steered"), "signal")
        report = self.report("--calltree", "--mark", "signal")
        self.assertEqual(seconds_under(report, "first_phase"), 0)
        self.assert_near(seconds_under(report, "second_phase"), 0.3, 0.15)

    @harness.side_by_side
    def test_page_fault_counter(self):
        harness.need_perf_events()
        self.collect("--counter", "page-faults", program("page_faults"))
        report = self.report()
        for name, faults in (("many_faults", 30000), ("few_faults", 10000)):
            self.assert_near(harness.row(report, name)["total"]["page_faults"], faults, 0.05)

    def test_the_collector_needs_only_libc(self):
        for library in (harness.PROF.parent.parent / "lib/prof").glob("*.so"):
            dynamic = harness.run(["readelf", "-d", library]).stdout
            needed = {line.split("[")[1][:-1] for line in dynamic.splitlines() if "NEEDED" in line}
            allowed = {"libc.so.6", "ld-linux-x86-64.so.2", "libprof-collector.so"}
            if library.name == "libprof-old-glibc.so":
                allowed |= {"libdl.so.2", "libpthread.so.0"}
            self.assertLessEqual(needed, allowed, library)


if __name__ == "__main__":
    harness.main()
