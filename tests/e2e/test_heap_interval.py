"""--heap-interval: estimates without bias, that every output and the gate know for what they are.

The samples are random, so a figure may stray by six of its standard errors, as theory gives them.
"""

import gzip
import json
import math

from harness import ALLOCATORS, ProfTest, build, main, row, side_by_side, warning_codes

INTERVAL = 4096
SAMPLED = ("--heap-interval", "4KiB")

# Blocks, and their mean size.
FORMS = {
    "small_of_cycle": (50_000, 96),
    "large_of_cycle": (50_000, 4000),
    "by_calloc": (50_000, 300),
    "by_realloc": (50_000, 300),
    "by_alignment": (100_000, 256),
    "by_new": (100_000, 192),
    "kept": (50_000, 100),
}


def program():
    return build("programs/heap_sampled.cpp", "-std=c++17", "-pthread")


@side_by_side
class EstimateTest(ProfTest):
    def record(self, *arguments, **options):
        self.collect(*SAMPLED, program(), *arguments, **options)
        return self.report("--functions", "--no-inlines")

    def assert_blocks(self, values, count, size, counted="allocations", summed="allocated"):
        # Blocks of several sizes have up to twice the variance in their count.
        tolerance = 6 * math.sqrt(2 * INTERVAL / (count * size))
        self.assert_near(values[counted], count, tolerance)
        self.assert_near(values[summed], count * size, tolerance)

    def check_forms(self, **options):
        report = self.record("forms", **options)
        own = {name: row(report, name)["total"] for name in (*FORMS, "above_interval")}
        for name, (count, size) in FORMS.items():
            with self.subTest(name):
                self.assert_blocks(own[name], count, size)
        self.assert_blocks(own["kept"], 50_000, 100, "leaked_blocks", "leaked")
        self.assert_near(own["kept"]["peak"], 5_000_000, 0.25)
        self.assertEqual(own["kept"].get("temporary", 0), 0)
        self.assertEqual(own["by_new"]["temporary"], own["by_new"]["allocations"])
        for name in set(own) - {"kept"}:
            self.assertEqual(own[name].get("leaked", 0), 0, name)
        large = own["above_interval"]
        self.assertEqual((large["allocations"], large["allocated"]), (50_000, 250_000_000))
        self.assertEqual(large.get("allocated_variance", 0), 0)
        # Of n blocks that are each taken with the chance p, it is n * (1 / p - 1).
        self.assert_near(own["kept"]["allocations_variance"], 50_000 * (INTERVAL / 100 - 1), 0.25)
        self.assertEqual(report["quality"]["lost_events"], 0)
        return report

    def test_every_form_of_allocation(self):
        report = self.check_forms()
        self.assertGreater(row(report, "empty_blocks")["self"]["allocations"], 0)
        self.assertNotIn("leaks-unsearched", warning_codes(report))

    def test_other_allocators(self):
        self.need(*ALLOCATORS)
        for allocator in ALLOCATORS:
            with self.subTest(allocator):
                self.check_forms(env={"LD_PRELOAD": allocator})

    def test_threads_and_children_that_allocate_less_than_an_interval(self):
        report = self.record("workers")
        for name in ("in_threads", "in_children"):
            self.assert_blocks(row(report, name)["self"], 600, 1000)
        self.assertEqual(row(report, "kept")["self"].get("leaked", 0), 0)

    def test_the_peak_is_not_the_largest_error(self):
        # The highest point of the estimate itself is about 30% up. A run's error is 10%.
        self.collect(*SAMPLED, "--runs", 20, program(), "plateau")
        peak = row(self.report("--functions"), "churned")["self"]["peak"]
        self.assert_near(peak / 20, 400_000, 0.14)

    def test_a_count_that_samples_cannot_tell_gets_an_upper_bound(self):
        one_large_block = ("dd", "if=/dev/zero", "of=/dev/null", "bs=64M", "count=1")
        self.collect("--heap-interval", "512KiB", *one_large_block)
        text = " ".join(self.shown("--functions").split())
        self.assertRegex(text, r"confidence, allocations at most [\d,]+, allocated ±\d\.\d%")

    def test_every_output_says_that_they_are_estimates(self):
        report = self.record("steady", 100)
        metrics = {metric["name"]: metric for metric in report["metrics"]}
        for name in ("allocations", "allocated", "peak", "leaked", "temporary"):
            period = INTERVAL if metrics[name]["unit"] == "bytes" else INTERVAL // 8
            traits = [metrics[name][key] for key in ("exact", "estimated", "period")]
            self.assertEqual(traits, [False, True, period], name)
        self.assertFalse(metrics["lost"]["measured"])
        self.assertTrue(metrics["mapped_peak"]["exact"])
        note = "estimates, from one block in every 4.00 KiB"
        text = self.shown("--functions", "--leaks")
        for words in ("allocated ~", "lost not measured", "by allocated (estimated)", note):
            self.assertIn(words, " ".join(text.split()))
        self.assertNotIn("variance", text + self.shown("--summary", "--time", "0-10s"))
        self.shown("-o", "heap.pb.gz", "--format", "pprof")
        pprof = gzip.decompress((self.work / "heap.pb.gz").read_bytes()).decode(errors="replace")
        self.assertIn(note, pprof)
        self.assertNotIn("variance", pprof)
        baseline = json.loads(self.shown("--format", "baseline"))
        listed = next(metric for metric in baseline["metrics"] if metric["name"] == "allocated")
        self.assertEqual((listed["exact"], listed["estimated"]), (False, True))

    def test_sizes_as_users_type_them(self):
        for size in ("512KiB", "512k", " 512 kib", "524288", "0.5MiB"):
            self.assertIn(
                "every 512 KiB", self.collect("-n", "--heap-interval", size, "true").stderr
            )
        for size, cause in (("much", "not a size"), ("-1", "not a size"), ("2GiB", "over 1GiB")):
            self.assertIn(cause, self.collect(f"--heap-interval={size}", "true", status=125).stderr)


