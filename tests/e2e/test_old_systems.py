"""The ordinary build records programs of glibc 2.28, and on a kernel as old as Linux 4.18."""

import shutil

import harness
from calltree import cost_under, seconds_under
from harness import build, by_function, row, warning_codes
from launching import obedient
from other_glibc import LOADER, bringing, libraries, linked_against

OLDEST = "2.28"
SHARED = ("-shared", "-fPIC")


@harness.side_by_side
class OldGlibc(harness.ProfTest):
    def check_allocating(self, *command):
        self.assertEqual(self.collect("--heap", *command).stdout, "ok\n")
        report = self.report("--functions")
        self.assertGreater(row(report, "allocating_work")["total"]["allocations"], 0)
        self.assertNotIn("old-glibc-child", warning_codes(report))

    def test_however_a_program_brings_it(self):
        source, folder = "programs/unnoticed/allocating.c", libraries(OLDEST)
        child = build(source, "-pthread", *bringing(OLDEST))
        self.check_allocating("sh", "-c", f"{child}; true")
        plain = build(source, "-pthread", *linked_against(OLDEST))
        self.check_allocating(folder / LOADER, "--library-path", folder, plain)

    def test_a_program_without_libdl_and_libpthread_gets_its_own_ones(self):
        program = build("stress/end_exit.c", *bringing(OLDEST), "-Wl,--enable-new-dtags")
        self.assertEqual(self.collect(program, status=3).stdout, "ok\n")
        self.assertGreater(row(self.report(), "last_work")["total"]["cpu"], 0)

    def test_the_collector_starts_before_the_constructors_of_libraries(self):
        source, flags = "programs/unnoticed/loading.c", linked_against(OLDEST)
        library = build(source, *SHARED, *flags, "-DLIBRARY", name="libearly.so")
        plugin = build(source, *SHARED, *flags, "-DPLUGIN", name="libplugin.so")
        links = "-Wl,--no-as-needed", library, f"-Wl,-rpath,{plugin.parent}", "-ldl", "-pthread"
        self.assertEqual(self.collect(build(source, *bringing(OLDEST), *links)).stdout, "ok\n")
        report = self.report("--calltree")
        for name in ("library_constructor", "plugin_work", "library_destructor"):
            self.assertGreater(seconds_under(report, name), 0, name)

    def test_waitpid_can_be_cancelled_although_wait4_cannot(self):
        source, name = "programs/older_glibc/cancelled_wait.c", "libgcc_s.so.1"
        flags = (*SHARED, *linked_against(OLDEST), "-DUNWINDER", f"-Wl,-soname,{name}")
        unwinder = build(source, *flags, name=name)
        program = build(source, "-pthread", *bringing(OLDEST), f"-Wl,-rpath,{unwinder.parent}")
        self.assertEqual(self.collect(program).stdout, "ok\n")

    def test_objects_are_told_apart_as_they_come_and_go(self):
        self.check_loads()

    def test_also_where_process_vm_readv_is_refused(self):
        self.check_loads(obedient(), "no-copying", "exec")

    def check_loads(self, *sandbox):
        source, flags = "programs/older_glibc/loads.c", (*SHARED, *linked_against(OLDEST), "-ldl")
        plugins = [build(source, *flags, "-DTHREADS", "-pthread")] + [
            build(source, *flags, f"-DPLUGIN={name}", name=f"{name}.so")
            for name in ("alpha", "beta", "apart", "churned")
        ]
        program = build(source, *bringing(OLDEST), "-ldl")
        command = *sandbox, harness.PROF, "collect", "-O", "exp", "--heap", program, *plugins
        self.assertEqual(self.execute(*command).stdout, "ok\n")
        report = self.report("--functions", "--limit", "0")
        counts = by_function(report, "allocations")
        for name in ("alpha_start", "alpha_work", "beta_start", "beta_work"):
            self.assertEqual(counts[name], 300, name)
        tree = self.report("--calltree", "--limit", "0")
        whole = cost_under(tree, "churn", "churned_start", metric="allocations")
        self.assertEqual(whole, counts["churned_start"])
        self.assertGreater(seconds_under(tree, "apart_work", "main"), 0)

    def test_start_up_leaves_the_program_s_allocator_alone(self):
        flags = *SHARED, *linked_against(OLDEST)
        allocator = build("programs/older_glibc/late_allocator.c", *flags, name="liblate.so")
        program = build("stress/end_exit.c", *bringing(OLDEST), "-Wl,--no-as-needed", allocator)
        self.assertEqual(self.collect("--heap", "--wall", program, status=3).stdout, "ok\n")

    def test_the_kinds_offer_no_function_that_it_lacks(self):
        program = build("programs/older_glibc/probes.c", *bringing(OLDEST), "-ldl")
        self.assertEqual(self.collect("--wall", program).stdout, "ok\n")

    def check_untouched(self, program, command):
        self.assertEqual(self.collect("sh", "-c", f"{command}; true").stdout, "ok\n")
        self.assertIn("old-glibc-child", warning_codes(self.report()))
        self.assertIn(OLDEST, self.collect("--engine=inside", program, status=126).stderr)

    def test_a_child_with_a_still_older_one_runs_untouched(self):
        child = build("stress/end_exit.c", *bringing("2.17"))
        for command in (child, f"{libraries('2.17') / LOADER} {child}"):
            self.check_untouched(child, command)

    def test_so_does_one_that_brings_only_a_part_of_it(self):
        for name in ("libc.so.6", LOADER):
            shutil.copy(libraries(OLDEST) / name, self.work)
        child = build("stress/end_exit.c", *bringing(OLDEST, self.work))
        self.check_untouched(child, child)


@harness.side_by_side
class OldKernel(harness.ProfTest):
    def test_threads_and_children_with_the_kinds(self):
        prof = obedient(), "old-kernel", "exec", harness.PROF
        program = build("stress/fork_storm.c", "-pthread")
        done = self.execute(*prof, "collect", "-O", "exp", "--heap", "--wall", program)
        self.assertEqual(done.stdout, "ok\n")
        shown = self.execute(*prof, "display", "exp", "--metric", "cpu", "--limit", "0").stdout
        for name in ("parent_work", "child_work"):
            self.assertIn(name, shown)

    def test_without_perf_events_it_falls_back_on_the_timer(self):
        old = obedient(), "old-kernel", "no-perf", "exec"
        self.execute(*old, harness.PROF, "collect", "-O", "exp", obedient(), "first", "0.2")
        self.assertEqual(self.report()["experiment"]["clock"], "timer")
        self.assertGreater(row(self.report(), "first_work")["total"]["cpu"], 0)


if __name__ == "__main__":
    harness.main()
