/* Functions that print how long they took. */
#include "../scenarios.h"

#include <prof/collector.h>
#include <setjmp.h>
#include <signal.h>

enum { MS = 1000000 };

/* Lets time pass in the calling function, and prints how much did, for the test to compare. */
#define SPEND(ns)                                                                                  \
    do {                                                                                           \
        const long long start = monotonic_ns();                                                    \
        long long spent;                                                                           \
        while ((spent = monotonic_ns() - start) < (ns))                                            \
            continue;                                                                              \
        dprintf(STDOUT_FILENO, "%s %lld\n", __func__, spent);                                      \
    } while (0)

EMPTY(nothing)

NAMED void child(long ns) {
    SPEND(ns);
}

NAMED void parent(void) {
    child(10 * MS);
    SPEND(20 * MS);
    child(40 * MS);
}

static jmp_buf landing;

NAMED void jumper(void) {
    SPEND(20 * MS);
    longjmp(landing, 1);
}

NAMED void nesting(void) {
    parent();
    if (setjmp(landing) == 0)
        jumper();
    SPEND(20 * MS);
}

NAMED void empty_calls(void) {
    const double start_cpu = thread_cpu();
    for (int i = 0; i < 1000000; i++)
        nothing();
    printf("running %.0f\n", (thread_cpu() - start_cpu) * 1e9);
}

UNTRACED static void *pause_for_a_while(void *unused) {
    usleep(30000);
    prof_pause();
    usleep(150000);
    prof_resume();
    usleep(30000);
    return unused;
}

NAMED void sleeps_through_pause(void) {
    run_threads(1, pause_for_a_while);
}

NAMED void sleeps(void) {
    usleep(400000);
}

NAMED void exits(void) {
    SPEND(30 * MS);
    exit(0);
}

NAMED void is_killed(void) {
    child(10 * MS);
    burn(0.1);
    raise(SIGKILL);
}

static long long whole_start;

UNTRACED static void print_whole_time(void) {
    printf("whole %lld\n", monotonic_ns() - whole_start);
}

UNTRACED int main(int argc, char **argv) {
    atexit(print_whole_time);
    whole_start = monotonic_ns();
    SCENARIO(nesting);
    SCENARIO(empty_calls);
    SCENARIO(sleeps_through_pause);
    SCENARIO(sleeps);
    SCENARIO(exits);
    SCENARIO(is_killed);
    return 2;
}
