"""Regions and their frames, as the collector records them."""

from harness import (
    MS,
    ProfTest,
    build,
    by_function,
    clocks,
    compilers_and_clocks,
    main,
    row,
    warning_codes,
)


class Regions(ProfTest):
    def record(self, scenario, *options, compiler="gcc", **settings):
        """The counts of the regions, and the program's output."""
        flags = ("-finstrument-functions",) if "--calls" in options else ()
        program = build("programs/regions/frames.c", "-pthread", *flags, compiler=compiler)
        done = self.collect(*options, program, scenario, **settings)
        regions = self.report("--regions")["regions"]
        return {r["name"]: r["count"] for r in regions if r.get("count")}, done.stdout

    def frames(self, name):
        return [frame for frame in self.report("--frames", name)["frames"] if frame["number"]]

    def slow_frame(self, frames):
        """Frame 700 works the longest, but any frame may wait for a processor for longer."""
        durations = [frame["duration_ns"] for frame in frames]
        self.assertEqual(durations, sorted(durations, reverse=True))
        (slow,) = (frame for frame in frames[:3] if frame["number"] == 700)
        self.assertGreaterEqual(slow["duration_ns"], 50 * MS)
        return slow

    def calls_in(self, region):
        return by_function(self.report("--functions", "--region", region))

    def region_warnings(self):
        return {
            code
            for code in warning_codes(self.report("--regions"))
            if code.startswith(("region-", "api-", "annotation-"))
        }

    def test_one_slow_frame_in_a_thousand(self):
        for compiler, clock in compilers_and_clocks():
            counts, _ = self.record(
                "one_slow_frame", "--calls", "--clock", clock, compiler=compiler
            )
            self.assertEqual(counts, {"frame": 1000, "draw": 1000})
            frames = self.frames("frame")
            self.assertEqual(sorted(frame["number"] for frame in frames), list(range(1, 1001)))
            frame = self.slow_frame(frames)
            self.assertEqual(frame["annotations"], ["frame 700", "cache miss"])
            culprit = frame["functions"][0]
            self.assertEqual((culprit["name"], culprit["extra"]["calls"]), ("rebuild_cache", 50))
            self.assertEqual(
                self.calls_in("frame#700"), {"update": 1, "leaf": 3, "rebuild_cache": 50}
            )
            self.assertEqual(self.calls_in("frame#701"), {"update": 1, "leaf": 3})
            self.assertEqual(self.calls_in("draw#700"), {"leaf": 2})
            self.assertEqual(self.calls_in("draw"), {"leaf": 2000})
            self.assertEqual(
                self.calls_in("frame"), {"update": 1000, "leaf": 3000, "rebuild_cache": 50}
            )
            slow = self.report("--functions", "--region", "frame#700")
            self.assert_near(slow["totals"]["call_time"], frame["duration_ns"], 0.5)
            self.assertGreater(row(slow, "rebuild_cache")["total"]["call_time"], 49 * MS)

    def test_slow_frame_by_samples_alone(self):
        for clock in clocks():
            self.record("one_slow_frame", "--clock", clock)
            self.slow_frame(self.frames("frame"))
            slow = self.report("--functions", "--region", "frame#700")
            self.assert_near(row(slow, "rebuild_cache")["total"]["cpu"], 50 * MS, 0.4)

    def test_nested_regions_split_samples(self):
        for clock in clocks():
            _, printed = self.record("nested", "--clock", clock)
            for region, expected in (
                ("outer", {"outer": 60, "inner": 100}),
                ("inner", {"inner": 100}),
            ):
                report = self.report("--functions", "--region", region)
                work = {f["name"]: f for f in report["functions"] if f["name"].endswith("_work")}
                self.assertEqual(set(work), {f"{name}_work" for name in expected})
                for name, cpu in expected.items():
                    self.assert_near(work[f"{name}_work"]["total"]["cpu"], cpu * MS, 0.3)
            total = row(self.report("--regions"), "inner", "regions")["total_ns"]
            self.assertTrue(100 * MS <= total <= int(printed.split()[1]), (total, printed))

    def test_threads_share_a_name(self):
        counts, _ = self.record("threads", "--calls")
        self.assertEqual(counts, {"request": 80_000})
        self.assertEqual(self.calls_in("request"), {"leaf": 80_000})
        frames = self.frames("request")
        self.assertGreaterEqual(len(frames), 1024)
        for frame in (frames[0], frames[-1]):
            self.assertEqual(self.calls_in(f"request#{frame['number']}"), {"leaf": 1})

    def test_long_run_keeps_the_latest_and_the_slowest(self):
        counts, printed = self.record("long_run")
        self.assertEqual(counts, {"frame": 2_000_000})
        frames = {frame["number"]: frame for frame in self.frames("frame")}
        self.assertEqual(frames[5]["annotations"], ["early and slow"])
        self.assertLessEqual(set(range(2_000_000 - 1023, 2_000_001)), set(frames))
        self.assertLess(len(frames), 1100)
        self.assertLess(self.experiment_bytes(), 500_000)
        self.assertLess(int(printed.split()[1]), 1000, "kB that the process grew by")

    def test_endless_names_are_bounded(self):
        counts, _ = self.record("many_names")
        self.assertEqual(len(counts), 1025)
        self.assertEqual(counts["<other regions>"], 100_000 - 1024)
        self.assertEqual(self.region_warnings(), {"region-names-full"})
        self.assertLess(self.experiment_bytes(), 8_000_000)

    def test_misuse_is_a_warning(self):
        counts, printed = self.record("misuse", "--calls")
        self.assertEqual((counts, printed), ({"kept": 1, "deep": 255}, "ok\n"))
        expected = {"region-not-begun", "annotation-outside-region", "region-too-deep"}
        self.assertEqual(self.region_warnings(), expected | {"api-null-argument", "api-text-cut"})

    def test_regions_left_open(self):
        for scenario, expected in (("open_at_exit", {}), ("open_in_thread", {"request": 20_000})):
            self.assertEqual(self.record(scenario, "--calls")[0], expected)
            self.assertEqual(self.region_warnings(), {"region-not-ended"})
        self.assertEqual(self.calls_in("request"), {"leaf": 20_000})

    def test_fork_inside_a_region(self):
        self.assertEqual(self.record("forks", "--calls")[0], {"parent": 1, "child": 2})
        self.assertEqual(self.calls_in("parent"), {"in_child": 2, "leaf": 2})
        self.assertEqual(self.region_warnings(), set())

    def test_paused_frames_do_not_count(self):
        self.assertEqual(self.record("warms_up_paused", "--calls")[0], {"child": 1})
        self.assertEqual(self.calls_in("child#1"), {"leaf": 1})

    def test_frames_survive_a_kill(self):
        self.assertEqual(self.record("is_killed", "--calls", status=137)[0], {"request": 20_000})
        self.assertEqual(self.calls_in("request#20000"), {"leaf": 1})


if __name__ == "__main__":
    main()
