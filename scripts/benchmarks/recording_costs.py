"""What recording costs the target."""

import json
import os
import shutil
from collections.abc import Callable
from functools import partial

from measuring import BUILD, PROF, ROOT, Bench, Command, gprofng, perf, prof

SPIN_SECONDS = 0.4  # Many short turns, since the machine's own interruptions come in bursts.
FEWEST_SAMPLES = 50


def sampling(bench: Bench) -> None:
    spin = bench.compile("workloads/deep_spin.c")
    floor = bench.compile("bench/floor.c", "-shared", "-fPIC", "-DINTERRUPT_ONLY", name="irq.so")
    timer = bench.compile("bench/time_handler.c", "-shared", "-fPIC")
    target = (spin, str(SPIN_SECONDS))
    samples: dict[str, float] = {"floor": 1000 * SPIN_SECONDS, "perf": 1000 * SPIN_SECONDS}

    def stolen(command: Command, **variables: str) -> float:
        return bench.record(command, **variables).number_after("stolen_us_per_s")

    def with_prof(tool: str, *options: str) -> float:
        cost = stolen(prof(*options, *target))
        report = json.loads(bench.run([PROF, "display", "out/exp", "--json"]).output)
        samples[tool] = report["totals"]["samples"]
        return cost

    def with_gprofng() -> float:
        cost = stolen(gprofng(*target))
        shown = bench.run(["gprofng", "display", "text", "-functions", "out/exp.er"]).output
        total = next(line for line in shown.splitlines() if "<Total>" in line)
        samples["gprofng"] = float(total.split()[0]) / 0.004
        return cost

    def with_gperftools() -> float:
        settings = {"CPUPROFILE": "out/cpu", "CPUPROFILE_FREQUENCY": "250"}
        run = bench.record(target, LD_PRELOAD="libprofiler.so.0", **settings)
        samples["gperftools"] = run.number_after("interrupts/evictions/bytes =")
        return run.number_after("stolen_us_per_s")

    tools: dict[str, Callable[[], float]] = {
        "alone": lambda: stolen(target),
        "floor": lambda: stolen(target, LD_PRELOAD=str(floor)),
        "prof": lambda: with_prof("prof"),
        "perf": lambda: stolen(perf(*target)),
        "prof timer": lambda: with_prof("prof timer", "--clock", "timer"),
        "gprofng": with_gprofng,
        "gperftools": with_gperftools,
    }
    cost = bench.in_turns("deep_spin, time taken from the loop", "us/s", tools, repeat=5)
    added = {tool: cost[tool] - cost["alone"] for tool in samples}
    bench.target("sampling at 1 kHz / floor", added["prof"] / added["floor"], 1.15)

    # The timer clock is the like-for-like: it samples on the tick, as those two peers do.
    each = {}
    for tool, count in samples.items():
        bench.note("deep_spin, real rate", tool, "Hz", count / SPIN_SECONDS)
        if count >= FEWEST_SAMPLES:
            us = added[tool] * SPIN_SECONDS / count
            each[tool] = bench.note("deep_spin, one sample", tool, "us", us)
    for peer in {"gprofng", "gperftools"} & each.keys():
        bench.target(f"one sample at 250 Hz / {peer}", each["prof timer"] / each[peer], 1)

    runs = [bench.record(prof(spin), LD_PRELOAD=str(timer)) for _ in range(bench.rounds)]
    for figure in ("median", "mean"):
        values = (run.number_after(f"handler_{figure}_ns") / 1000 for run in runs)
        us = bench.note(f"inside the handler, {figure}", "prof", "us", *values)
        bench.target(f"inside the handler, {figure} us", us, 2)


def unwinding(bench: Bench) -> None:
    program = BUILD / "tests/bench_unwind"
    runs = [json.loads(bench.run([program]).output)[-1] for _ in range(bench.rounds)]
    cost = {
        tool: bench.note(
            "warm walk of 64 frames", tool, "ns/frame", *(run[key]["ns_per_frame"] for run in runs)
        )
        for tool, key in (
            ("prof, with the depot", "unwind_and_depot"),
            ("unw_backtrace", "unw_backtrace"),
        )
    }
    bench.target("unwind and depot, ns a frame", cost["prof, with the depot"], 5)
    bench.target(
        "unwind and depot / unw_backtrace", cost["prof, with the depot"] / cost["unw_backtrace"], 1
    )


