"""Programs that wait, confine themselves or run short of something behave as they do alone."""

import signal
import subprocess

import harness
from calltree import seconds_under
from other_glibc import bringing

ALL_KINDS = ("--heap", "--wall")


def program(source, *flags, **options):
    return harness.build(f"programs/unnoticed/{source}.c", "-pthread", *flags, **options)


def built_with_glibc(version, source):
    return harness.build(source, "-pthread", *bringing(version))


def messages(report, code):
    return " ".join(w["message"] for w in report["quality"]["warnings"] if w["code"] == code)


@harness.side_by_side
class InterruptedCalls(harness.ProfTest):
    def check_table(self, target):
        alone = self.execute(target, "table").stdout
        self.assertIn("read, variant 0: 0 returned, 0 unhandled, error 0;", alone)
        for clock in harness.clocks():
            done = self.collect("-q", "--clock", clock, target, "table", "samples")
            self.assertEqual(done.stdout.splitlines(), alone.splitlines())
            self.assertNotIn("call-interrupted", harness.warning_codes(self.report()))

    def test_a_pending_sample_changes_no_outcome(self):
        self.check_table(program("interrupted"))

    def test_with_a_newer_glibc(self):
        self.check_table(built_with_glibc("2.39", "programs/unnoticed/interrupted.c"))

    def test_sigsuspend_waits_for_the_signal_that_it_lets_in(self):
        alone = self.execute(program("interrupted"), "two").stdout
        self.assertEqual(self.collect(program("interrupted"), "two", "samples").stdout, alone)

    def test_a_library_that_chains_handlers(self):
        library = program("chained", "-shared", "-fPIC", "-DLIBRARY", name="libchained.so")
        self.assertEqual(self.collect(program("chained", library)).stdout, "ok\n")

    def test_on_the_real_clocks(self):
        waits = ("restart", "threads", "stop", "suspend")
        for clock in harness.clocks():
            for mode in [(name, 20000) for name in waits] + [("storm", 0.3)]:
                done = self.collect("-q", "--clock", clock, program("interrupted"), *mode)
                self.assertEqual(done.stdout, "0\n", (clock, mode))

    def test_a_handler_for_the_pause_signal_is_reported(self):
        for option, name in (("-y", "USR1"), ("-l", "RTMIN+8")):
            self.collect(option, name, "bash", "-c", f"trap : {name}")
            self.assertIn(f"SIG{name},", messages(self.report(), "steering-signal-taken"))
        self.collect("-y", "USR1,r", "bash", "-c", "trap : USR2")
        self.assertNotIn("steering-signal-taken", harness.warning_codes(self.report()))


class Sandboxes(harness.ProfTest):
    def check(self, scenario, cause, free_seconds):
        self.assertEqual(self.execute(program("sandboxed"), scenario).stdout, "ok\n")
        for clock, kinds in ((harness.clocks()[0], ()), ("timer", ALL_KINDS)):
            with self.subTest(scenario=scenario, clock=clock):
                done = self.collect("--clock", clock, *kinds, program("sandboxed"), scenario)
                self.assertEqual(done.stdout, "ok\n")
                report = self.report("--calltree")
                self.assertRegex(messages(report, "confined"), cause or "^$")
                self.assert_near(seconds_under(report, "free_work"), free_seconds, 0.25)

    def test_the_collector_stands_down_and_says_why(self):
        for scenario in ("killing", "failing", "trapping", "strict", "all_threads", "descendants"):
            self.check(scenario, "seccomp", 0.2)
        for scenario in ("in_two_steps", "fork_child"):
            self.check(scenario, "seccomp", 0.2)
        self.check("no_clock", "PR_SET_TSC", 0.2)
        self.check("dispatch", "syscall user dispatch", 0.2)

    def test_the_rest_of_the_process_is_still_sampled(self):
        for scenario in ("one_thread", "vfork_child"):
            self.check(scenario, "seccomp", 0.4)

    def test_what_does_not_hinder_the_collector_does_not_stop_it(self):
        for scenario in ("harmless", "refused", "own_events_off", "no_perf_events"):
            self.check(scenario, None, 0.4)

    def test_a_refusal_is_not_blamed_on_locked_memory(self):
        harness.need_perf_events()
        self.collect("--clock", "perf", program("sandboxed"), "no_perf_events")
        self.assertRegex(messages(self.report(), "perf-exhausted"), "not permitted[^`]*$")

    def test_an_inherited_policy_is_no_reason_to_stand_down(self):
        collect = [harness.PROF, "collect", "-o", "exp", program("sandboxed"), "harmless"]
        self.execute(program("sandboxed"), "without_ptrace", *collect)
        self.assert_near(seconds_under(self.report("--calltree"), "free_work"), 0.4, 0.25)


