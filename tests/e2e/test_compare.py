"""`prof compare` on real recordings. Effects are exact, or far enough from the thresholds that
noise cannot decide."""

import json
import os
import resource
import signal
import subprocess
import time

from harness import (
    PROF,
    ROOT,
    SCRATCH,
    TESTS,
    ProfTest,
    build,
    clocks,
    main,
    row,
    run,
    user_environment,
    user_options,
)

DEBIAN_PYTHON = "/usr/bin/python3"
DEBIAN_MODULES = "/usr/lib/python3/dist-packages"
VALIDATE = """import json, sys, jsonschema
schema, *documents = json.load(sys.stdin)
for document in documents: jsonschema.validate(document, schema)"""


def gate(*flags):
    return build("workloads/gate.c", *flags, name="gate" + "".join(flags))


def barring(report):
    return {found["code"] for found in report["warnings"] if found["blocking"]}


def work(*flags):
    return build("programs/compare_work.c", *flags)


def blamed(report):
    return [found["name"] for found in report["functions"] if found["regression"]]


class CompareTest(ProfTest):
    def compare(self, *arguments, status):
        return json.loads(
            self.prof("compare", *arguments, "--format", "json", status=status).stdout
        )

    def record(self, name, *arguments, **options):
        """Makes the experiment NAME and the report NAME.json."""
        self.prof("collect", "-O", name, *arguments, **options)
        self.prof("display", name, "--functions", "--json", "-o", f"{name}.json")

    def record_allocations(self):
        self.record("base", "--heap", work(), "1000", "0")
        self.record("new", "--heap", work(), "1100", "0")

    def validate(self, schema, *documents):
        self.need(f"{DEBIAN_MODULES}/jsonschema")
        schema = json.loads((ROOT / f"man/schemas/{schema}.schema.json").read_text())
        run([DEBIAN_PYTHON, "-c", VALIDATE], input=json.dumps([schema, *documents]))


