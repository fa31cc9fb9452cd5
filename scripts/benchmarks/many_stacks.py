"""What a million distinct stacks cost to record and to show."""

from measuring import PROF, Bench, Command


def many_stacks(bench: Bench) -> None:
    work = "a million stacks"

    def measure(name: str, command: Command) -> tuple[float, float]:
        return bench.time_and_peak(f"{work}, {name}", command)

    target = bench.compile("bench/many_stacks.c")
    seconds, _ = measure("recording", [PROF, "collect", "-q", "-O", "many", "--heap", target, 20])
    bench.target(f"{work}, recording, s", seconds, 4.3)
    views = ["--functions", "--calltree", "--callers", "--lines", "--timeline", "--json"]
    formats = ["html", "pprof", "folded", "speedscope", "callgrind", "trace", "baseline"]
    costs = [
        measure(output, [PROF, "display", "many", output, "-o", "/dev/null"])
        for output in views + [f"--format={name}" for name in formats]
    ]
    bench.target(f"{work}, slowest output, s", max(seconds for seconds, _ in costs), 6)
    bench.target(f"{work}, largest output, MB", max(size for _, size in costs), 950)
