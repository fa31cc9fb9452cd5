"""Running commands in turns, and the rows that their figures become."""

import json
import os
import re
import shutil
import statistics
import subprocess
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("PROF_BUILD", ROOT / "build")).resolve()
PROF = BUILD / "bin/prof"

Command = Sequence[str | Path | int]


@dataclass
class Run:
    cpu_s: float  # Of the whole process tree.
    output: str


def number_after(word: str, output: str) -> float:
    found = re.search(re.escape(word) + r"\s*([\d.]+)", output)
    if found is None:
        raise RuntimeError(f"no {word} in: {output[-400:]}")
    return float(found[1])


@dataclass
class Row:
    """One tool's figures for one piece of work."""

    work: str
    tool: str
    unit: str
    values: list[float]

    @property
    def median(self) -> float:
        return statistics.median(self.values)


@dataclass
class Target:
    name: str
    value: float
    most: float


class Bench:
    """A scratch folder, in which commands write to `out`, and the results so far."""

    def __init__(self, folder: Path, rounds: int) -> None:
        self.folder = folder
        self.rounds = rounds
        self.rows: list[Row] = []
        self.targets: list[Target] = []

    def compile(self, source: str, *flags: str, name: str = "") -> Path:
        path = ROOT / "tests" / source
        program = self.folder / (name or path.stem)
        compiler = "g++" if path.suffix == ".cpp" else "gcc"
        self.run([compiler, "-O2", "-g", f"-I{ROOT}/tests/stress", path, "-o", program, *flags])
        return program

    def start(self, command: Command, output: int, **variables: str) -> subprocess.Popen[str]:
        return subprocess.Popen(
            [str(word) for word in command],
            cwd=self.folder,
            env={**os.environ, "PROF_CACHE": str(self.folder / "cache"), **variables},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def run(self, command: Command, **variables: str) -> Run:
        with tempfile.TemporaryFile("w+", errors="replace") as output:
            child = self.start(command, output.fileno(), **variables)
            _, status, usage = os.wait4(child.pid, 0)
            child.returncode = status
            output.seek(0)
            run = Run(usage.ru_utime + usage.ru_stime, output.read())
        if status != 0:
            raise RuntimeError(f"{command} failed: {run.output[-400:]}")
        return run

    def empty_out(self) -> None:
        shutil.rmtree(self.folder / "out", ignore_errors=True)
        (self.folder / "out").mkdir()

    def record(self, command: Command, **variables: str) -> Run:
        self.empty_out()
        return self.run(command, **variables)

    def recorded_mb(self) -> float:
        files = (path for path in (self.folder / "out").rglob("*") if path.is_file())
        return sum(path.stat().st_size for path in files) / 1e6

    def own_costs(self, metric: str) -> dict[str, float]:
        """Each function's own cost in the last recording, with what is inlined into it."""
        shown: Command = [PROF, "display", "out/exp", "--functions", "--no-inlines", "--json"]
        functions = json.loads(self.run(shown).output)["functions"]
        return {function["name"]: function["self"].get(metric, 0) for function in functions}

    def in_turns(
        self, work: str, unit: str, tools: Mapping[str, Callable[[], float]], repeat: int = 1
    ) -> dict[str, float]:
        """Measures each tool once a round, so that all meet the same drift. Returns the medians."""
        rows = {tool: Row(work, tool, unit, []) for tool in tools}
        for _ in range(self.rounds * repeat):
            for tool, measure in tools.items():
                rows[tool].values.append(measure())
        self.rows += rows.values()
        return {tool: row.median for tool, row in rows.items()}

    def note(self, work: str, tool: str, unit: str, *values: float) -> float:
        self.rows.append(Row(work, tool, unit, list(values)))
        return self.rows[-1].median

    def time_and_peak(self, work: str, command: Command) -> tuple[float, float]:
        """Runs it once a round. Returns the medians, in CPU seconds and MB."""
        # A child of this script would count the script's own memory in its peak.
        runs = [self.run(["time", "-f", "peak_kb %M", *command]) for _ in range(self.rounds)]
        peaks = (number_after("peak_kb", run.output) / 1000 for run in runs)
        return (
            self.note(work, "prof", "s", *(run.cpu_s for run in runs)),
            self.note(work, "prof", "MB", *peaks),
        )

    def target(self, name: str, value: float, most: float) -> None:
        self.targets.append(Target(name, value, most))

    def ratios(self, name: str, ours: list[float], theirs: list[float]) -> float:
        """Notes the ratio in each round, where both met the same machine. Returns the median."""
        ratios = (one / other for one, other in zip(ours, theirs, strict=True))
        return self.note(name, "prof", "times", *ratios)


def prof(*command: str | Path | int, name: str = "exp") -> Command:
    return [PROF, "collect", "-q", "-o", f"out/{name}", *command]


def gprofng(*command: str | Path) -> Command:
    return ["gprofng", "collect", "app", "-p", "4", "-o", "out/exp.er", *command]


def perf(*command: str | Path) -> Command:
    options = ["-q", "-N", "-e", "task-clock", "-F", "1000", "--call-graph", "dwarf"]
    return ["perf", "record", *options, "-o", "out/perf.data", *command]
