"""Hooks in very deep recursions cost the same at every depth, and keep their true callers."""

import resource

from harness import ProfTest, build, main, row


def children_cpu():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


class DeepStacks(ProfTest):
    def record(self, kind, mode, depth):
        """The CPU time that it took."""
        program = build("programs/deep_hooks.c")
        before = children_cpu()
        self.collect(kind, program, mode, depth)
        return children_cpu() - before

    def growth(self, kind):
        """Of the CPU time, for 12 times the depth."""
        shallow = self.record(kind, kind, 5_000)
        return self.record(kind, kind, 60_000) / shallow

    def test_time_grows_in_proportion_to_depth(self):
        counts = {"--heap": "allocations", "--io": "write_bytes", "--locks": "lock_waits"}
        for kind in (*counts, "--wall"):
            with self.subTest(kind=kind):
                # A host's speed can halve between two runs. Quadratic time would always give 144.
                self.assertTrue(any(self.growth(kind) < 30 for _ in range(3)))
                if kind in counts:
                    caller = row(self.report("--functions"), "main")
                    self.assertEqual(caller["total"][counts[kind]], 120_000)

    def test_stacks_that_differ_only_near_the_root_stay_apart(self):
        for depth in (8_000, 8_001, 40_000):
            with self.subTest(depth=depth):
                self.record("--heap", "callers", depth)
                report = self.report("--functions")
                callers = {"first": 200, "second": 100, "over_stale_frames": 100}
                found = {name: row(report, name)["total"]["allocations"] for name in callers}
                self.assertEqual(found, callers)


if __name__ == "__main__":
    main()
