"""The fine clock harms no program and finds each function's time; the tick's bias is reported."""

import contextlib
import json
import os
import re
import subprocess

import harness
from calltree import seconds_under

FINE = ("--clock", "fine")
MIX_SEEDS = range(int(os.environ.get("PROF_MIX_SEEDS", "4")))


def program(source):
    return harness.build(f"programs/fence/{source}.c", "-pthread")


def message(report, start):
    warnings = report["quality"]["warnings"]
    return " ".join(w["message"] for w in warnings if w["code"].startswith(start))


@contextlib.contextmanager
def busy_core():
    """Keeps this process, and what it starts, to one core that another process keeps busy."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    busy = subprocess.Popen(["sh", "-c", "while :; do :; done"])
    try:
        yield
    finally:
        busy.kill()
        busy.wait()
        os.sched_setaffinity(0, allowed)


class FineClockTest(harness.ProfTest):
    def setUp(self):
        super().setUp()
        harness.need_clock("fine")


class Harm(FineClockTest):
    def test_a_random_mix_goes_as_it_does_alone(self):
        for seed in MIX_SEEDS:
            command = (program("random_mix"), seed, 400)
            alone = self.execute(*command).stdout.splitlines()
            kinds = ("--heap", "--wall") if seed % 2 else ()
            profiled = self.collect(*FINE, "-p", "50us", *kinds, *command).stdout.splitlines()
            self.assertEqual(profiled, alone, f"seed {seed}")
            self.assertLess(self.report()["quality"]["cpu_on_tick"], 0.5)

    def check(self, scenario):
        self.assertEqual(self.execute(program("awkward"), scenario).stdout, "ok\n")
        done = self.collect(*FINE, "-p", "100us", program("awkward"), scenario)
        self.assertEqual(done.stdout, "ok\n", scenario)
        return self.report("--calltree", "--functions")

    def test_where_the_fence_is_unsafe_the_tick_takes_over(self):
        causes = {
            "raw_handler": "without libc",
            "raw_sigsys_handler": "without libc",
            "raw_handler_behind_mask": "without libc",
            "own_sigsys": "uses SIGSYS",
            "ignored_sigsys": "uses SIGSYS",
            "masks_in_a_sigsys_handler": "uses SIGSYS",
            "own_filter": "seccomp",
        }
        for scenario, cause in causes.items():
            self.assertIn(cause, message(self.check(scenario), "fell-back-to-tick"), scenario)
        for scenario in ("own_page_faults", "dispatch_turned_off", "ignored_beside_many_threads"):
            self.check(scenario)

    def test_elsewhere_it_stays(self):
        signals = ("signalfd_for_all", "own_sampling_signal")
        for scenario in (
            *signals,
            "context_of_a_call",
            "registers_of_a_call",
            "calls_from_a_fiber",
        ):
            self.assertLess(self.check(scenario)["quality"]["cpu_on_tick"], 0.1, scenario)

    def test_a_thread_rests_from_the_fence_while_it_makes_many_calls(self):
        report = self.check("many_calls")
        self.assertIn("so many system calls", message(report, "fell-back-to-tick"))
        self.assertRegex(self.shown(), r"sampled \(\d+(\.\d)?% on the tick\)")
        many, calm = (harness.row(report, name)["total"] for name in ("many_calls", "calm_work"))
        self.assertGreater(many["cpu_on_tick"], 0.8 * (many["cpu"] - calm["cpu"]))
        self.assertLess(calm["cpu_on_tick"], 0.3 * calm["cpu"])
        self.assert_near(calm["cpu"] / 1e9, 0.5, 0.1)

    def test_a_traced_program_is_left_to_the_tick(self):
        self.need("strace")
        # Few calls, or the largest cause would be the many that strace makes itself.
        self.collect(*FINE, "strace", "-o", "calls", program("in_step"), 100000)
        self.assertNotIn("SIGSYS {", (self.work / "calls").read_text())
        self.assertIn("tracer", message(self.report(), "fell-back-to-tick"))


class Truth(FineClockTest):
    def check_shares(self, call):
        done = self.collect(*FINE, "-p", "200us", program("shares"), call, 0.3)
        report = self.report("--calltree", "--functions")
        total = sum(map(float, done.stdout.split()))
        for name, truth in zip(("before", "call", "after"), done.stdout.split(), strict=True):
            error = seconds_under(report, "main", name) - float(truth)
            self.assertLess(abs(error), 0.1 * float(truth) + 0.025 * total, (call, name, truth))
        return report

    def test_no_time_drifts_across_a_call(self):
        for call in ("nanosleep", "poll", "ppoll", "epoll_pwait", "sigprocmask", "raise"):
            self.assertLess(self.check_shares(call)["quality"]["cpu_on_tick"], 0.02, call)
        self.check_shares("pthread_create")

    def test_system_time_is_on_the_stack_that_caused_it(self):
        for call in ("read", "faults", "map_with_signal"):
            report = self.check_shares(call)
            kernel, user = (harness.row(report, name)["total"] for name in ("call", "before"))
            self.assertGreater(kernel["cpu_system"], 0.7 * kernel["cpu"], call)
            self.assertLess(user.get("cpu_system", 0), 0.05 * user["cpu"], call)

    def test_beside_a_busy_process(self):
        with busy_core():
            for call in ("none", "nanosleep"):
                self.check_shares(call)

    def test_the_rate_is_the_one_asked_for(self):
        for interval_us in (100, 10000):
            self.collect(*FINE, "-p", f"{interval_us}us", program("shares"), "none", 0.5)
            totals = self.report()["totals"]
            self.assertGreater(totals["samples"], 0.9 * totals["cpu"] / (1000 * interval_us))


class InStepWithTheTick(harness.ProfTest):
    def shares(self, clock, period_us, seconds=1):
        self.collect("--clock", clock, program("in_step"), period_us, seconds)
        report = self.report("--calltree")
        return [seconds_under(report, name) for name in ("read_inputs", "control")], report

    def tick_us(self):
        self.collect("true")
        return self.report()["experiment"]["tick_ns"] // 1000

    def test_the_fine_clock_is_not_misled(self):
        harness.need_clock("fine")
        for period_us in (1000, self.tick_us()):
            # Enough samples to put the tolerance at over four standard errors.
            seconds, report = self.shares("fine", period_us, seconds=3)
            self.assert_near(*seconds, 0.25)
            self.assertEqual(message(report, "tick-bias"), "")

    def test_the_timer_clock_is_right_or_says_so(self):
        for ticks in (0.5, 1, 2, 2.5):
            (first, second), report = self.shares("timer", int(ticks * self.tick_us()))
            if abs(first - second) >= 0.3 * (first + second):
                self.assertIn("cannot be trusted", message(report, "tick-"), ticks)

    def test_preemption_is_reported_and_bars_a_verdict(self):
        with busy_core():
            for name, seconds in (("exp", 0.4), ("slower", 0.8)):
                self.prof(
                    "collect", "--clock", "timer", "-o", name, program("shares"), "-", seconds
                )
        self.assertIn("cannot be trusted", message(self.report(), "tick-"))
        done = self.prof("compare", "exp", "slower", "--json", status=3)
        self.assertIn("cannot be trusted", json.dumps(json.loads(done.stdout)["warnings"]))

    def test_a_baseline_from_the_timer_clock_is_told_what_to_do(self):
        harness.need_clock("fine")
        for clock in ("timer", "fine"):
            self.prof("collect", "--clock", clock, "-o", clock, program("shares"), "-", 0.1)
        said = re.sub(r"\s+", " ", self.prof("compare", "timer", "fine", status=3).stdout)
        self.assertRegex(said, "record the base again.*--clock timer")


if __name__ == "__main__":
    harness.main()
