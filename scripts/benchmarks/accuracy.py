"""Real programs: whole stacks, totals against the kernel's, and hot functions against perf's."""

import json
import re
from collections import Counter
from pathlib import Path
from typing import Any

from measuring import PROF, ROOT, Bench, Command, prof

QUERY = """with recursive n(i) as (select 1 union all select i + 1 from n where i < 3000000)
           select count(distinct i * 7919 % 1000003) from n"""
SCRIPT = "import json\nfor i in range(600000): json.loads(json.dumps([i, {'k': str(i)}]))"
PYTHON = "/usr/bin/python3"
HOT_FUNCTIONS = 10
NON_PIE_BASE = 0x400000

Report = dict[str, Any]


def module_key(name: str) -> str:
    """prof names a library as the loader did, and perf by the file behind the link."""
    return name.partition(".so")[0]


def user_shares(report: Report) -> dict[tuple[str, str], float]:
    costs: Counter[tuple[str, str]] = Counter()
    for row in report["functions"]:
        user = row["self"].get("cpu", 0) - row["self"].get("cpu_system", 0)
        # perf sees only the interpreter that runs a Python function.
        if row["module"].endswith((".py", ">")):
            costs[Path(PYTHON).resolve().name, "_PyEval_EvalFrameDefault"] += user
        elif row["module"] and user > 0:
            costs[module_key(row["module"]), row["mangled_name"]] += user
    return {key: 100 * cost / costs.total() for key, cost in costs.items()}


def perf_shares(bench: Bench, report: Report) -> dict[tuple[str, str], float]:
    """In stripped code perf has only file offsets, which go to the nearest start that prof saw."""
    starts: dict[str, list[tuple[int, str]]] = {}
    for row in report["functions"]:
        if found := re.search(r"\+0x([0-9a-f]+)$", row["name"]):
            start = (int(found[1], 16), row["mangled_name"])
            starts.setdefault(module_key(row["module"]), []).append(start)
    options = ["--no-children", "--no-inline", "--no-demangle", "-g", "none", "--sort", "dso,sym"]
    options += ["--show-nr-samples"]
    table = bench.run(["perf", "report", "--stdio", "-i", "out/perf.data", *options]).output
    known = {row["mangled_name"] for row in report["functions"]}  # Go's names have dots.
    shares: dict[tuple[str, str], float] = {}
    for share, file, symbol in re.findall(r"%\s+(\d+)\s+(\S+)\s+\[\.\] (\S+)", table):
        module = module_key(file)
        if symbol.startswith("0x") and module in starts:
            base = NON_PIE_BASE if min(starts[module])[0] >= NON_PIE_BASE else 0
            earlier = [start for start in starts[module] if start[0] <= int(symbol, 16) + base]
            symbol = max(earlier)[1] if earlier else symbol
        symbol = symbol.removesuffix(".abi0")
        key = (module, symbol if symbol in known else re.split(r"[.@](?!.*\+0x)", symbol)[0])
        shares[key] = shares.get(key, 0) + float(share)
    return {key: 100 * count / sum(shares.values()) for key, count in shares.items()}


def gaps_to_perf(bench: Bench, report: Report) -> list[float]:
    """Between the hottest functions' shares of the user time, here and in out/perf.data."""
    ours, theirs = user_shares(report), perf_shares(bench, report)
    # The two pick different aliases for libc's functions, so those cannot be matched.
    hot = [key for key in sorted(ours, key=ours.__getitem__) if key[0] != "libc"]
    return [abs(ours[key] - theirs.get(key, 0)) for key in hot[-HOT_FUNCTIONS:]]


def real_programs(bench: Bench) -> dict[str, Command]:
    return {
        "json_roundtrip": [bench.compile("workloads/json_roundtrip.cpp")],
        "g++": ["g++", "-O2", "-c", ROOT / "tests/workloads/compile_me.cpp"],
        "sqlite3": ["sqlite3", ":memory:", QUERY],
        "python3": [PYTHON, "-c", SCRIPT],
        "xz": ["sh", "-c", "cat /bin/bash /usr/bin/perf | xz >/dev/null"],
    }


def accuracy(bench: Bench) -> None:
    measure = bench.compile("programs/kernel_total.c")
    for name, command in real_programs(bench).items():
        for clock in ("timer", "fine", "perf"):
            kernel_ns = int(
                bench.record(prof("--clock", clock, measure, *command)).output.split()[-1]
            )
            shown = bench.run([PROF, "display", "out/exp", "--json", "--no-inlines"]).output
            report = json.loads(shown)
            broken = 100 * (1 - report["quality"]["complete_stacks"])
            bench.target(f"{name}, {clock} clock: broken stacks, %", broken, 0.5)
            error = 100 * abs(report["totals"]["cpu"] / kernel_ns - 1)
            bench.target(f"{name}, {clock} clock: error in the total, %", error, 2)
        record = ["perf", "record", "-q", "-N", "-e", "task-clock:u", "-F", "1000"]
        bench.record([*record, "--call-graph", "dwarf", "-o", "out/perf.data", *command])
        gaps = gaps_to_perf(bench, report)
        bench.note(f"{name}, hot functions against perf's", "prof", "points", *gaps)
