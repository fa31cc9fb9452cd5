"""--heap: which blocks are lost, the program's own mappings, the resident peak, and growth."""

import json
import os
import re
import subprocess

from harness import (
    ALLOCATORS,
    TESTS,
    ProfTest,
    build,
    by_function,
    clocks,
    main,
    row,
    user_options,
    warning_codes,
)

MB = 1 << 20

PLANTED = {
    "lose_plain": 2400,
    "lose_large": MB,
    "lose_head": 3 * 32,
    "lose_leaf": 3 * 1100 + 7,
    "lose_cycle": 128,
    "lose_in_thread": 90,
    "lose_orphan": 600,
    "lose_last": 24,
}


def leaky():
    return build("programs/memory/leaks.c", "-pthread")


def mapper():
    return build("programs/memory/mappings.c", "-pthread")


def is_measured(report, metric):
    return row(report, metric, "metrics")["measured"]


class MemoryTest(ProfTest):
    def record(self, *command, **options):
        options = {"stdin": subprocess.DEVNULL, **options}
        self.output = self.collect("--heap", *command, **options).stdout
        return self.report("--functions", "--no-inlines")

    def judge(self, base, new, *metrics):
        """For each metric, the status and the codes of what stood in the way of a pass."""
        for name, command in (("base", base), ("new", new)):
            self.prof("collect", "--heap", "-O", name, *command, status=None)
        found = []
        for metric in metrics:
            done = self.prof("compare", "base", "new", "--json", "--metric", metric, status=None)
            codes = {warning["code"] for warning in json.loads(done.stdout)["warnings"]}
            found.append((done.returncode, codes - {"different-arguments", "single-run"}))
        return found