def cpu_ms(bench: Bench, command: Command, **variables: str) -> Callable[[], float]:
    return lambda: bench.record(command, **variables).cpu_s * 1000


def processes(bench: Bench) -> None:
    floor = bench.compile("bench/floor.c", "-shared", "-fPIC")
    script = ("/bin/sh", ROOT / "tests/workloads/processes.sh")
    tools = {
        "alone": cpu_ms(bench, script),
        "floor": cpu_ms(bench, script, LD_PRELOAD=str(floor)),
        "prof": cpu_ms(bench, prof(*script)),
        "prof timer": cpu_ms(bench, prof("--clock", "timer", *script)),
        "prof, no cache": cpu_ms(bench, prof(*script), PROF_CACHE="off"),
        "perf": cpu_ms(bench, perf(*script)),
        "gprofng": cpu_ms(bench, gprofng(*script)),
    }
    cost = bench.in_turns("300 processes", "ms", tools)
    bench.target("300 processes / alone", cost["prof"] / cost["alone"], 1.8)


def startup(bench: Bench) -> None:
    tools = {
        "prof": cpu_ms(bench, prof("/bin/true")),
        "prof, no cache": cpu_ms(bench, prof("/bin/true"), PROF_CACHE="off"),
        "gprofng": cpu_ms(bench, gprofng("/bin/true")),
    }
    cost = bench.in_turns("/bin/true", "ms", tools, repeat=3)
    bench.target("/bin/true / gprofng", cost["prof"] / cost["gprofng"], 0.5)


def added_time(bench: Bench, work: str, commands: dict[str, Command], most: float) -> None:
    """`commands` are the program alone, under prof, and under the peer."""
    sizes: dict[str, float] = {}

    def measure(tool: str) -> float:
        milliseconds = bench.record(commands[tool]).cpu_s * 1000
        sizes[tool] = bench.recorded_mb()
        return milliseconds

    cost = bench.in_turns(work, "ms", {tool: partial(measure, tool) for tool in commands})
    alone, ours, peer = commands
    for tool in (ours, peer):
        bench.note(f"{work}, on disk", tool, "MB", sizes[tool])
    ratio = (cost[ours] - cost[alone]) / (cost[peer] - cost[alone])
    bench.target(f"{work}, added time / {peer}", ratio, most)


def calls(bench: Bench) -> None:
    program = bench.compile("workloads/calls.c", "-finstrument-functions")
    uftrace: Command = ["uftrace", "record", "--no-libcall", "-d", "out/trace", program]
    commands = {"alone": [program], "prof": prof("--calls", program), "uftrace": uftrace}
    added_time(bench, "7 M calls", commands, 1 / 3)


def heap(bench: Bench) -> None:
    program = bench.compile("workloads/allocations.c")
    heaptrack: Command = ["heaptrack", "-o", "out/heap", program]
    commands = {"alone": [program], "prof": prof("--heap", program), "heaptrack": heaptrack}
    added_time(bench, "4 M allocations", commands, 1 / 4)

    threaded = bench.compile("bench/heap_threads.c", "-pthread")
    tools = {}
    for count in (1, 2):
        tools[f"alone, {count} at once"] = cpu_ms(bench, [threaded, count])
        tools[f"prof, {count} at once"] = cpu_ms(bench, prof("--heap", threaded, count))
    bench.in_turns("4 M allocations on threads", "ms", tools)


def memory(bench: Bench) -> None:
    """Set LONG_RUN_SECONDS=600 for the ten-minute figure."""
    program = bench.compile("bench/resident.c", "-pthread")
    seconds = int(os.environ.get("LONG_RUN_SECONDS", 30))
    many = 100
    alone = bench.run([program, 1, 2]).number_after("late_kb")
    long_run = bench.record(prof(program, 1, seconds))
    for moment in ("early", "late"):
        kb = long_run.number_after(f"{moment}_kb") - alone
        bench.note(f"collector memory, {moment} in {seconds} s", "prof", "KB", kb)
        bench.target(f"collector memory, {moment}, KB", kb, 2048)
    crowd = bench.record(prof(program, many, 5)).number_after("late_kb")
    each = (crowd - bench.run([program, many, 2]).number_after("late_kb")) / many
    bench.target("collector memory a thread, KB", each, 128)
    shutil.rmtree(bench.folder / "out")
