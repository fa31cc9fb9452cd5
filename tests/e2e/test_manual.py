"""The README, the manual and --help: their examples run, and they agree with the commands."""

import contextlib
import functools
import re
import shlex
import shutil
import subprocess

from harness import BUILD, PROF, ROOT, ProfTest, build, clocks, main, run, user_options

COMMANDS = ("run", "collect", "display", "compare", "trend")
# The examples of `import` need other profilers' files, which test_import.py makes.
ALL_COMMANDS = (*COMMANDS, "import")
PAGES = sorted((ROOT / "man").glob("*.md"))
OPTION = r"(?<![\w-])--?[A-Za-z][\w-]*"
# The programs that examples name. Other tests profile the real make, node, java and python3.
OLD_PROGRAMS = (
    "app",
    "server",
    "bench",
    "json_roundtrip",
    "build/bench",
    "old/app",
    "old/gate",
    "old/bench",
)
NEW_PROGRAMS = ("new/app", "new/gate", "base/build/bench", "new/bench")
STAND_INS = ("path/make", "path/node", "path/java", "path/python3", "path/A", "path/B")


@functools.cache
def help_of(command):
    return run([PROF, command, "--help"]).stdout


def options_of(command):
    names = re.findall(r"^  (-\S+)", help_of(command), re.MULTILINE)
    return {name for group in names for name in group.split(",")}


def sections(page):
    """The text under each top heading of a page."""
    parts = re.split(r"^# (.+)\n", page.read_text(), flags=re.MULTILINE)
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def examples_in(markdown):
    """The commands in code blocks that run prof, without what a pipe leads to."""
    fenced = re.compile(r"^```.*?^```", re.MULTILINE | re.DOTALL)
    indented = fenced.sub(lambda block: block[0].replace("\n", "\n    "), markdown)
    pattern = r"^ {4,}(?:\$ )?((?:mpirun .*)?prof (?:run|collect|display|compare) .*)"
    lines = re.findall(pattern, indented.replace("\\\n", ""), re.MULTILINE)
    return [shlex.split(line.split(" |")[0], comments=True) for line in lines]