class Leaks(MemoryTest):
    def assert_lost(self, expected, *command, **options):
        report = self.record(*command, **options)
        self.assertTrue(is_measured(report, "lost"), report["quality"])
        self.assertEqual(by_function(report, "lost"), expected)
        return report

    def test_finds_what_was_planted_and_nothing_else(self):
        report = self.assert_lost(PLANTED, leaky(), "planted")
        held = {"lose_leaf": PLANTED["lose_leaf"], "lose_cycle": 64}
        self.assertEqual(by_function(report, "lost_indirectly"), held)
        self.assertEqual(by_function(report, "lost_blocks")["lose_plain"], 101)
        self.assertEqual(warning_codes(report), set())

        listed = self.report("--leaks")
        self.assertEqual(listed["leaks"][0]["name"], "lose_large")
        self.assertEqual(row(listed, "keep_global", "leaks")["self"]["leaked"], 11)
        self.assertEqual(row(listed, "lose_head", "leaks")["holds_bytes"], 3300)
        text = self.shown("--leaks")
        self.assertRegex(text, r"3\.32 KiB.* lose_head .*\n.*2\.93 KiB.*holds lose_leaf")
        self.assertIn("Still reachable at exit: 606 KiB", text)
        self.assertNotIn("keep_", text)
        self.assertIn("keep_chain", self.shown("--leaks", "--metric", "leaked"))

    def test_on_other_allocators(self):
        self.need(*ALLOCATORS)
        for library in ALLOCATORS:
            with self.subTest(library):
                self.assert_lost(PLANTED, leaky(), "planted", env={"LD_PRELOAD": library})

    def test_a_user_in_many_groups(self):
        if os.geteuid() != 0:
            self.skipTest("only root can join groups")
        user = {**user_options(), "extra_groups": range(10**9, 10**9 + 500)}
        self.assert_lost(PLANTED, leaky(), "planted", as_root=True, **user)

    def test_every_way_to_exit(self):
        for scenario in ("by_exit", "by_quick_end", "flush_needs_thread", "main_ends_first"):
            with self.subTest(scenario):
                self.assert_lost({"lose_plain": 16}, leaky(), scenario)
        self.assert_lost({}, leaky(), "by_libc")

    def test_threads_that_still_run_keep_their_blocks_and_notice_nothing(self):
        for options in [*(["--clock", clock] for clock in clocks()), ["-p", "off"], ["--wall"]]:
            with self.subTest(options):
                self.assert_lost({"lose_large": 100_000}, *options, leaky(), "running_threads")
                self.assertEqual(self.output, "flushed\n")

    def test_memory_that_cannot_be_read(self):
        report = self.assert_lost({"lose_plain": 16}, leaky(), "awkward_memory")
        self.assertLess(self.report("--summary")["summary"]["max_rss_bytes"], 50 * MB)
        self.assertEqual(warning_codes(report), {"mappings-untouched"})

    def test_a_process_that_is_not_dumpable(self):
        report = self.record(leaky(), "undumpable")
        lost = by_function(report, "lost")
        lost.pop("keep_mapped", None)
        self.assertEqual(lost, PLANTED)

    def test_blocks_that_were_not_recorded_still_hold_others(self):
        for scenario in ("paused", "forked"):
            with self.subTest(scenario):
                self.assert_lost({"lose_orphan": 300}, leaky(), scenario)

    def test_a_lost_block_of_libcs_is_listed(self):
        self.record(leaky(), "lose_converter")
        self.assertIn("lose_converter", self.shown("--leaks"))

    def test_without_a_search_nothing_is_measured(self):
        causes = {"by_kill": "SIGKILL", "confined": "", "deaf_thread": "could not be stopped"}
        for scenario, cause in causes.items():
            with self.subTest(scenario):
                report = self.record(leaky(), scenario, status=137 * (scenario == "by_kill"))
                self.assertFalse(is_measured(report, "lost"))
                text = " ".join(self.shown("--leaks").split())
                self.assertRegex(text, f"lost was not measured for leaks, which .*{cause}")
                self.assertIn("lose_plain", text)

    def test_exec_ends_a_program_without_a_search(self):
        self.assertEqual(warning_codes(self.assert_lost({}, leaky(), "by_exec")), set())
        self.assertIn("called exec, and not searched: 31 B", self.shown("--leaks"))

    def test_the_gate(self):
        small, large = [leaky(), "by_exit"], [leaky(), "planted"]
        self.assertEqual(self.judge(small, large, "lost"), [(1, set())])
        self.assertEqual(self.judge(large, small, "lost"), [(0, set())])
        killed_child = ["sh", "-c", f"{leaky()} by_kill; true"]
        lost, leaked = self.judge(killed_child, killed_child, "lost", "leaked_blocks")
        self.assertEqual((lost, leaked), ((3, {"leaks-unsearched"}), (0, set())))
        status, codes = self.judge(small, [leaky(), "by_kill"], "lost")[0]
        self.assertEqual((status, "not-measured" in codes), (3, True))

    def test_the_blocks_of_openmp_are_no_leaks(self):
        for compiler in ("gcc", "clang"):
            with self.subTest(compiler):
                if compiler == "clang":
                    self.need("/usr/lib/x86_64-linux-gnu/libomp.so.5")
                program = build("programs/memory/openmp.c", "-fopenmp", compiler=compiler)
                self.assert_lost({}, program)
                names = {leak["name"] for leak in self.report("--leaks")["leaks"]}
                self.assertLessEqual(names, {"<runtime>", "<other>"})
                totals = self.record(program, "leak")["totals"]
                self.assertEqual(totals["lost"], 4 * 48)

    def test_a_leak_in_rust_shows_own_code(self):
        self.run_tool("rustc", "-O", "-g", TESTS / "programs/memory/forgets.rs")
        self.assertGreaterEqual(self.record("./forgets")["totals"]["lost_blocks"], 9 * 6)
        text = " ".join(self.shown("--leaks").split())
        self.assertRegex(text, r"forget_names.*forgets\.rs:4.* holds .*forget_names")

    def assert_agrees_with_valgrind(self, *command):
        self.need("valgrind", command[0])
        text = self.execute("valgrind", "--leak-check=summary", *command).stderr
        direct, indirect = (
            int((re.findall(rf"{sort} lost: ([\d,]+)", text) or ["0"])[0].replace(",", ""))
            for sort in ("definitely", "indirectly")
        )
        report = self.record(*command)
        self.assertTrue(is_measured(report, "lost"))
        totals = report["totals"]
        self.assertEqual((totals["lost"], totals["lost_indirectly"]), (direct + indirect, indirect))

    def test_agrees_with_valgrind(self):
        self.assert_agrees_with_valgrind(leaky(), "planted")
        self.assert_agrees_with_valgrind("sqlite3", ":memory:", "select hex(zeroblob(900))")
        self.assert_agrees_with_valgrind("git", "diff", "--no-index", leaky(), leaky())


