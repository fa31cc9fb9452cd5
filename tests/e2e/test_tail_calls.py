"""Functions that left the stack by a tail call are put back, and no others."""

import json
import re
import shutil

import random_calls
from harness import (
    MS,
    TESTS,
    ProfTest,
    build,
    by_function,
    clocks,
    main,
    need_perf_events,
    row,
    side_by_side,
)

SOURCES = TESTS / "programs/tail_calls"
JUMPING = {
    *("save_image", "save_log", "first_link", "last_link", "either"),
    *("by_pointer", "through_library", "copy_all"),
}


def marked_stacks(report, metric="cpu"):
    """The total of every path in the call tree, with a `*` on each restored frame."""
    paths, totals = {}, {}
    for node in report["calltree"]:
        name = node["name"] + "*" * node.get("tail_call", False)
        paths[node["id"]] = (*paths.get(node["parent"], ()), name)
        if node["total"].get(metric):
            totals[paths[node["id"]]] = node["total"][metric]
    return totals


def shapes(*flags, compiler="gcc"):
    library = build("programs/tail_calls/library.c", "-shared", "-fPIC", name="libjump.so")
    flags = (*flags, "-rdynamic", str(library))
    return build("programs/tail_calls/shapes.c", *flags, compiler=compiler)


class TailCallTest(ProfTest):
    def paths(self, *options, metric="cpu"):
        stacks = marked_stacks(self.report("--calltree", *options), metric)
        return "".join(" > ".join(path) + "\n" for path in stacks)


@side_by_side
class Shapes(TailCallTest):
    def check(self, *options, has_lines=True):
        paths = self.paths(*options)
        inlined = "inlined_link > " * has_lines
        # A function that a sample caught before its jump was on that stack, and so has no mark.
        caught = by_function(self.report("--functions", "--limit", "0", *options), "cpu")
        caught = {name.replace("inlined_link", "last_link") for name in caught}
        for name in caught & JUMPING:
            paths = re.sub(rf"\b{name}\b(?!\*)", f"{name}*", paths)
        for ending in (
            "save_image* > work",
            "save_log* > work",
            f"first_link* > last_link* > {inlined}work",
            # It went left or right, and no stack tells which.
            f"either* > last_link* > {inlined}work",
            "by_pointer* > work",
            "through_library* > work",
        ):
            self.assertIn(f"main > {ending}\n", paths)
        self.assertRegex(paths, r"main > copy_all\* > \w*mem(cpy|move)")
        self.assertNotRegex(paths, r"\b(left|right|never_taken)\*|main > work")

    def test_shares_lines_and_marks_survive_the_binaries(self):
        program = shutil.copy(shapes(), self.work)
        self.collect(program, "40")
        (self.work / "shapes").unlink()
        self.check()
        report = self.report("--functions", "--lines")
        self.assert_near(row(report, "save_image")["total"]["cpu"], 240 * MS, 0.1)
        self.assert_near(row(report, "save_log")["total"]["cpu"], 81 * MS, 0.2)
        lines = (SOURCES / "shapes.c").read_text().splitlines()
        line = next(n for n, text in enumerate(lines, 1) if text.endswith("line: image"))
        self.assertIn(("save_image", line), {(e["name"], e.get("line")) for e in report["lines"]})
        self.assertRegex(self.shown("--calltree"), r"save_image \(tail call\) > work")
        self.assertRegex(self.shown("--callers"), r"save_log \(tail call\)")
        self.assertIn("main", self.shown("--callers-callees", "save_image (tail call)"))

    def test_without_debug_data_on_the_timer(self):
        self.collect("--clock", clocks()[-1], shapes("-g0", "-fno-plt", compiler="clang"), "30")
        self.check(has_lines=False)

    def test_outside_engine(self):
        need_perf_events()
        self.collect("--engine", "outside", shapes(), "30")
        self.check()

    def test_names_that_are_found_at_display(self):
        self.collect("--archive", "off", shapes(), "30")
        self.check()
        (self.work / "debug").mkdir()
        shutil.copy(shapes(), self.work / "debug")
        self.run_tool("strip", shutil.copy(shapes(), self.work))
        self.collect("./shapes", "30")
        self.check(has_lines=False)
        self.check("--debug-dir", "debug")

    def test_frame_pointers_may_skip_a_caller_so_nothing_is_restored(self):
        self.collect("--unwind", "fp", shapes(), "5")
        self.assertNotIn("*", self.paths())

    def test_other_kinds_of_data(self):
        self.collect("--heap", "--wall", "--locks", "--io", shapes(), "0", "wait")
        for metric, ending in (
            ("allocated", "allocate*"),
            ("wall", "nap*"),
            ("write_bytes", "say*"),
            ("lock_wait", "contend > take_lock*"),
        ):
            self.assertIn(f" > {ending}\n", self.paths("--metric", metric, metric=metric))
        self.assertRegex(self.shown("--leaks"), r"allocate \(shapes.c:\d+\) \(tail call\)")
        self.assertIn(["allocate"], [e.get("tail_calls") for e in self.report("--leaks")["leaks"]])


@side_by_side
class RandomPrograms(TailCallTest):
    def check(self, compiler, flags, seed):
        random_calls.write_sources(self.work, seed)
        *own, library = random_calls.FILES
        command = (compiler, "-O2", "-g", "-w", *flags.split())
        self.run_tool(*command, "-shared", "-fPIC", library, "-o", "librandom.so")
        self.run_tool(*command, *own, self.work / "librandom.so", "-rdynamic", "-o", "app")
        truths = [line.split() for line in self.collect("--heap", "./app").stdout.splitlines()]
        deepest = {}
        for path in marked_stacks(self.report("--calltree"), "allocations"):
            if walk := re.search(r"walk(\d+)", " ".join(path)):
                deepest[int(walk[1])] = [name for name in path if re.fullmatch(r"f\d+\*?", name)]
        self.assertEqual(len(deepest), random_calls.WALKS)
        restored = lacking = 0
        for walk, path in deepest.items():
            rest = iter(truths[walk])
            self.assertTrue(all(name.strip("*") in rest for name in path), (path, truths[walk]))
            restored += sum(name.endswith("*") for name in path)
            lacking += len(truths[walk]) - sum(not name.endswith("*") for name in path)
        self.assertGreater(restored, lacking / 3)

    def test_gcc_lto(self):
        self.check("gcc", "-flto -fipa-cp-clone -fno-plt", seed=1)

    def test_clang_split_dwarf4(self):
        self.check("clang", "-gdwarf-4 -gsplit-dwarf -fno-pie -no-pie", seed=2)


@side_by_side
class Gate(TailCallTest):
    def test_a_build_without_tail_calls_passes_in_either_order(self):
        sides = [f"{shapes(*flags)} 0 wait" for flags in ((), ("-fno-optimize-sibling-calls",))]
        for order in (sides, sides[::-1]):
            done = self.prof("compare", "--run", *order, "--metric", "allocated", "--json")
            verdicts = {
                each["name"]: each["verdict"] for each in json.loads(done.stdout)["functions"]
            }
            # The call through a pointer is the one whose frame stays missing.
            changed = {name for name, verdict in verdicts.items() if verdict != "same"}
            self.assertEqual(changed, {"main", "allocate"}, verdicts)


if __name__ == "__main__":
    main()
