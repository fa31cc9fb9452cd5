/* in_step MICROSECONDS [SECONDS]: wakes at that period, and works a quarter of it in each of two
   functions. */
#include <stdlib.h>
#include <time.h>

static long now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000L + time.tv_nsec;
}

/* A long gap is another task's turn, and does not count. */
static inline __attribute__((always_inline)) void work(long ns) {
    for (long last = now(), next = 0; ns > 0; last = next) {
        next = now();
        ns -= next - last < 100000 ? next - last : 0;
    }
}

__attribute__((noipa)) static void read_inputs(long ns) {
    work(ns);
}

__attribute__((noipa)) static void control(long ns) {
    work(ns);
}

int main(int count, char **arguments) {
    const long period = count > 1 ? atol(arguments[1]) * 1000 : 4000000;
    const long seconds = count > 2 ? atol(arguments[2]) : 1;
    for (long next = now(), end = next + seconds * 1000000000; next < end; next += period) {
        const struct timespec wake = {next / 1000000000, next % 1000000000};
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &wake, NULL);
        read_inputs(period / 4);
        control(period / 4);
    }
    return 0;
}