class Mappings(MemoryTest):
    EVERY_CALL = {
        "maps": 5 * MB,
        "maps_over": MB,
        "remaps": 3 * MB,
        "commits": 4 * MB,
        "moves_break": 6 * MB,
        "maps_raw": 2 * MB,
    }

    def test_every_call_counts_and_malloc_does_not(self):
        report = self.record(mapper(), "every_call")
        self.assertEqual(by_function(report, "mapped_peak"), self.EVERY_CALL)
        self.assertEqual(by_function(report, "peak"), {"allocates": 40 * MB})
        sizes = [part["mapped"] for part in self.report("--timeline")["timeline"]]
        self.assertEqual(max(sizes), 21 * MB)

    def test_the_mappings_of_other_allocators_do_not_count(self):
        self.need(*ALLOCATORS)
        for library in ALLOCATORS:
            with self.subTest(library):
                report = self.record(mapper(), "on_heap", 40, env={"LD_PRELOAD": library})
                self.assertEqual(by_function(report, "mapped_peak"), {})
                self.assertEqual(warning_codes(report), set())

    def test_a_child_inherits_none(self):
        expected = {"maps": 3 * MB, "maps_briefly": 2 * MB}
        self.assertEqual(by_function(self.record(mapper(), "forked"), "mapped_peak"), expected)

    def test_the_resident_peak_is_explained(self):
        cases = {
            "on_heap": ("heap_bytes", set()),
            "in_arena": ("mapped_bytes", {"heap-mostly-mapped"}),
            "in_globals": ("static_bytes", set()),
            "in_file": ("file_bytes", set()),
            "unseen": ("unexplained_bytes", {"memory-unexplained"}),
        }
        for scenario, (part, warnings) in cases.items():
            with self.subTest(scenario):
                report = self.record(mapper(), scenario, 40)
                self.assert_near(report["resident_peak"][part], 40 * MB, 0.1)
                self.assert_near(report["resident_peak"]["resident_bytes"], 43 * MB, 0.1)
                self.assertEqual(warning_codes(report), warnings)
        self.assertRegex(self.shown(), r"resident peak 4\d\.\d MiB: .*unexplained [34]\d")

    def test_the_headers_of_small_blocks_are_no_mystery(self):
        report = self.record(mapper(), "in_small_blocks", 30)
        self.assertEqual(warning_codes(report), set())
        self.assertLess(report["resident_peak"]["unexplained_bytes"], 3 * MB)

    def test_the_gate_does_not_pass_on_memory_that_it_does_not_see(self):
        def judge(scenario, *metrics):
            return self.judge([mapper(), scenario, 20], [mapper(), scenario, 60], *metrics)

        self.assertEqual(
            judge("in_large_arena", "peak", "mapped_peak", "max_rss"),
            [(3, {"heap-mostly-mapped"}), (3, {"mappings-untouched"}), (1, set())],
        )
        self.assertEqual(judge("in_arena", "mapped_peak"), [(1, set())])
        self.assertEqual(judge("unseen", "allocated"), [(3, {"memory-unexplained"})])


class Growth(MemoryTest):
    def test_a_stretch_of_time_shows_who_grew(self):
        self.record(mapper(), "phases")

        def during(mark, metric):
            report = self.report("--functions", "--no-inlines", "--mark", mark, "--metric", metric)
            return by_function(report, metric)

        self.assertEqual(during("first", "growth"), {"first_hill": 10_000_000})
        self.assertEqual(during("first", "allocations"), {"first_hill": 1000, "allocates": 2000})
        self.assertEqual(during("second", "growth"), {"second_hill": 5_000_000})
        self.assertEqual(during("third", "growth"), {"maps": 3 * MB})
        self.assertEqual(during("idle", "growth"), {})

        timeline = self.report("--timeline")["timeline"]
        growers = [part["grower"] for part in timeline if (part["grown_bytes"] or 0) > 500_000]
        self.assertEqual(list(dict.fromkeys(growers)), ["first_hill", "second_hill", "maps"])
        self.assertRegex(self.shown("--timeline"), r"Who grew(.|\n)* MiB +\w+_hill\n")
        marks = self.report("--marks", "--metric", "growth")
        self.assertEqual(row(marks, "second", "marks")["self"]["growth"], -5_000_000)
        start = next(part["start"] for part in timeline if part["grower"] == "second_hill")
        report = self.report("--functions", "--time", f"{start}ns-", "--metric", "growth")
        self.assertEqual(by_function(report, "growth"), {"second_hill": 5_000_000, "maps": 3 * MB})
        refusal = self.prof("display", "exp", "--mark", "first", "--metric", "peak", status=None)
        self.assertIn("--metric growth", refusal.stderr)


if __name__ == "__main__":
    main()
