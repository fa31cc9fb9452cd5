"""What a long run of 64 busy threads takes on disk, and what it takes to show it."""

import json
import os

from measuring import BUILD, PROF, Bench, number_after

THREADS, STACKS = 64, 10_000
# Growth ends at 4 minutes, just before the history is first summed. A day, 24h, is 5.5 billion
# samples, and takes most of an hour to make.
LENGTHS = os.environ.get("LONG_RUN_LENGTHS", "10s 100s 4m 30m").split()


def long_run(bench: Bench) -> None:
    for length in LENGTHS:
        work = f"{THREADS} threads for {length}"
        tool = BUILD / "tests/bench_synthesize"
        made = bench.record([tool, "--bounded", "out/exp", length, STACKS, THREADS, "1ms"])
        most = number_after("most_bytes", made.output) / 1e6
        bench.target(f"{work}, most on disk, MB", bench.note(work, "most", "MB", most), 1000)
        bench.note(work, "finalized", "MB", bench.recorded_mb())
        bench.note(work, "recording", "s", made.cpu_s)
        bench.run([PROF, "display", "out/exp", "--timeline", "-o", "timeline.json"])
        slices = json.loads((bench.folder / "timeline.json").read_text())["timeline"]
        bench.note(work, "timeline's slices", "s", (slices[0]["end"] - slices[0]["start"]) / 1e9)
        end = slices[-1]["end"] / 1e9
        views = {
            "--functions": ["--functions"],
            "--calltree": ["--calltree"],
            "--threads": ["--threads"],
            "--time": ["--time", f"{end / 3:.3f}s-{end / 2:.3f}s"],
            "--timeline": ["--timeline"],
            "the page": ["-o", "page.html"],
            "pprof": ["-o", "profile.pb.gz"],
            "trace": ["--format", "trace", "-o", "trace.json"],
        }
        costs = []
        for name, options in views.items():
            costs.append(
                bench.time_and_peak(f"{work}, {name}", [PROF, "display", "out/exp", *options])
            )
        bench.target(f"{work}, slowest view, s", max(seconds for seconds, _ in costs), 10)
        bench.target(f"{work}, largest view, MB", max(size for _, size in costs), 1000)
