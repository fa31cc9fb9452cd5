/* Preloaded behind the collector, times its real handler in a real run. Prints the median and the
 * mean ns of the perf event's samples. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <x86intrin.h>

enum { MAX_SAMPLES = 1 << 16 };

static void (*handler)(int, siginfo_t *, void *);
static unsigned long long cycles[MAX_SAMPLES], first_cycle;
static size_t count;
static double first_ns;

static double now_ns(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static void timed_handler(int signal, siginfo_t *info, void *context) {
    unsigned cpu;
    const unsigned long long start = __rdtscp(&cpu);
    handler(signal, info, context);
    const unsigned long long end = __rdtscp(&cpu);
    if (info->si_code == POLL_IN && count < MAX_SAMPLES)
        cycles[count++] = end - start;
}

int __sigaction(int signal, const struct sigaction *action, struct sigaction *old) {
    struct sigaction timed = *action;
    if (signal == SIGSTKFLT) {
        handler = action->sa_sigaction;
        timed.sa_sigaction = timed_handler;
        first_cycle = __rdtsc();
        first_ns = now_ns();
    }
    return ((__typeof__(sigaction) *)dlsym(RTLD_NEXT, "__sigaction"))(signal, &timed, old);
}

static int compare_cycles(const void *left, const void *right) {
    const unsigned long long a = *(const unsigned long long *)left;
    const unsigned long long b = *(const unsigned long long *)right;
    return (a > b) - (a < b);
}

__attribute__((destructor)) static void report(void) {
    const size_t samples = count;
    if (samples == 0)
        return;
    const double ns_per_cycle = (now_ns() - first_ns) / (double)(__rdtsc() - first_cycle);
    double sum = 0;
    for (size_t i = 0; i < samples; i++)
        sum += (double)cycles[i];
    qsort(cycles, samples, sizeof *cycles, compare_cycles);
    printf("handler_median_ns %.0f handler_mean_ns %.0f\n",
           (double)cycles[samples / 2] * ns_per_cycle, sum / (double)samples * ns_per_cycle);
}
