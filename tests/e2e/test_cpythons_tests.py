"""CPython's own tests end as they do alone. They mostly sleep, so all run at once."""

import os
import re
import signal
import subprocess
from pathlib import Path

import harness

# Also without prof, whenever one turn of the GIL sends all its signals while they are ignored.
FAILS_BY_CHANCE = "test_stress_modifying_handlers"


class CPython(harness.ProfTest):
    def test_signals_subprocesses_threads_and_select(self):
        python = Path("/usr/bin/python3").resolve()
        self.need(f"/usr/lib/{python.name}/test/test_signal.py")
        ways = [[]] + [[harness.PROF, "collect", "-q", "--clock", c] for c in harness.clocks()]
        runs = {}
        for name in ("test_signal", "test_subprocess", "test_threading", "test_select"):
            suite = [python, "-m", "test", "-v", "--ignore", FAILS_BY_CHANCE, name]
            runs[name] = [self.start([*way, *suite]) for way in ways]
        for name, started in runs.items():
            alone, *profiled = [self.outcomes(*run) for run in started]
            self.assertGreater(alone.count("ok"), 3)
            for outcomes in profiled:
                self.assertEqual(outcomes, alone, name)

    def start(self, command):
        folder = harness.new_folder()
        with open(folder / "log", "w") as log:
            process = subprocess.Popen(
                command,
                cwd=folder,
                env=harness.user_environment(),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=subprocess.STDOUT,
                process_group=0,
                **harness.user_options(),
            )
        self.addCleanup(lambda: process.poll() is None and os.killpg(process.pid, signal.SIGKILL))
        return process, folder / "log"

    def outcomes(self, process, log):
        status = process.wait(timeout=600)
        pattern = r"^(?:FAIL|ERROR): \S+|^Ran \d+|^OK.*|^FAILED.*|\bok$"
        return [status, *re.findall(pattern, log.read_text(errors="replace"), re.MULTILINE)]


if __name__ == "__main__":
    harness.main()
