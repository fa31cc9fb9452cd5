"""What finalizing and displaying cost."""

import json
import sys

from measuring import BUILD, PROF, ROOT, Bench, Command, gprofng, perf, prof

COMPILATION = ("/usr/bin/g++", "-O2", "-c", ROOT / "tests/workloads/compile_me.cpp")


def finalizing_seconds(bench: Bench, command: Command, **variables: str) -> tuple[float, float]:
    """The CPU time of the launcher and of the target. The launcher's is nearly all finalizing."""
    total = bench.record(prof(*command), **variables).cpu_s
    report = json.loads(bench.run([PROF, "display", "out/exp", "--json"]).output)
    target = report["totals"]["cpu"] / 1e9
    return total - target, target


def compiler(bench: Bench) -> None:
    target = COMPILATION
    displays: dict[str, Command] = {
        "perf": ["perf", "report", "--stdio", "--no-inline", "-g", "none", "-i", "out/perf.data"],
        "gprofng": ["gprofng", "display", "text", "-functions", "out/exp.er"],
        "prof": [PROF, "display", "out/exp", "--functions"],
    }
    recordings = {"perf": perf(*target), "gprofng": gprofng(*target), "prof": prof(*target)}
    size, table = {}, {}
    for tool, recording in recordings.items():
        bench.record(recording)
        size[tool] = bench.note("g++, on disk", tool, "MB", bench.recorded_mb())
        times = (bench.run(displays[tool]).cpu_s * 1000 for _ in range(bench.rounds))
        table[tool] = bench.note("g++, function table", tool, "ms", *times)
    bench.target("g++, size / perf", size["prof"] / size["perf"], 1 / 50)
    bench.target("g++, function table / perf", table["prof"] / table["perf"], 1 / 10)
    bench.target("g++, function table / gprofng", table["prof"] / table["gprofng"], 1)
    for tool, cache in (("prof", str(bench.folder / "cache")), ("prof, no cache", "off")):
        launcher, run = finalizing_seconds(bench, target, PROF_CACHE=cache)
        share = bench.note("g++, finalizing", tool, "% of the run", 100 * launcher / run)
        bench.target(f"g++, finalizing, % ({tool})", share, 3)


def page(bench: Bench) -> None:
    bench.record(prof(*COMPILATION))
    # Without own code, its switch could not be pressed.
    bench.run([PROF, "display", "out/exp", "--own-code", "cc1plus", "-o", "page.html"])
    gestures = ROOT / "tests/bench/page_gestures.py"
    costs = json.loads(
        bench.run([sys.executable, "-B", gestures, "page.html", bench.rounds]).output
    )
    medians = [bench.note(f"g++'s page, {kind}", "prof", "ms", *ms) for kind, ms in costs.items()]
    bench.target("g++'s page, the slowest click or key, ms", max(medians), 100)


def large_binary(bench: Bench) -> None:
    bench.run([sys.executable, ROOT / "tests/bench/many_functions.py", "many"])
    seconds, _ = finalizing_seconds(bench, ["./many"], PROF_CACHE="off")
    bench.target("finalizing 200,000 functions, s", seconds, 2)


def scaling(bench: Bench) -> None:
    base = {"samples": 1_000_000, "stacks": 50_000, "threads": 10, "processes": 10, "ranks": 1}

    def display(name: str, view: str = "--functions", **changes: int) -> tuple[float, float]:
        bench.record([BUILD / "tests/bench_synthesize", "out/exp", *(base | changes).values()])
        return bench.time_and_peak(f"display, {name}", [PROF, "display", "out/exp", view])

    small = display("1 M samples, 50,000 stacks")
    for name in ("samples", "stacks", "threads", "processes"):
        large = display(f"ten times the {name}", "--functions", **{name: 10 * base[name]})
        bench.target(f"ten times the {name}, time", large[0] / small[0], 11)
        bench.target(f"ten times the {name}, memory", large[1] / small[1], 11)
    seconds, megabytes = display("10 M samples, 500,000 stacks", samples=10**7, stacks=500_000)
    bench.target("10 M samples, s", seconds, 2)
    bench.target("10 M samples, MB", megabytes, 500)
    cluster = {"ranks": 1000, "samples": 2 * 10**6, "stacks": 10**5, "threads": 1, "processes": 1}
    bench.target("1,000 ranks, s", display("1,000 ranks", "--ranks", **cluster)[0], 5)
