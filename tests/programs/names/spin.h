// Shared by the programs that test names. Tests find lines by their `// line: LABEL` comments.
#pragma once

#include <time.h>

#define INLINED static inline __attribute__((always_inline))
#define OUT_OF_LINE __attribute__((noinline))

/// Long enough for several ticks of the coarsest clock.
#define FOR_A_WHILE(statement)                                                                     \
    for (clock_t end = clock() + CLOCKS_PER_SEC / 30; clock() < end;)                              \
    statement

INLINED void spin(long turns) {
    __asm__ volatile("1: dec %0; jnz 1b" : "+r"(turns)); // line: spin
}

/// Each file that takes its address has a copy.
static inline void from_header(long turns) {
    spin(turns);
}
