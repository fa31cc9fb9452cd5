/* For instrumented programs whose every call is known. */
#ifndef TRACED_H
#define TRACED_H

#include "../api/scenarios.h"

#define EMPTY(name)                                                                                \
    NAMED void name(void) {                                                                        \
        KEEP_FRAME();                                                                              \
    }

/* Lets time pass in the calling function, and prints how much did, for the test to compare. */
#define SPEND(ns)                                                                                  \
    do {                                                                                           \
        const long long start = monotonic_ns();                                                    \
        long long spent;                                                                           \
        while ((spent = monotonic_ns() - start) < (ns))                                            \
            continue;                                                                              \
        dprintf(STDOUT_FILENO, "%s %lld\n", __func__, spent);                                      \
    } while (0)

#endif
