/* Shared by the test programs. Include it first, in place of burn.h. */
#ifndef SCENARIOS_H
#define SCENARIOS_H

/* Keeps a helper's calls out of the counts of an instrumented program. */
#define UNTRACED __attribute__((no_instrument_function))
UNTRACED static inline double thread_cpu(void);
UNTRACED static inline void burn_until(double deadline);
UNTRACED static inline void burn(double seconds);

#include "burn.h"

#include <pthread.h>
#include <string.h>
#include <sys/wait.h>

/* In `main`: runs the function if the first argument names it. */
#define SCENARIO(name)                                                                             \
    if (argc > 1 && strcmp(argv[1], #name) == 0)                                                   \
    return name(), 0

/* Defines a function that uses the given CPU time. */
#define BURNER(name, seconds)                                                                      \
    NAMED void name(void) {                                                                        \
        burn(seconds);                                                                             \
    }

/* Defines a function that does nothing, and is still called. */
#define EMPTY(name)                                                                                \
    NAMED void name(void) {                                                                        \
        KEEP_FRAME();                                                                              \
    }

UNTRACED static inline void run_threads(int count, void *(*start)(void *)) {
    pthread_t threads[16];
    for (int i = 0; i < count; i++)
        CHECK(pthread_create(&threads[i], NULL, start, NULL) == 0);
    for (int i = 0; i < count; i++)
        CHECK(pthread_join(threads[i], NULL) == 0);
}

UNTRACED static inline void run_child(void (*work)(void)) {
    int status = 0;
    const pid_t child = fork();
    if (child == 0) {
        work();
        _exit(0);
    }
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

UNTRACED static inline long long monotonic_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

#endif