class Recordings(CompareTest):
    def test_a_saved_report_gives_the_verdict_of_its_experiment(self):
        for clock in clocks():
            options = ["--runs", "6", "--clock", clock, "-p", "hi"]
            self.record("base", *options, gate(), "600")
            self.record("new", *options, gate("-DSLOW=600"), "600")
            direct = self.compare("base", "new", status=1)
            saved = self.compare("base.json", "new.json", status=1)
            for key in ("total", "functions", "warnings"):
                self.assertEqual(direct[key], saved[key])
            self.assertEqual(blamed(direct), ["checksum"])
            culprit = direct["functions"][0]
            self.assertEqual(culprit["path"][-2:], ["main", "checksum"])
            self.assertEqual((os.path.basename(culprit["file"]), culprit["line"]), ("gate.c", 26))
            self.assertLess(culprit["interval"][0], 6)
            self.assertGreater(culprit["interval"][1], 6)
            self.assertEqual(self.compare("base.json", "base", status=0)["verdict"], "pass")
        self.validate("compare", direct)

    def test_counts_are_exact_and_a_rename_has_moved(self):
        self.record_allocations()
        report = self.compare("base", "new", "--metric", "allocated", status=1)
        self.assertEqual(blamed(report), ["build"])
        culprit = row(report, "build")
        self.assertEqual((culprit["base"], culprit["new"]), (32000, 35200))
        self.assertEqual(culprit["interval"], [0.1, 0.1])
        self.compare("base", "new", "--metric", "allocated", "--fail-above", "10%", status=0)
        self.compare("base", "new", "--metric", "allocated", "--ignore", "^bui", status=0)

        self.record("renamed", "--heap", work("-DBUILD=assemble"), "1000", "0")
        report = self.compare("base", "renamed", "--metric", "allocations", status=0)
        self.assertEqual(row(report, "assemble")["verdict"], "moved")
        self.validate("compare", report)

    def test_a_baseline_reads_the_same_however_it_was_saved(self):
        self.record_allocations()
        path = self.work / "other.json"
        text = (self.work / "base.json").read_text()
        shuffled = json.loads(text)
        shuffled["functions"].reverse()
        expected = self.compare("base.json", "new", "--metric", "allocations", status=1)
        for variant in (
            "\ufeff" + text.replace("\n", "\r\n"),
            json.dumps(shuffled, sort_keys=True, indent=4),
        ):
            path.write_bytes(variant.encode())
            report = self.compare(path, "new", "--metric", "allocations", status=1)
            self.assertEqual(report["functions"], expected["functions"])

        for content, cause in (
            (b"", "empty"),
            (text[:500].encode(), "not valid JSON"),
            (text.encode("utf-16"), "UTF-16"),
            (json.dumps(expected).encode(), "prof.compare/1"),
            (self.prof("display", "base", "--threads", "--json").stdout.encode(), "--functions"),
        ):
            path.write_bytes(content)
            error = self.prof("compare", path, "new", status=2).stderr
            self.assertIn(cause, error)
            self.assertEqual(error.count("\n"), 1)

    def test_poor_data_cannot_pass(self):
        self.record("base", "--heap", work(), "1000", "0")
        self.record("failed", "--heap", work(), status=2)
        self.prof("display", "base", "--json", "--limit", "1", "-o", "cut.json")
        for other, code in (("failed", "failed-run"), ("cut.json", "cut-report")):
            report = self.compare("base", other, "--metric", "allocations", status=3)
            self.assertIn(
                code, [found["code"] for found in report["warnings"] if found["blocking"]]
            )
            self.validate("compare", report)

    def test_reports_of_the_first_release_keep_their_verdicts(self):
        """The reports, the verdicts and the numbers are those of prof 0.1.0."""
        folder = TESTS / "saved_reports"
        for case in (folder / "verdicts.txt").read_text().split("$ ")[1:]:
            options, expected = case.split("\n", 1)
            sides = folder / "base.json", folder / "new.json"
            done = self.prof("compare", *sides, *options.split(), status=None)
            self.assertEqual(done.stdout.replace(f"{folder}/", ""), expected)

    def test_the_wrong_file_is_refused_in_little_memory(self):
        def refusal(path, feed=":"):
            done = self.execute(
                *("sh", "-c", f'{feed} | "$0" compare "$1" missing', PROF, path),
                preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (150 << 20,) * 2),
                status=2,
            )
            self.assertEqual(done.stderr.count("\n"), 1)
            return done.stderr

        if "libasan" in self.execute("ldd", PROF).stdout:
            self.skipTest("the sanitizer needs more memory than the limit")
        path = self.work / "base.json"
        path.write_text('{"traceEvents": [')
        os.truncate(path, 1 << 30)
        self.assertRegex(refusal(path), """limit of 256 MiB.*starts with '{"traceEvents": """)
        path.write_text("version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 9\n")
        self.assertRegex(refusal(path), "starts with 'version https://git-lfs.*git lfs pull")
        self.assertIn("binary", refusal("/dev/zero"))
        for feed, cause in (
            ("yes", r"not valid JSON.*starts with 'y\\x0ay"),
            ("(echo [; yes 0,)", "not a JSON object"),
            ("""yes '{"a":'""", "nests over 64 deep"),
            ("(echo {; yes '')", "gap of over 4"),
            ("""(printf '{"a": "'; yes | tr -d '\\n')""", "word or a gap of over 4"),
            ("""(echo '{"totals": ['; yes 0,)""", "over two million values"),
            ("""(echo '{"metrics": ['; yes '{"name": "a"},')""", "limit of 1 MiB"),
            ("""(echo '{"schema": "prof.compare/1", "a": ['; yes 0,)""", "is prof.compare/1"),
        ):
            self.assertRegex(refusal("-", feed), cause)

    def test_no_input_is_overwritten(self):
        self.record_allocations()
        before = (self.work / "base.json").read_bytes()
        self.prof("compare", "base.json", "new", "-o", "./base.json", status=2)
        self.assertEqual((self.work / "base.json").read_bytes(), before)

    def test_every_format_names_the_culprit(self):
        self.record_allocations()
        arguments = ["compare", "base", "new", "--metric", "allocations"]
        more = ["--also", "out.md", "--also", "out.xml", "--also", "out.html"]
        self.assertIn("main > build", self.prof(*arguments, *more, status=1).stdout)
        self.assertIn(
            "| **larger** | build | self | 1,000 | 1,100 |", (self.work / "out.md").read_text()
        )
        annotations = self.prof(
            *arguments, "--format", "github", env={"GITHUB_WORKSPACE": str(SCRATCH)}, status=1
        )
        self.assertIn("::error file=tests/programs/compare_work.c,line=16,", annotations.stdout)

        self.need(f"{DEBIAN_MODULES}/junitparser")
        verify = [DEBIAN_PYTHON, "-m", "junitparser", "verify", self.work / "out.xml"]
        self.assertEqual(run(verify, status=1).stderr, "")
        self.prof(*arguments, "--fail-above", "50", "-o", "out.xml")
        run(verify)

    def test_every_view_fits_the_report_schema(self):
        kinds = ["--heap", "--wall", "--calls", "--runs", "2", "-p", "hi"]
        self.collect(*kinds, work("-finstrument-functions"), "300000", "0")
        schema = json.loads((ROOT / "man/schemas/report.schema.json").read_text())
        views = "functions calltree callers lines pcs modules threads processes ranks timeline"
        views += " marks regions leaks locks io summary"
        arguments = [f"--{view}" for view in views.split()] + ["--frames", "frame"]
        for view in ("callers-callees", "source", "disasm"):
            arguments += [f"--{view}", "build"]
        reports = [self.report(*arguments), self.report(*arguments, "--limit", "1")]
        self.validate("report", *reports)
        self.assertEqual(set(reports[0]) - set(schema["properties"]), set())


