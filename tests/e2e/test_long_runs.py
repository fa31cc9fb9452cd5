"""--max-size and --pprof-dir, against a program that knows its own figures."""

import contextlib
import gzip
import json
import os
import re
import signal
import subprocess
import time

from harness import (
    MS,
    PROF,
    ProfTest,
    build,
    by_function,
    clocks,
    main,
    need_perf_events,
    row,
    side_by_side,
    user_environment,
    user_options,
    warning_codes,
)

LEAST = 64 * os.sysconf("SC_PAGESIZE")


def long_run():
    return build("programs/long_run.c", "-pthread")


class Size(ProfTest):
    def disk_bytes(self):
        """Of one moment, unless a file was replaced during the look."""
        with contextlib.suppress(FileNotFoundError):
            paths = sorted((self.work / "exp").rglob("*"))
            sizes = [max(path.stat().st_size, path.stat().st_blocks * 512) for path in paths]
            if paths == sorted((self.work / "exp").rglob("*")):
                return sum(sizes)
        return 0

    def watch(self, size, *arguments, kills_launcher=False):
        """Records while it holds the experiment to its size. Returns the program's figures."""
        # On a busy host, a sample can take longer than any shorter interval.
        command = [PROF, "collect", "-O", "exp", "--max-size", size, "-p", "100us", *arguments]
        with subprocess.Popen(
            [str(word) for word in command],
            cwd=self.work,
            env=user_environment(),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            **user_options(),
        ) as launcher:
            while launcher.poll() is None:
                self.assertLessEqual(self.disk_bytes(), size)
                if kills_launcher and list(self.work.glob("exp/*/history")):
                    launcher.send_signal(signal.SIGKILL)
                time.sleep(0.005)
            output, self.messages = launcher.communicate()
        self.assertLessEqual(self.disk_bytes(), size)
        return json.loads(output)

    def need_to_fill(self):
        if clocks() == ("timer",) or LEAST > 256 * 1024:
            self.skipTest("a short run cannot fill the least size here")

    def check_phases(self, truth):
        report = self.report()
        self.assertIn("max-size", warning_codes(report))
        self.assertNotIn("size-too-small", warning_codes(report))
        self.assertNotIn("<lost>", by_function(report, "cpu"))
        self.assert_near(report["totals"]["cpu"], truth["cpu_ms"] * MS, 0.03)
        early, late = (row(report, name)["total"]["cpu"] for name in ("early", "late"))
        self.assert_near(early, late, 0.25)
        return report

    def test_time_is_given_up_and_totals_and_stacks_are_not(self):
        self.need_to_fill()
        truth = self.watch(LEAST, long_run(), 800, 2)
        report = self.check_phases(truth)
        self.assertRegex(self.messages, r"summed over stretches of up to \S+ m?s")
        self.assertLess(truth["new_mappings"], 40)

        turn = f"{truth['turn_ms']:.0f}ms"
        parts = [self.report("--time", span)["totals"] for span in (f"-{turn}", f"{turn}-")]
        for metric in ("cpu", "samples"):
            self.assertEqual(parts[0][metric] + parts[1][metric], report["totals"][metric])
        slices = self.report("--timeline")["timeline"]
        self.assertEqual(sum(s["self"].get("cpu", 0) for s in slices), report["totals"]["cpu"])
        self.assertEqual((slices[0]["end"] - slices[0]["start"]) % (1000 * MS // 512), 0)

        gate = self.prof("compare", "exp", "exp", "--json", status=None).stdout
        notes = [note for note in json.loads(gate)["warnings"] if note["code"] == "max-size"]
        self.assertFalse(any(note["blocking"] for note in notes))

    def test_from_outside(self):
        self.need_to_fill()
        need_perf_events()
        self.check_phases(self.watch(LEAST, "--engine", "outside", long_run(), 500, 2))

    def test_without_the_launcher(self):
        self.need_to_fill()
        self.check_phases(self.watch(LEAST, long_run(), 600, 1, kills_launcher=True))

    def test_every_kind_keeps_its_counts(self):
        truth = self.watch(2 * LEAST, "-p", "on", "--heap", "--wall", long_run(), 200, 1, "noisy")
        report = self.report("--functions", "--regions")
        self.assertNotIn("size-too-small", warning_codes(report))
        noise = row(report, "make_noise")["total"]
        self.assertEqual(noise["write_bytes"], truth["rounds"])
        self.assertEqual(noise["allocated"], 5000 * truth["rounds"])
        self.assertEqual(row(report, "noise", "regions")["count"], truth["rounds"])
        marks = len(self.report("--marks", "--limit", "0")["marks"])
        self.assertTrue(marks >= truth["rounds"] or "max-size-marks" in warning_codes(report))
        self.shown("--timeline", "--frames", "noise")

    def test_stacks_that_cannot_fit_are_said_and_the_totals_stay(self):
        self.need_to_fill()
        truth = self.watch(LEAST, "-q", "--io", long_run(), 400, 24, "noisy")
        self.assertIn("[size-too-small]", self.messages)
        report = self.report()
        self.assertIn("size-too-small", warning_codes(report))
        self.assert_near(report["totals"]["cpu"], truth["cpu_ms"] * MS, 0.03)
        self.assertGreaterEqual(report["totals"]["write_bytes"], truth["rounds"])
        self.assertGreater(by_function(report, "cpu")["<lost>"], 0)
        gate = json.loads(self.prof("compare", "exp", "exp", "--json", status=3).stdout)
        self.assertIn("size-too-small", [w["code"] for w in gate["warnings"] if w["blocking"]])

    @side_by_side
    def test_what_cannot_work_is_refused_before_the_program_starts(self):
        for options, message in (
            (["--max-size", "1000"], f"at least {LEAST // 1024}KiB"),
            (["--max-size", LEAST, "--runs", "3"], f"at least {3 * LEAST // 1024}KiB, for 3 runs"),
            (["--max-size", "lots"], "not a size"),
            (["--pprof-every", "1s"], "need --pprof-dir"),
            (["--pprof-dir", "out", "--pprof-every", "2h"], "100ms to 30m"),
            (["--pprof-dir", "/dev/null/out"], "cannot write pprof files"),
        ):
            self.assertIn(message, self.collect(*options, "touch", "ran", status=125).stderr)
            self.assertEqual(list(self.work.iterdir()), [])


class Pprof(ProfTest):
    def read(self, *files):
        """What `go tool pprof -raw` says of their sum: its heading, and each sample's values."""
        self.need("go")
        command = ["go", "tool", "pprof", "-symbolize=none", "-raw", *files]
        environment = {**os.environ, "HOME": str(self.work)}
        text = subprocess.check_output(command, env=environment, text=True)
        head, rest = text.split("Samples:\n")
        names = re.findall(r"(\w+)/", rest.splitlines()[0])
        rows = re.findall(r"^ *((?:\d+ +)*\d+): ", rest.split("\nLocations")[0], re.MULTILINE)
        return (
            head,
            [dict(zip(names, map(int, found.split()), strict=True)) for found in rows],
            rest,
        )

    def check_files(self, *metrics):
        files = sorted((self.work / "out").iterdir(), key=lambda file: file.name.split("-")[-1])
        self.assertGreaterEqual(len(files), 2)
        _, samples, text = self.read(*files)
        totals = self.report()["totals"]
        # From outside, a thread's clock can be set back by a tick after a file has counted it.
        cpu = sum(sample["cpu"] for sample in samples)
        self.assertTrue(-MS < cpu - totals["cpu"] < 20 * MS, (cpu, totals["cpu"]))
        for metric in ("samples", *metrics):
            self.assertEqual(sum(sample[metric] for sample in samples), totals[metric], metric)
        self.assertRegex(text, r" descend \S+long_run.c:\d+")
        head = self.read(files[0])[0]
        self.assertIn(
            time.strftime("Time: %Y-%m-%d", time.localtime(int(files[0].name.split("-")[0]))), head
        )
        self.assertIn("Duration: ", head)

    def test_the_files_add_up_to_the_experiment(self):
        options = ("--pprof-dir", "out", "--pprof-every", "100ms", "--heap", "--io")
        self.collect(*options, "sh", "-c", f"{long_run()} 100 3 noisy; {long_run()} 50 3")
        self.check_files("allocated", "write_bytes")

    def test_attached(self):
        need_perf_events()
        with subprocess.Popen([long_run(), "60000", "3"], **user_options()) as server:
            try:
                self.collect(
                    "--pid",
                    server.pid,
                    "-t",
                    "600ms",
                    "--pprof-dir",
                    "out",
                    "--pprof-every",
                    "200ms",
                )
            finally:
                server.kill()
        self.check_files()

    def test_old_files_make_room_aloud(self):
        options = ("-q", "--pprof-dir", "out", "--pprof-every", "100ms", "--pprof-keep", "1")
        wait = "while ! ls out/*.pb.gz >/dev/null 2>&1; do sleep 0.05; done"
        self.assertIn("[pprof-removed]", self.collect(*options, "sh", "-c", wait).stderr)
        self.assertEqual(len(list((self.work / "out").iterdir())), 1)

    def test_a_large_profile_fits_pyroscope_with_its_whole_total(self):
        self.collect("--heap", build("bench/many_stacks.c"), 15)
        self.shown("--format", "pyroscope", "-o", "fitted.pb.gz")
        file = self.work / "fitted.pb.gz"
        self.assertLessEqual(len(gzip.decompress(file.read_bytes())), 4 << 20)
        head, samples, _ = self.read(file)
        self.assertIn("<elided>", head)
        self.assertNotIn("Time: ", head)
        self.assertTrue(4000 < len(samples) <= 16_000, len(samples))
        totals = self.report()["totals"]
        for metric in ("cpu", "allocated", "allocations"):
            self.assertEqual(sum(sample[metric] for sample in samples), totals[metric])


if __name__ == "__main__":
    main()