@harness.side_by_side
class Memory(harness.ProfTest):
    def test_mlockall_locks_only_the_programs_memory(self):
        target = program("scarce_memory", "-O1")
        for scenario in ("locks_early", "locks_late"):
            alone = int(self.execute(target, scenario).stdout)
            locked = int(self.collect("--heap", target, scenario).stdout)
            self.assertLess(abs(locked - alone), 64)
            report = self.report()
            self.assertEqual(harness.row(report, "branch")["self"]["allocations"], 2**15 - 1)

    def test_vfork_with_a_large_environment_on_a_small_stack(self):
        grown_kb = int(self.collect(program("scarce_memory", "-O1"), "large_environment").stdout)
        self.assertLess(grown_kb, 100)
        self.assertEqual(len(self.report("--processes")["processes"]), 81)


@harness.side_by_side
class BusErrors(harness.ProfTest):
    def test_the_programs_own(self):
        for flags in ((), ("-fsanitize=address",)):
            self.assertEqual(self.collect(program("bus_errors", *flags), "handled").stdout, "ok\n")
        for scenario in ("pending", "ignored"):
            self.assertEqual(self.collect(program("bus_errors"), scenario).stdout, "ok\n")
        self.collect(program("bus_errors"), "unhandled", status=128 + signal.SIGBUS)

    def test_a_recording_that_loses_its_pages(self):
        for size, status, said in ((8192, 0, "cut-short"), (0, 125, "spoiled")):
            command = f"truncate -s {size} exp/*/recording"
            done = self.collect("-p", "0.1", program("bus_errors"), command, status=status)
            self.assertEqual(done.stdout, "ok\n")
            self.assertIn(said, done.stderr)

    def test_a_btrfs_disk_that_fills_up(self):
        report = self.fill_btrfs("128M", "--metadata", "single")
        self.assertGreater(report["totals"]["cpu"], 450 * harness.MS, report["quality"])

    def test_a_btrfs_disk_that_has_no_room_for_metadata_either(self):
        # Then even a write in place can fail.
        report = self.fill_btrfs("32M", "--mixed")
        if report["totals"]["cpu"] < 450 * harness.MS:
            self.assertIn("cut-short", harness.warning_codes(report))

    def fill_btrfs(self, size, *layout):
        self.need("/sbin/mkfs.btrfs")
        disk, file = self.work / "disk", self.work / "disk.img"
        disk.mkdir()
        self.run_tool("truncate", "-s", size, file)
        self.run_tool("/sbin/mkfs.btrfs", "--quiet", *layout, file)
        mount = ["mount", "-o", "loop", file, disk]
        if subprocess.run(mount, capture_output=True, check=False).returncode != 0:
            self.skipTest("btrfs cannot be mounted here")
        self.addCleanup(subprocess.run, ["umount", disk], check=True)
        disk.chmod(0o777)
        self.work = disk
        fill = (
            "for size in 1M 4k; do dd if=/dev/zero of=$size bs=$size conv=fsync; done 2>/dev/null"
        )
        done = self.collect("--heap", program("bus_errors"), fill)
        self.assertEqual(done.stdout, "ok\n")
        return self.report()

    def test_a_file_system_without_fallocate(self):
        collect = [harness.PROF, "collect", "--heap", "-o", "exp"]
        target = [program("scarce_memory", "-O1"), "locks_late"]
        self.execute(program("sandboxed"), "without_fallocate", *collect, *target)
        report = self.report()
        self.assertEqual(harness.row(report, "branch")["self"]["allocations"], 2**15 - 1)
        self.assertNotIn("damaged", harness.warning_codes(report))


class OtherVersionsOfGlibc(harness.ProfTest):
    def test_each_version_of_posix_spawn_keeps_its_ways(self):
        self.assertEqual(self.collect(program("spawns"), "no_format").stdout, "ok\n")

    def test_pidfd_spawn_is_followed(self):
        self.collect(built_with_glibc("2.39", "programs/unnoticed/spawns.c"))
        self.assert_near(seconds_under(self.report("--calltree"), "child_work"), 0.2, 0.25)


if __name__ == "__main__":
    harness.main()