class Filters(CompareTest):
    """Between `base` and `new`, `build` makes 10% more allocations."""

    def setUp(self):
        super().setUp()
        self.record_allocations()

    def saved(self, experiment, *options, released=False):
        report = self.report(*options, experiment=experiment)
        if released:
            del report["inlines"]
        path = self.work / f"{len(os.listdir(self.work))}.json"
        path.write_text(json.dumps(report))
        return path

    def judged(self, base, new, status, *options):
        return self.compare(base, new, "--metric", "allocations", *options, status=status)

    def test_sides_that_were_filtered_differently_get_no_verdict(self):
        for options in (
            ["--focus", "make_block"],
            ["--ignore", "build"],
            ["--hide", "build"],
            ["--thread", "compare_work"],
            ["--process", "compare_work"],
            ["--region", "frame"],
            ["--region", "frame#2"],
            ["--time", "0-1ms"],
            ["--no-inlines"],
        ):
            other = self.saved("base", "--focus", "main")
            filtered = self.saved("base", *options)
            for sides in (
                (filtered, "base"),
                ("base", filtered),
                (filtered, "new"),
                (other, filtered),
            ):
                report = self.judged(*sides, 3)
                self.assertIn("different-filters", barring(report))
                self.assertIn(options[0], str(report["warnings"]))
        self.assertIn("Save the reports again", report["advice"])
        self.judged(filtered, "new", 1, "--accept", "different-filters")
        self.validate("compare", report)

    def test_sides_that_were_filtered_alike_are_judged(self):
        focus, hide = ["--focus", "build|it's --hide x"], ["--hide", "main"]
        base = self.saved("base", *focus, *hide, "--no-inlines")
        new = self.saved("new", "--no-inlines", *hide, *focus, *hide)
        report = self.judged(base, new, 1)
        self.assertEqual(blamed(report), ["build"])
        self.assertIn("filtered", [found["code"] for found in report["warnings"]])
        self.judged(new, base, 0)
        self.judged(base, self.saved("new", *focus, "--no-inlines"), 3)

    def test_the_order_and_the_names_of_a_report_do_not_matter(self):
        for options in (["--names", "mangled"], ["--sort", "name"], ["--metric", "peak"]):
            self.assertEqual(blamed(self.judged(self.saved("base", *options), "new", 1)), ["build"])
            self.judged("base", self.saved("base", *options), 0)

    def test_a_released_report_is_seen_to_lack_inlined_functions(self):
        self.record("templates", "--heap", build("programs/compare_templates.cpp"))
        flat = self.saved("templates", "--no-inlines", released=True)
        for sides in ((flat, "templates"), ("templates", flat)):
            self.assertEqual(barring(self.judged(*sides, 3)), {"missing-inlines"})
        self.judged(flat, flat, 0)
        self.judged(flat, self.saved("templates", "--no-inlines"), 0)
        whole = self.saved("templates", "--names", "mangled", released=True)
        self.assertEqual(self.judged(whole, "templates", 0)["warnings"], [])
        self.judged(whole, self.saved("templates", "--no-inlines"), 3)