class Examples(ProfTest):
    def setUp(self):
        super().setUp()
        for names, work in ((OLD_PROGRAMS + STAND_INS, 1), (NEW_PROGRAMS, 3)):
            for name in names:
                (self.work / name).parent.mkdir(parents=True, exist_ok=True)
                (self.work / name).symlink_to(build("programs/manual_app.c", f"-DWORK={work}"))
        (self.work / "cache").symlink_to(build("programs/lock_holders.c", "-pthread"))
        (self.work / "solver").symlink_to(build("programs/openmp/regions.c", "-fopenmp"))
        self.execute("mkdir", "out")
        self.prof("collect", "-o", "new.exp", "--heap", "--wall", "./app")
        for name in ("base", "v1", "v2", "v3"):
            self.prof("display", "new.exp", "--json", "-o", f"{name}.json")

    def run_examples(self, examples):
        """Runs them in order, as if `exp` had just been recorded, and returns all they print."""
        self.execute("sh", "-c", "rm -rf exp && cp -r new.exp exp")
        printed = ""
        for words in examples:
            with self.subTest(example=shlex.join(words)):
                printed += self.run_example(words)
        return printed

    def run_example(self, words):
        environment = {"PATH": f"{PROF.parent}:{self.work}/path:/usr/bin:/bin"}
        if words[0] == "mpirun":
            if not shutil.which("mpirun"):
                words = words[words.index("prof") :]
                environment |= {"OMPI_COMM_WORLD_RANK": "0", "OMPI_COMM_WORLD_SIZE": "1"}
            environment |= {"OMPI_MCA_rmaps_base_oversubscribe": "1", "HOME": str(self.work)}
            environment |= {"PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe"}
        if "--run" in words and "--budget" not in words:
            words = [*words, "--budget", "3s"]
        if "collect" in words and "-o" in words:
            shutil.rmtree(self.work / words[words.index("-o") + 1], ignore_errors=True)
        if {"--pid", "--kernel", "outside"} & set(words) and "perf" not in clocks():
            words = ["prof", "collect", "-O", "exp", "./app"]
        with contextlib.ExitStack() as stack:
            if "--pid" in words:
                serve = ["sh", "-c", "while ./app; do :; done"]
                server = stack.enter_context(
                    subprocess.Popen(serve, cwd=self.work, **user_options())
                )
                stack.callback(server.kill)
                words = [{"4242": server.pid, "10s": "500ms"}.get(word, word) for word in words]
            done = self.execute(*words, env=environment, status=None)
        self.assertIn(
            done.returncode, (0, 1, 3) if words[1] in ("compare", "trend") else (0,), done.stderr
        )
        return done.stdout

    def test_readme_and_reference_pages(self):
        count = 0
        for page in (ROOT / "README.md", *PAGES):
            if page.name != "prof-guide.7.md":
                text = "".join(body for name, body in sections(page).items() if name != "SYNOPSIS")
                count += len(examples_in(text))
                self.run_examples(examples_in(text))
        self.assertGreater(count, 25)

    def test_help(self):
        for command in ("help", *COMMANDS):
            lines = re.findall(
                r"^  ((?:mpirun|prof) .*?)(?:  .*)?$", help_of(command), re.MULTILINE
            )
            self.assertGreaterEqual(len(lines), 2)
            self.run_examples(map(shlex.split, lines))

    def test_each_task_of_the_guide_finds_its_culprit(self):
        culprits = {
            "FIND A HOT SPOT": "burn(0.004 * WORK)",
            "PROFILE A RUNNING SERVER": "parse",
            "FIND A WAIT": "back_off",
            "FIND A LEAK": "remember",
            "FIND WHY A PROCESS IS LARGE": "map_textures",
            "FIND A SLOW FRAME": "load_level",
            "FIND A STALL": "usleep < wait_for_asset",
            "FIND WHO HOLDS A LOCK": "─ flush_cache (lock_holders.c:",
            "BALANCE A PARALLEL LOOP": "├─ sweep (regions.c:",
            "GATE A PULL REQUEST": "remember +200%",
            "RUN IN A CONTAINER": "imul",
            "RUN ON A CLUSTER": "imbalance",
        }
        for task, text in sections(ROOT / "man/prof-guide.7.md").items():
            if examples := examples_in(text):
                with self.subTest(task=task):
                    self.assertIn(culprits.pop(task), self.run_examples(examples))
        self.assertEqual(culprits, {})


class Manual(ProfTest):
    def test_every_option_is_on_its_command_s_page(self):
        for command in ALL_COMMANDS:
            page = (ROOT / f"man/prof-{command}.1.md").read_text()
            self.assertGreater(len(options_of(command)), 7 if command == "import" else 10)
            missing = options_of(command) - {"-h", "--help"} - set(re.findall(OPTION, page))
            shared = options_of("collect") if command == "run" else set()
            self.assertEqual(missing - shared, set(), command)

    def test_every_warning_code_is_documented(self):
        sources = [
            path.read_text()
            for folder in ("cmd", "libanalyze", "libcollector")
            for path in (ROOT / folder).rglob("*.?pp")
        ]
        # A code comes before its message.
        pattern = r'[({]\s*"([a-z]+(?:-[a-z]+)+)",\s*(?:fmt::format\(\s*)?"[^"]* '
        codes = {code for source in sources for code in re.findall(pattern, source)}
        self.assertGreater(len(codes), 100)
        manual = " ".join(page.read_text() for page in PAGES)
        self.assertEqual({code for code in codes if f"`{code}`" not in manual}, set())

    def test_the_gprofng_tables_name_real_options(self):
        text = sections(ROOT / "man/prof-guide.7.md")["COME FROM GPROFNG"]
        tables = re.findall(r"^\| gprofng .* \| prof (\w+) \|\n((?:\|.*\n)+)", text, re.MULTILINE)
        self.assertEqual(len(tables), 2)
        for command, table in tables:
            for line in table.splitlines():
                _, theirs, ours, _ = line.split("|")
                named = re.findall(OPTION, theirs if "The same" in ours else ours)
                self.assertLessEqual(set(named), options_of(command))

    def test_references_lead_somewhere(self):
        links = set(re.findall(r"\]\((man/[^)#]+)", (ROOT / "README.md").read_text()))
        self.assertEqual({link for link in links if not (ROOT / link).exists()}, set())
        self.assertEqual({f"man/{page.name}" for page in PAGES} - links, set())
        for page in PAGES:
            for name, section in re.findall(r"\b(prof[\w-]*)[*`]*\((\d)\)", page.read_text()):
                self.assertIn(ROOT / f"man/{name}.{section}.md", PAGES, page.name)

    def test_man_shows_each_page_whole(self):
        self.need("man")
        for source in PAGES:
            with self.subTest(page=source.stem):
                page = BUILD / f"share/man/man{source.stem[-1]}/{source.stem}"
                shown = run(["man", "-l", "-"], input=page.read_text(), env={"MANWIDTH": "80"})
                self.assertEqual(shown.stderr, "")
                self.assertNotRegex(shown.stdout, r"T\{|T\}")
                lost = set(re.findall(r"--[a-z]+", source.read_text()))
                self.assertEqual({word for word in lost if word not in shown.stdout}, set())


