"""What one sample costs, seen as the time that it takes from a spinning loop."""

import json
import os
import signal
import subprocess
import time
from contextlib import ExitStack, suppress

from measuring import PROF, Bench, Command, gprofng, number_after, perf, prof

TURN_SECONDS = 0.025
SECONDS_EACH = 2.0
FEWEST_SAMPLES = 100

# The shell keeps the stops from the profiler, which would take them for the user's Ctrl-Z.
SPIN_WHEN_CONTINUED = """sh -c 'echo $$; kill -STOP $$; exec "$@"' - "$@" & wait $!"""


def spin_in_turns(bench: Bench, commands: dict[str, Command]) -> dict[str, tuple[str, float]]:
    """Lets each command spin for a moment in turn, since the cost of an interrupt in a virtual
    machine can double from one second to the next. Returns each one's output and time."""
    bench.empty_out()
    cpu = max(os.sched_getaffinity(0))
    with ExitStack() as stack:
        launchers, spinners = {}, {}
        for tool, command in commands.items():
            launcher = launchers[tool] = stack.enter_context(bench.start(command, subprocess.PIPE))
            lines = iter(launcher.stdout or ())
            pid = next((int(line) for line in lines if line.strip().isdigit()), None)
            if pid is None:
                raise RuntimeError(f"{tool} did not start the program")
            os.sched_setaffinity(pid, {cpu})
            spinners[tool] = os.pidfd_open(pid)
            stack.callback(os.close, spinners[tool])
            stack.callback(send, spinners[tool], signal.SIGKILL)

        spun = dict.fromkeys(commands, 0.0)
        end = time.monotonic() + SECONDS_EACH * len(commands)
        while time.monotonic() < end:
            for tool, spinner in spinners.items():
                start = time.monotonic()
                send(spinner, signal.SIGCONT)
                time.sleep(TURN_SECONDS)
                send(spinner, signal.SIGSTOP)
                spun[tool] += min(time.monotonic(), end) - min(start, end)
        for spinner in spinners.values():
            send(spinner, signal.SIGCONT)
        outputs = {tool: launcher.communicate()[0] for tool, launcher in launchers.items()}
    return {tool: (outputs[tool], spun[tool]) for tool in commands}


def send(process: int, number: int) -> None:
    with suppress(ProcessLookupError):
        signal.pidfd_send_signal(process, number)


def samples_taken(bench: Bench, tool: str, output: str, seconds: float) -> float:
    if tool.startswith("prof"):
        report = json.loads(bench.run([PROF, "display", f"out/{tool}", "--json"]).output)
        return float(report["totals"]["samples"])
    if tool == "gprofng":
        shown = bench.run(["gprofng", "display", "text", "-functions", "out/exp.er"]).output
        total = next(line for line in shown.splitlines() if "<Total>" in line)
        return float(total.split()[0]) / 0.004
    if tool == "gperftools":
        return number_after("interrupts/evictions/bytes =", output)
    return 1000 * seconds


def sampling(bench: Bench) -> None:
    program = bench.compile("workloads/deep_spin.c")
    floor = bench.compile("bench/floor.c", "-shared", "-fPIC", "-DINTERRUPT_ONLY", name="irq.so")
    ticking = bench.compile("bench/floor.c", "-shared", "-fPIC")
    tools = (
        "alone",
        "floor",
        "floor with ticks",
        "prof",
        "perf",
        "prof fine",
        "prof timer",
        "gprofng",
        "gperftools",
    )
    seconds = SECONDS_EACH * len(tools)

    def spin(*variables: str) -> list[str]:
        words = ["env", *variables, str(program), str(seconds)]
        return ["/bin/sh", "-c", SPIN_WHEN_CONTINUED, "-", *words]

    gperftools = ("LD_PRELOAD=libprofiler.so.0", "CPUPROFILE=out/cpu", "CPUPROFILE_FREQUENCY=250")
    commands: dict[str, Command] = {
        "alone": spin(),
        "floor": spin(f"LD_PRELOAD={floor}"),
        "floor with ticks": spin(f"LD_PRELOAD={ticking}"),
        "prof": prof(*spin(), name="prof"),
        "perf": perf(*spin()),
        "prof fine": prof("--clock", "fine", *spin(), name="prof fine"),
        "prof timer": prof("--clock", "timer", *spin(), name="prof timer"),
        "gprofng": gprofng(*spin()),
        "gperftools": spin(*gperftools),
    }
    added: dict[str, list[float]] = {tool: [] for tool in tools[1:]}
    rates: dict[str, list[float]] = {tool: [] for tool in added}
    for _ in range(bench.rounds):
        runs = spin_in_turns(bench, commands)
        stolen = {
            tool: number_after("stolen_us_per_s", output) * seconds / spun
            for tool, (output, spun) in runs.items()
        }
        for tool in added:
            added[tool].append(stolen[tool] - stolen["alone"])
            rates[tool].append(samples_taken(bench, tool, *runs[tool]) / runs[tool][1])

    for tool, values in added.items():
        bench.note("deep_spin, time taken from the loop", tool, "us/s", *values)
    each = {}
    for tool, values in rates.items():
        if bench.note("deep_spin, real rate", tool, "Hz", *values) * SECONDS_EACH >= FEWEST_SAMPLES:
            each[tool] = [cost / rate for cost, rate in zip(added[tool], values, strict=True)]
    for tool, values in each.items():
        bench.note("deep_spin, one sample", tool, "us", *values)
    # For each sample, since prof's period is a few percent off 1 ms, either way.
    name = "one sample at 1 kHz / floor"
    bench.ratios(name, each["prof"], each["floor"])
    bench.target(f"{name}, worst round", max(bench.rows[-1].values), 1.15)
    bench.ratios(f"{name} with ticks", each["prof"], each["floor with ticks"])
    # The timer clock is the like-for-like: it samples on the tick, as those two peers do.
    for peer in sorted({"gprofng", "gperftools"} & each.keys()):
        name = f"one sample at 250 Hz / {peer}"
        bench.target(name, bench.ratios(name, each["prof timer"], each[peer]), 1)


def handler(bench: Bench) -> None:
    program = bench.compile("workloads/deep_spin.c")
    timer = bench.compile("bench/time_handler.c", "-shared", "-fPIC")
    runs = [bench.record(prof(program, 3), LD_PRELOAD=str(timer)) for _ in range(bench.rounds)]
    for figure in ("median", "mean"):
        values = (number_after(f"handler_{figure}_ns", run.output) / 1000 for run in runs)
        us = bench.note(f"inside the handler, {figure}", "prof", "us", *values)
        bench.target(f"inside the handler, {figure} us", us, 2)
