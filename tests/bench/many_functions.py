#!/usr/bin/env python3
"""Builds a program that spends its time evenly in very many C++ functions, to time finalizing.

    many_functions.py PROGRAM [COUNT]

`PROGRAM [TURNS]` calls each function once, and each counts down from TURNS (default 50,000).
The functions are written in assembly, because a compiler would take minutes.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

FUNCTIONS_PER_FILE = 2000
MAIN = """
#include <stdlib.h>
typedef void Function(long);
extern Function *__start_functions[], *__stop_functions[];
int main(int count, char **arguments) {
    for (Function **each = __start_functions; each < __stop_functions; each++)
        (*each)(count > 1 ? atol(arguments[1]) : 50000);
}
"""


def symbol(number):
    """`app::partN::Table<app::KeyM, int>::stepK(long)`: 100 instances share each plain name."""
    words = f"part{number // 2000}", f"Key{number // 20 % 100}", f"step{number % 20}"
    part, key, step = (f"{len(word)}{word}" for word in words)
    return f"_ZN3app{part}5TableINS_{key}EiE{step}El"


def assembly(number):
    name = symbol(number)
    return f"""
.text
.globl {name}
.type {name}, @function
{name}:
    .cfi_startproc
1:  dec %rdi
    jnz 1b
    ret
    .cfi_endproc
.size {name}, . - {name}
.section functions, "aw"
.quad {name}
"""


def main(program, count="200000"):
    numbers = range(int(count))
    with tempfile.TemporaryDirectory() as folder:
        sources = [Path(folder, "main.c")]
        sources[0].write_text(MAIN)
        for first in numbers[::FUNCTIONS_PER_FILE]:
            sources.append(Path(folder, f"part{first}.s"))
            text = "".join(map(assembly, numbers[first : first + FUNCTIONS_PER_FILE]))
            sources[-1].write_text(text + '.section .note.GNU-stack, ""\n')
        subprocess.run(["gcc", "-O2", "-gdwarf-5", *sources, "-o", program], check=True)


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    main(*sys.argv[1:])
