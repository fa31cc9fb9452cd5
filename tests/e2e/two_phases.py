"""One recording of programs/two_phases.c with hostile names, shared by the tests of the exports."""

import functools
import json

from harness import PROF, build, new_folder, run

# Each is as long as the placeholder that it overwrites.
FUNCTION = b"</script><img src=x>=cmd() a;b|c\n\x1b[31m\xff\"' 7"
THREAD = b"</script>\n\x1b;|\xff="
OTHER = b"<!--<script><img src=x>=cmd();|\n\x1b[31m\xff\"'&lt;"
FOLDER = new_folder()


@functools.cache
def experiment():
    binary = build("programs/two_phases.c", "-pthread").read_bytes()
    for placeholder, text in (
        (b"placeholder_for_the_name_of_a_busy_function", FUNCTION),
        (b"placeholder_thr", THREAD),
        (b"placeholder_for_any_other_text_in_the_binary", OTHER),
    ):
        assert len(placeholder) == len(text) and placeholder in binary, placeholder
        binary = binary.replace(placeholder, text)
    (FOLDER / "app").write_bytes(binary)
    (FOLDER / "app").chmod(0o755)
    run([PROF, "collect", "-o", "exp", "--heap", "-S", "50ms", "./app"], cwd=FOLDER)
    return FOLDER / "exp"


@functools.cache
def export(kind, *options):
    path = FOLDER / f"{'_'.join(('profile', *options))}.{kind}"
    run([PROF, "display", experiment(), "--format", kind, "--names", "full", "-o", path, *options])
    return path


@functools.cache
def report(*options):
    return json.loads(run([PROF, "display", experiment(), "--json", *options]).stdout)
