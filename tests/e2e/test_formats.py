"""An experiment of each format version, kept in tests/formats, still opens whole."""

import shutil

import harness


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


if __name__ == "__main__":
    harness.main()