class Completions:
    """What both shells must offer for a line that is typed up to the cursor."""

    def setUp(self):
        super().setUp()
        self.environment = {"PATH": f"{PROF.parent}:/usr/bin:/bin", "TERM": "xterm"}

    def test_commands(self):
        self.assertLessEqual({*ALL_COMMANDS}, self.offers("prof "))

    def test_every_option(self):
        for command in ALL_COMMANDS:
            self.assertEqual(self.offers(f"prof {command} -"), options_of(command))

    def test_values(self):
        self.assertEqual(self.offers("prof display exp --sort "), {"self", "total", "name"})
        self.assertEqual(self.offers("prof compare a b --format j"), {"json", "junit"})
        self.assertEqual(self.offers("prof collect -o exp -F "), {"on", "off"})
        self.assertEqual(self.offers("prof collect -y US"), {"USR1", "USR2"})

    def test_options_end_at_the_program(self):
        for command in ("collect", "run"):
            self.assertIn("readelf", self.offers(f"prof {command} -o exp --heap readel"))
            self.assertNotIn("--heap", self.offers(f"prof {command} -o exp ./app --he"))


class Bash(Completions, ProfTest):
    SCRIPT = """
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        _prof prof "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
        printf '%s\\n' "${COMPREPLY[@]}"
    """

    def offers(self, line):
        script = (ROOT / "cmd/completions/prof.bash").read_text() + self.SCRIPT
        done = run(["bash", "-c", script, "bash", *line.split(" ")], env=self.environment)
        self.assertEqual(done.stderr, "")
        return set(done.stdout.split())


class Zsh(Completions, ProfTest):
    # zsh completes only on a terminal. Tab writes down what matched, and leaves the shell.
    SETUP = """
        fpath=($PWD $fpath)
        autoload compinit && compinit -u -d $PWD/dump
        compadd() {
            local -a found
            if (( ! ${@[(I)-[ADO]]} )); then
                builtin compadd -O found "$@"
                print -rl -- $found >> offers
            fi
            builtin compadd "$@"
        }
        complete_and_leave() { : > offers; zle complete-word; exit }
        zle -N complete_and_leave && bindkey '^I' complete_and_leave
        LISTMAX=9999
    """
    TYPIST = """
        zmodload zsh/zpty
        zpty shell zsh -i
        zpty -r shell prompt '*ready>*'
        zpty -w -n shell "$1"$'\\t'
        zpty -r shell
        true
    """

    def offers(self, line):
        self.need("zsh")
        shutil.copy(ROOT / "cmd/completions/prof.zsh", self.work / "_prof")
        (self.work / ".zshrc").write_text(self.SETUP + "PS1='ready>'\n")
        (self.work / ".zshenv").write_text("unsetopt global_rcs\n")
        environment = {**self.environment, "ZDOTDIR": str(self.work)}
        self.execute("zsh", "-fc", self.TYPIST, "zsh", line, env=environment, timeout=60)
        return set((self.work / "offers").read_text().split())


if __name__ == "__main__":
    main()
