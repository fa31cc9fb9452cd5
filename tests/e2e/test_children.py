"""Children that are made or taken at awkward moments are unharmed, and counted once."""

import harness


def program(*flags):
    return harness.build("programs/unnoticed/children.c", "-pthread", *flags)


@harness.side_by_side
class Children(harness.ProfTest):
    def counts_of_parent(self, metric):
        parent = min(self.report("--processes")["processes"], key=lambda each: each["start"])
        return harness.by_function(self.report("--process", parent["pid"]), metric)

    def test_a_handler_may_fork_in_the_middle_of_a_hook(self):
        for option, flags, metric, each in (
            ("--heap", (), "allocations", 2),
            ("--io", (), "io_calls", 1),
            ("--calls", ("-finstrument-functions",), "calls", 101),
        ):
            done = self.collect(option, program(*flags), "fork_in_handler")
            report = self.report()
            self.assertIn("fork-in-handler", harness.warning_codes(report))
            self.assertNotIn("damaged", harness.warning_codes(report))
            counts = self.counts_of_parent(metric)
            self.assertEqual(counts["allocate_below"], int(done.stdout) * each)

    def test_handlers_may_fork_at_once_and_inside_each_other(self):
        for options, scenario, metric, each in (
            ("--heap", "storm_in_allocations", "allocations", 2),
            ("--heap --follow off", "storm_in_allocations", "allocations", 2),
            ("--heap", "storm_on_a_local_stack", "allocations", 2),
            ("--heap", "storm_on_a_disarming_stack", "allocations", 2),
            ("--io", "storm_in_writes", "io_calls", 1),
            ("--io --follow off", "storm_in_writes", "io_calls", 1),
        ):
            done = self.collect(*options.split(), program(), scenario)
            counts = self.counts_of_parent(metric)
            self.assertEqual(counts["short_round"], sum(map(int, done.stdout.split())) * each)

    def test_a_handlers_child_does_not_free_its_own_blocks_for_its_parents(self):
        self.collect("--heap", program(), "storm_of_children_that_allocate")
        report = self.report()
        made, kept = (harness.by_function(report, each) for each in ("allocated", "leaked"))
        self.assertGreater(made["keep_blocks"], 0)
        self.assertEqual(kept["keep_blocks"], made["keep_blocks"])

    def test_a_handler_may_fork_in_a_confined_thread(self):
        for options in (["--heap"], ["--heap-interval", "1KiB"]):
            self.collect(*options, program(), "storm_in_confined_frees")
            self.assertIn("confined", harness.warning_codes(self.report()))

    def test_a_thread_of_libcs_can_cancel_a_wait(self):
        for clock in harness.clocks():
            self.collect("--clock", clock, program(), "wait_until_cancelled_by_libcs_thread")

    def test_a_librarys_own_waits_run_as_they_do_alone(self):
        source = "programs/unnoticed/wrapped_waits.c"
        for sort, calls in (("LIBRARY", "wait waitpid waitpid wait3 waitid"), ("SHIM", "")):
            library = harness.build(source, "-shared", "-fPIC", f"-D{sort}", name="libwaits.so")
            target = harness.build(source, "-Wl,--no-as-needed", library)
            done = self.collect(target, program("-static"), "burn_and_die")
            self.assertEqual(done.stdout.split(), calls.split())
            processes = self.report("--processes")["processes"]
            self.assertEqual(len(processes), 9)  # A child has a row before and after its exec.
            killed = [each for each in processes if each.get("signal") == 9]
            self.assertEqual(len(killed), 4)
            for child in killed:
                self.assert_near(child["self"]["cpu"] / 1e9, 0.1, 0.2)

    def test_waitid_gives_a_childs_time_whatever_other_waits_do(self):
        static = {"STATIC_BUILD": str(program("-static"))}
        for clock in harness.clocks():
            self.collect("--clock", clock, program(), "wait_beside_others", env=static)
            processes = self.report("--processes")["processes"]
            times = sorted(process["self"].get("cpu", 0) / 1e9 for process in processes)
            for seconds in times[-2:]:
                self.assert_near(seconds, 0.1, 0.1)

    def test_threads_that_wait_at_once_count_no_child_twice(self):
        self.collect("--clock", "timer", program(), "wait_in_threads")
        report = self.report("--processes")
        self.assert_near(report["totals"]["cpu"] / 1e9, 0.4, 0.1)
        times = [process["self"]["cpu"] / 1e9 for process in report["processes"]]
        self.assertEqual(len(times), 5)
        self.assertLess(max(times[1:]), 0.125)


if __name__ == "__main__":
    harness.main()