@side_by_side
class GateTest(ProfTest):
    def save(self, name, percent, *options):
        self.prof("collect", "-o", name, *options, program(), "steady", percent)

    def compare(self, *arguments, status=None):
        return json.loads(self.prof("compare", "--json", *arguments, status=status).stdout)

    def test_a_regression_is_found_against_any_kind_of_base(self):
        self.save("exact", 100, "--heap")
        self.save("base", 100, *SAMPLED)
        self.save("coarse", 100, "--heap-interval", "16KiB")
        self.save("new", 150, *SAMPLED)
        self.prof("display", "base", "--functions", "--json", "-o", "report.json")
        self.prof("display", "base", "--format", "baseline", "-o", "baseline.json")
        for metric in ("allocated", "allocations"):
            widths = {}
            for base in ("exact", "base", "coarse", "report.json", "baseline.json"):
                with self.subTest(base, metric=metric):
                    found = self.compare(base, "new", "--metric", metric, status=1)
                    self.assertEqual((found["exact"], found["estimated"]), (False, True))
                    self.assertIn("estimated", {warning["code"] for warning in found["warnings"]})
                    first = found["functions"][0]
                    self.assertEqual(first["name"], "changing")
                    low, high = first["interval"]
                    widths[base] = (high - low) / (1 + first["change"])
            self.assertLess(widths["exact"], widths["base"])
            self.assertLess(widths["base"], widths["coarse"])
            self.assertAlmostEqual(widths["report.json"], widths["base"])
            self.assert_near(widths["baseline.json"], widths["base"], 0.1)

    def test_an_unchanged_program_passes(self):
        command = f"{program()} steady 100"
        found = self.compare("--run", "--heap-interval=1KiB", command, command, status=0)
        self.assertEqual((found["metric"], found["estimated"]), ("allocated", True))

    def test_too_few_samples_never_pass(self):
        for name in ("base", "new"):
            self.save(name, 100, "--heap-interval", "1GiB")
        for metric in ("allocated", "allocations", "leaked", "lost"):
            # Two recordings may agree by chance, as one always does with itself.
            for other in ("new", "base"):
                found = self.compare("base", other, "--metric", metric)
                self.assertEqual(found["verdict"], "inconclusive", (metric, other))


if __name__ == "__main__":
    main()
