"""What the format records, and that each version's experiment in tests/formats opens whole."""

import collections
import lzma
import mmap
import platform
import shutil
import struct
import time

import harness

BLOCK = 4096
SAMPLE, EVENT = 6, 15
CLOCK_MONOTONIC_COARSE = 6
# For a run of recorded.c with --heap and --wall. Those that take a function are left to the test.
EVERY_VIEW = (
    "--functions --calltree --callers --lines --pcs --modules --threads --processes --ranks"
    " --timeline --marks --regions --frames frame --leaks --locks --io --parallel --truncated"
    " --summary"
).split()


def count_records(raw):
    """By type, from a raw recording, read as prof-format(5) describes it."""
    counts = collections.Counter()
    block = BLOCK
    while block + BLOCK <= len(raw):
        magic, _, size = struct.unpack_from("<4sII", raw, block)
        at, block = block + 16, block + (size if magic == b"CHNK" else BLOCK)
        while magic == b"CHNK" and at < block:
            length, kind = struct.unpack_from("<II", raw, at)
            counts[kind] += 1
            at += length or 8
    return counts


class NewRecordings(harness.ProfTest):
    def test_the_machine_and_the_engine_are_recorded(self):
        self.collect("true")
        facts = self.report()["experiment"]
        self.assertEqual(
            [facts[key] for key in ("processor", "page_bytes", "tick_ns", "engine")],
            [
                platform.machine(),
                mmap.PAGESIZE,
                round(time.clock_getres(CLOCK_MONOTONIC_COARSE) * harness.SECOND),
                "inside",
            ],
        )

    def test_wall_time_comes_from_the_samples_and_they_are_logged_once(self):
        program = harness.build("formats/recorded.c", "-pthread")
        for clock in harness.clocks():
            script = f"{program} && cp exp/*/recording raw"
            self.collect("--wall", "--clock", clock, "sh", "-c", script)
            counts = count_records((self.work / "raw").read_bytes())
            self.assertGreater(counts[SAMPLE], 0)
            self.assertEqual(counts[EVENT], 0)
            render = harness.row(self.report(), "render")["total"]
            self.assert_near(render["wall"], render["cpu"], 0.25)

    def test_truncated_stacks_have_their_reasons_and_places(self):
        program = harness.build("programs/unnoticed/bad_tables.c")
        for clock in harness.clocks():
            self.collect("--clock", clock, program)
            self.assertEqual(list(self.work.glob("exp/*/recording")), [])
            report = self.report("--truncated", "--functions", "--pcs")
            for name, reason in (("no_table", "no-rule"), ("wrong_table", "unreadable")):
                rows = [
                    row
                    for row in report["truncated"]
                    if (row["name"], row["reason"]) == (name, reason)
                ]
                self.assertEqual(len(rows), 1, report["truncated"])
                own = harness.row(report, name)["self"]["cpu"]
                self.assert_near(rows[0]["self"]["cpu"], own, 0.05)
            self.assertEqual(
                sum(row["self"]["samples"] for row in report["truncated"] if row["reason"]),
                harness.row(report, "<truncated>", "pcs")["total"]["samples"],
            )
            text = self.shown("--truncated")
            self.assertRegex(text, r"no-rule +no_table +bad_tables")
            self.assertIn("no-rule: the code there has no unwind table", text)

    def test_what_was_not_measured_is_not_shown_as_zero(self):
        plain = harness.build("formats/recorded.c", "-pthread")
        timed = harness.build("formats/recorded.c", "-pthread", "-finstrument-functions")
        own_malloc = harness.build("programs/own_malloc.c")
        for flag, metric, measured, unmeasured in (
            ("--calls", "calls", timed, plain),
            ("--heap", "allocated", "true", own_malloc),
        ):
            for program in (measured, unmeasured):
                self.collect(flag, program)
                entry = harness.row(self.report(), metric, "metrics")
                self.assertEqual(entry["measured"], program == measured)
                done = self.prof("display", "exp", "--metric", metric, status=None)
                self.assertEqual("not measured" in done.stdout + done.stderr, program != measured)

    def test_a_newer_format_is_refused(self):
        self.collect("true")
        (self.work / "exp/experiment").write_text("prof experiment, format 3\n")
        self.assertEqual(
            self.prof("display", "exp", status=2).stderr,
            "prof display: exp is from a newer prof (format 3; this one reads up to format 2); "
            "upgrade prof\n",
        )