class Running(CompareTest):
    def test_a_modest_regression_stops_early_and_names_its_function(self):
        # The timer clock takes far fewer samples. The run grows by 4% and by 12%.
        for clock in clocks():
            percent, rounds = (60, 4000) if clock == "timer" else (20, 1500)
            commands = f"{gate()} {rounds}", f"{gate(f'-DSLOW={percent}')} {rounds}"
            report = self.compare(
                "--run", *commands, "--clock", clock, "--budget", "100s", status=1
            )
            self.assertEqual(report["schedule"], "together")
            self.assertLess(report["base"]["runs"], 15)
            self.assertEqual(blamed(report), ["checksum"])

    def test_an_unchanged_program_passes_on_cpu_time(self):
        for clock in clocks():
            limit = "30" if clock == "timer" else "10"
            options = ["--clock", clock, "--fail-above", limit, "--min-effect", str(int(limit) / 5)]
            report = self.compare(
                "--run", *[f"{gate()} 1500"] * 2, *options, "--budget", "100s", status=0
            )
            self.assertEqual((report["metric"], report["warnings"]), ("cpu", []))
            self.assertGreaterEqual(report["base"]["runs"], 3)
            self.assertGreater(row(report, "checksum")["base"], 0)

    def test_commands_that_write_a_file_take_turns_in_balanced_order(self):
        sides = (("A", 100), ("B", 200))
        commands = [f"echo {side} >> log; echo noise; {gate()} {rounds}" for side, rounds in sides]
        report = self.compare("--run", *commands, status=1)
        self.assertEqual(report["schedule"], "turns")
        self.assertGreaterEqual(report["base"]["runs"], 2)
        order = (self.work / "log").read_text().replace("\n", "")
        self.assertEqual(order, ("AB" + "ABBA" * 500)[: 2 + 2 * report["base"]["runs"]])

    def test_exact_counts_take_one_pair(self):
        program = build("workloads/calls.c", "-finstrument-functions")
        report = self.compare(
            "--run", f"{program} 10", f"{program} 11", "--metric", "calls", status=1
        )
        self.assertEqual(report["base"]["runs"], 1)
        self.assertEqual((row(report, "fib")["base"], row(report, "fib")["new"]), (177, 287))

    def test_a_counter_is_recorded_under_either_spelling(self):
        if "perf" not in clocks():
            self.skipTest("perf events are refused here")
        for name in ("page-faults", "page_faults"):
            report = self.compare(
                "--run", "true", "true", "--metric", name, "--budget", "1ms", status=None
            )
            self.assertEqual(report["metric"], "page_faults")

    def test_a_shell_is_never_measured_in_place_of_the_program(self):
        options = ["--collect=-F off", "--metric", "allocations"]
        quoted = f"'{work()}' '1000' 0", f"'{work()}' '1100' 0"
        self.assertEqual(blamed(self.compare("--run", *quoted, *options, status=1)), ["build"])
        done = self.prof("compare", "--run", quoted[0], quoted[1] + "; true", *options, status=2)
        self.assertIn("need a shell", done.stderr)

    def test_a_region_fails_on_its_tail(self):
        commands = f"{work()} 0 0", f"{work()} 0 60000"
        report = self.compare("--run", *commands, "--region", "frame:p95", status=1)
        (region,) = report["regions"]
        self.assertGreater(region["new"], 60e6)
        self.validate("compare", report)

    def test_a_failing_command_is_an_error(self):
        fails_later = "echo x >> count; [ $(wc -l < count) -lt 3 ] || { echo broken; exit 7; }"
        done = self.prof("compare", "--run", "true", fails_later, status=2)
        self.assertEqual(done.stdout, "")
        self.assertRegex(done.stderr, r"\| broken\n.*the new command.*exit status 7")
        self.assertIn("not found", self.prof("compare", "--run", "./no", "true", status=2).stderr)

    def test_a_bad_pattern_costs_no_run(self):
        done = self.prof("compare", "--run", "touch ran", "true", "--only", "(parse", status=2)
        self.assertIn("regular expression", done.stderr)
        self.assertEqual(os.listdir(self.work), [])

    def test_a_command_that_stops_is_an_error(self):
        done = self.prof("compare", "--run", "true", "kill -STOP $$", status=2)
        self.assertRegex(done.stderr, "the new command.*was stopped by SIGSTOP")

    def test_an_interrupt_leaves_nothing_behind(self):
        command = "echo $$ > partial; mv partial pid; exec sleep 600"
        with subprocess.Popen(
            [PROF, "compare", "--run", command, command],
            cwd=self.work,
            env=user_environment(TMPDIR=str(self.work)),
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            **user_options(),
        ) as comparing:
            while not (self.work / "pid").exists() and comparing.poll() is None:
                time.sleep(0.02)
            comparing.send_signal(signal.SIGINT)
            self.assertEqual(comparing.wait(60), -signal.SIGINT)
        self.assertEqual(os.listdir(self.work), ["pid"])
        self.assertFalse(os.path.exists(f"/proc/{(self.work / 'pid').read_text().strip()}/cwd"))


if __name__ == "__main__":
    main()
