/* Confines itself in the way that the first argument names, and goes on working. */
#include "../scenarios.h"
#include "filters.h"
#include <signal.h>

BURNER(free_work, 0.2)

/* Without a system call or a clock. */
NAMED void confined_work(void) {
    for (volatile long step = 0; step < 40000000; step++)
        if (step % 100000 == 0) {
            void *volatile block = malloc(64);
            free(block);
        }
}

/* What only the collector would call here. */
#define PROFILING SYS_getrusage, SYS_gettid, SYS_mremap, SYS_sigaltstack, SYS_timer_create

static void *work_confined(void *unused) {
    confined_work();
    return unused;
}

static void killing(void) {
    ONLY(KILL, 0, SYS_write, SYS_exit_group);
    confined_work();
}

static void failing(void) {
    ONLY(SECCOMP_RET_ERRNO | EPERM, 0, SYS_write, SYS_exit_group);
    confined_work();
}

static void count_trap(int number) {
    static int traps;
    CHECK(number == SIGSYS && ++traps == 1);
}

static void trapping(void) {
    signal(SIGSYS, count_trap);
    NOT(SECCOMP_RET_TRAP, PROFILING, SYS_getpriority);
    run_threads(2, work_confined);
    syscall(SYS_getpriority, 0, 0);
}

static void strict(void) {
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) == 0);
    confined_work();
    print_ok();
    syscall(SYS_exit, 0);
}

static volatile int working;

static void *work_for_ever(void *unused) {
    confined_work();
    __sync_fetch_and_add(&working, 1);
    while (working >= 0)
        confined_work();
    return unused;
}

static void start_workers(void) {
    pthread_t thread;
    for (int i = 0; i < 3; i++)
        CHECK(pthread_create(&thread, NULL, work_for_ever, NULL) == 0);
    while (working < 3)
        sched_yield();
}

static void all_threads(void) {
    start_workers();
    ONLY(KILL, SECCOMP_FILTER_FLAG_TSYNC, SYS_write, SYS_exit_group);
    confined_work();
}

static void in_two_steps(void) {
    start_workers();
    NOT(KILL, SYS_rt_sigreturn);
    CHECK(FILTER(KILL, SECCOMP_RET_ALLOW, SECCOMP_FILTER_FLAG_TSYNC, SYS_mount) == 0);
    confined_work();
}

/* Its timers get the numbers that the clocks of its parent's threads have. */
static void confine_with_timers(void) {
    struct sigevent silent = {.sigev_notify = SIGEV_NONE};
    struct itimerspec left;
    timer_t timers[6];
    for (int i = 0; i < 6; i++)
        CHECK(timer_create(CLOCK_MONOTONIC, &silent, &timers[i]) == 0);
    CHECK(FILTER(KILL, SECCOMP_RET_ALLOW, SECCOMP_FILTER_FLAG_TSYNC, PROFILING) == 0);
    for (int i = 0; i < 6; i++)
        CHECK(timer_gettime(timers[i], &left) == 0);
}

static void fork_child(void) {
    start_workers();
    run_child(confine_with_timers);
}

static void *confine_and_work(void *unused) {
    NOT(KILL, PROFILING, SYS_rt_sigreturn);
    run_threads(1, work_confined);
    return work_confined(unused);
}

static void one_thread(void) {
    run_threads(1, confine_and_work);
    free_work();
}

static void descendants(void) {
    NOT(KILL, PROFILING);
    run_child(confined_work);
    CHECK(system("test -z \"$LD_PRELOAD\"") == 0);
}

static void vfork_child(void) {
    int status = -1;
    if (vfork() == 0) {
        NOT(KILL, PROFILING, SYS_getxattr, SYS_getpid);
        _exit(execl("/bin/true", "true", NULL));
    }
    CHECK(wait(&status) > 0 && status == 0);
    free_work();
}

static void no_clock(void) {
    CHECK(prctl(PR_SET_TSC, PR_TSC_SIGSEGV) == 0);
    confined_work();
}

static void dispatch(void) {
    static volatile char selector;
    CHECK(prctl(PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON, 0, 0, &selector) == 0);
    selector = SYSCALL_DISPATCH_FILTER_BLOCK;
    confined_work();
    selector = SYSCALL_DISPATCH_FILTER_ALLOW;
}

static void harmless(void) {
    NOT(KILL, SYS_ptrace, SYS_mount);
    NOT(SECCOMP_RET_ERRNO | EPERM, SYS_unshare);
    free_work();
}

static void refused(void) {
    CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, NULL) < 0 && errno == EFAULT);
    CHECK(FILTER(KILL, KILL, 1U << 30, SYS_read) < 0 && errno == EINVAL);
    free_work();
}

static void own_events_off(void) {
    CHECK(prctl(PR_TASK_PERF_EVENTS_DISABLE) == 0);
    free_work();
}

static void *work_freely(void *unused) {
    free_work();
    return unused;
}

static void no_perf_events(void) {
    NOT(SECCOMP_RET_ERRNO | EPERM, SYS_perf_event_open);
    run_threads(1, work_freely);
}

static int run_scenario(int argc, char **argv) {
    SCENARIO(killing);
    SCENARIO(failing);
    SCENARIO(trapping);
    SCENARIO(strict);
    SCENARIO(all_threads);
    SCENARIO(in_two_steps);
    SCENARIO(fork_child);
    SCENARIO(one_thread);
    SCENARIO(descendants);
    SCENARIO(vfork_child);
    SCENARIO(no_clock);
    SCENARIO(dispatch);
    SCENARIO(harmless);
    SCENARIO(refused);
    SCENARIO(own_events_off);
    SCENARIO(no_perf_events);
    return 1;
}

int main(int argc, char **argv) {
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    /* These two are a container's policy for the command that follows. */
    if (strcmp(argv[1], "without_fallocate") == 0)
        NOT(SECCOMP_RET_ERRNO | EOPNOTSUPP, SYS_fallocate);
    if (strcmp(argv[1], "without_ptrace") == 0)
        NOT(KILL, SYS_ptrace);
    if (argc > 2)
        return execv(argv[2], argv + 2);
    free_work();
    confined_work();
    CHECK(run_scenario(argc, argv) == 0);
    print_ok();
    return 0;
}