class StoredExperiments(harness.ProfTest):
    def test_version_1(self):
        shutil.copytree(harness.TESTS / "formats/version-1", self.work / "exp")
        views = ("functions", "processes", "threads", "marks", "regions", "leaks", "locks", "io")
        report = self.report(*(f"--{view}" for view in views), "--frames", "frame")
        self.assertEqual(report["quality"]["warnings"], [])
        totals = {
            "cpu": 56138000,
            "samples": 49,
            "wall": 162701104,
            "sleep": 20116802,
            "lock_wait": 13598806,
            "write_bytes": 3,
            "allocated": 788,
            "calls": 366,
            "call_time": 149012953,
        }
        self.assertEqual({name: report["totals"][name] for name in totals}, totals)

        render = harness.row(report, "render")
        self.assertEqual((render["file"], render["line"]), ("/tmp/example/recorded.c", 16))
        self.assertEqual((render["self"]["calls"], render["total"]["cpu"]), (5, 49979020))
        self.assertEqual([process["exit_code"] for process in report["processes"]], [0, 3])
        self.assertEqual(len(report["threads"]), 3)
        self.assertEqual(harness.row(report, "started", "marks")["start"], 29334844)
        self.assertEqual(harness.row(report, "frame", "regions")["count"], 5)
        self.assertEqual(harness.row(report, "frame#3", "frames")["annotations"], ["third"])
        self.assertEqual(harness.row(report, "render", "leaks")["self"]["leaked"], 500)
        self.assertEqual(harness.row(report, "shared_lock", "locks")["wait"], "contention")
        self.assertEqual(harness.row(report, "/dev/null", "io")["self"]["io_calls"], 1)

    def copy_raw(self, name):
        shutil.copytree(harness.TESTS / "formats" / name, self.work / "exp")
        (packed,) = self.work.glob("exp/*/recording.xz")
        packed.with_suffix("").write_bytes(lzma.decompress(packed.read_bytes()))

    def test_version_1_that_was_never_finalized(self):
        """Of bad_tables.c, with --wall and a counter, and the launcher killed."""
        self.copy_raw("version-1-raw")
        report = self.report("--truncated")
        totals = {"cpu": 709561484, "samples": 524, "page_faults": 255, "wall": 2401846261}
        self.assertEqual({name: report["totals"][name] for name in totals}, totals)
        self.assertNotIn("damaged", harness.warning_codes(report))
        ends = [row for row in report["truncated"] if row["reason"]]
        self.assertEqual({row["reason"] for row in ends}, {"no-rule", "unreadable"})
        self.assertEqual(sum(row["self"]["wall"] for row in ends), 395289720)

    def test_version_2(self):
        """Of recorded.c and then bad_tables.c, with --calls --heap --wall and a counter."""
        shutil.copytree(harness.TESTS / "formats/version-2", self.work / "exp")
        views = ("functions", "processes", "marks", "regions", "leaks", "locks", "truncated")
        report = self.report(*(f"--{view}" for view in views), "--frames", "frame")
        self.assertEqual(report["quality"]["warnings"], [])
        totals = {
            "cpu": 764064746,
            "samples": 622,
            "page_faults": 476,
            "wall": 1822374172,
            "sleep": 926161329,
            "lock_wait": 20075543,
            "write_bytes": 6,
            "allocated": 3674,
            "calls": 362,
            "call_time": 145754142,
        }
        self.assertEqual({name: report["totals"][name] for name in totals}, totals)
        machine = {"processor": "x86_64", "page_bytes": 4096, "tick_ns": 4000000}
        self.assertEqual({key: report["experiment"][key] for key in machine}, machine)

        render = harness.row(report, "render")
        self.assertEqual((render["file"], render["line"]), ("/tmp/example/recorded.c", 16))
        self.assertEqual((render["self"]["calls"], render["total"]["wall"]), (5, 47071360))
        self.assertEqual([process["exit_code"] for process in report["processes"]], [0, 0, 0, 3])
        self.assertEqual(harness.row(report, "started", "marks")["start"], 24925764)
        self.assertEqual(harness.row(report, "frame", "regions")["count"], 5)
        self.assertEqual(harness.row(report, "frame#3", "frames")["annotations"], ["third"])
        self.assertEqual(harness.row(report, "render", "leaks")["self"]["leaked"], 500)
        self.assertEqual(harness.row(report, "shared_lock", "locks")["wait"], "contention")
        self.assertEqual(
            [(row["name"], row["reason"], row["self"]["samples"]) for row in report["truncated"]],
            [
                ("no_table", "no-rule", 208),
                ("wrong_table", "unreadable", 207),
                ("<other>", "", 207),
            ],
        )

    def test_version_2_with_a_history_and_estimates(self):
        """Of long_run.c, with --max-size 256KiB and --heap-interval 4KiB."""
        shutil.copytree(harness.TESTS / "formats/version-2-bounded", self.work / "exp")
        report = self.report("--limit", "0")
        self.assertEqual(harness.warning_codes(report), {"max-size"})
        totals = {
            "cpu": 1609987000,
            "samples": 30574,
            "allocated": 8192,
            "allocated_variance": 3072,
        }
        self.assertEqual({name: report["totals"][name] for name in totals}, totals)
        self.assertTrue(harness.row(report, "allocated", "metrics")["estimated"])
        for name, cpu, line in (("early", 779143588, 67), ("late", 784119873, 72)):
            function = harness.row(report, name)
            self.assertEqual((function["total"]["cpu"], function["line"]), (cpu, line))
        self.assertEqual(self.report("--time", "-400ms")["totals"]["samples"], 14626)

    def test_version_2_with_a_queue_that_was_never_emptied(self):
        """Of long_run.c, with --max-size 256KiB, and the launcher killed halfway."""
        self.copy_raw("version-2-raw")
        report = self.report()
        self.assertEqual(
            report["totals"], {"cpu": 1606685367, "cpu_system": 12036681, "samples": 31899}
        )
        self.assertNotIn("damaged", harness.warning_codes(report))
        self.assertEqual(self.report("--time", "-400ms")["totals"]["samples"], 15028)

    def test_version_2_from_aarch64_in_every_view(self):
        """Of recorded.c under emulation, with --calls --heap --wall and signed return addresses."""
        formats = harness.TESTS / "formats"
        shutil.copytree(formats / "version-2-aarch64", self.work / "exp")
        program = lzma.decompress((formats / "version-2-aarch64.program.xz").read_bytes())
        (self.work / "recorded").write_bytes(program)
        views = (
            *EVERY_VIEW,
            *("--callers-callees", "render", "--source", "render", "--disasm", "render"),
            *("--path-map", f"/tmp/example/tests={harness.TESTS}"),
            *("--path-map", f"/tmp/example/recorded={self.work}/recorded"),
        )
        report = self.report(*views, "--limit", "0")
        self.assertEqual(report["experiment"]["processor"], "aarch64")
        totals = {"cpu": 73280962, "samples": 60, "allocated": 885, "calls": 368, "write_bytes": 3}
        self.assertEqual({name: report["totals"][name] for name in totals}, totals)
        render = harness.row(report, "render")
        self.assertEqual((render["line"], render["self"]["calls"]), (16, 5))
        self.assertEqual(harness.row(report, "render", "leaks")["self"]["leaked"], 500)
        code = [
            (e["instruction"].partition(" ")[0], e.get("target"), e["line"])
            for e in report["disasm"]
        ]
        self.assertEqual(code[0], ("paciasp", None, 16))
        self.assertIn(("bl", "malloc@plt", 17), code)
        self.assertRegex(self.shown(*views, "--limit", "0"), r"bl +#0x\w+ <malloc@plt>")
        for name in ("html", "pprof", "folded", "speedscope", "callgrind"):
            self.shown("--format", name, "-o", f"out.{name}")


if __name__ == "__main__":
    harness.main()
