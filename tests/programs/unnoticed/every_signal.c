/* Uses every signal in every way, while being sampled: none may be lost, added or misreported. */
#include "burn.h"
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>

static volatile int received[NSIG];
static sigjmp_buf escape;
static sigset_t all, none;

#define FOR_EACH_SIGNAL(n)                                                                         \
    for (int n = 1; n < NSIG; n++)                                                                 \
        if (n != SIGKILL && n != SIGSTOP && n != 32 && n != 33)

static void count(int n) {
    received[n]++;
}

static void jump_out(int n) {
    sigprocmask(SIG_SETMASK, &all, NULL);
    siglongjmp(escape, n);
}

static int is_blocked(int n) {
    sigset_t mask;
    CHECK(pthread_sigmask(SIG_BLOCK, NULL, &mask) == 0);
    return sigismember(&mask, n);
}

static sigset_t only(int n) {
    sigset_t set = none;
    sigaddset(&set, n);
    return set;
}

static void handle_each(int n) {
    struct sigaction action = {.sa_handler = count, .sa_mask = all}, old;
    action.sa_flags = n % 2 ? 0 : SA_ONSTACK;
    CHECK(sigaction(n, &action, &old) == 0 && old.sa_handler == SIG_DFL);
    CHECK(sigaction(n, NULL, &old) == 0 && old.sa_handler == count);
    CHECK(sigismember(&old.sa_mask, SIGSTKFLT));
    burn(0.001);
    CHECK(raise(n) == 0 && kill(getpid(), n) == 0 && received[n] == 2);
    CHECK(signal(n, SIG_IGN) == count && raise(n) == 0 && signal(n, count) == SIG_IGN);
}

static void block_each(int n) {
    const sigset_t set = only(n);
    sigset_t pending;
    int taken;
    CHECK(sigprocmask(SIG_BLOCK, &set, NULL) == 0);
    FOR_EACH_SIGNAL(other) {
        CHECK(is_blocked(other) == (other == n));
    }
    burn(0.001);
    CHECK(sigpending(&pending) == 0 && !sigismember(&pending, n));
    CHECK(raise(n) == 0 && sigpending(&pending) == 0 && sigismember(&pending, n));
    CHECK(sigwait(&set, &taken) == 0 && taken == n);

    struct signalfd_siginfo info;
    const int fd = signalfd(-1, &set, SFD_NONBLOCK);
    CHECK(kill(getpid(), n) == 0 && read(fd, &info, sizeof info) == sizeof info);
    burn(0.002);
    CHECK(read(fd, &info, sizeof info) == -1 && close(fd) == 0);

    CHECK(raise(n) == 0 && received[n] == 2 && sigsuspend(&none) == -1 && received[n] == 3);
    CHECK(raise(n) == 0 && sigprocmask(SIG_UNBLOCK, &set, NULL) == 0 && received[n] == 4);
}

static void jump_from_each(int n) {
    signal(n, jump_out);
    if (sigsetjmp(escape, 1) == 0)
        raise(n);
    FOR_EACH_SIGNAL(other) {
        CHECK(!is_blocked(other));
    }
    signal(n, SIG_DFL);
}

static void die_of_sampling_signal(void) {
    int status;
    const pid_t child = fork();
    if (child == 0)
        _exit(raise(SIGSTKFLT));
    CHECK(waitpid(child, &status, 0) == child && WTERMSIG(status) == SIGSTKFLT);
}

NAMED void after_raw_calls(void) {
    const unsigned long default_action[4] = {0}, everything = ~0UL;
    for (int n = 1; n < 32; n++)
        syscall(SYS_rt_sigaction, n, default_action, NULL, 8);
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &everything, NULL, 8);
    burn(0.3);
    CHECK(is_blocked(SIGSTKFLT));
}

int main(void) {
    sigfillset(&all);
    sigemptyset(&none);
    FOR_EACH_SIGNAL(n) {
        signal(n, SIG_DFL);
        handle_each(n);
        block_each(n);
        jump_from_each(n);
    }
    die_of_sampling_signal();
    after_raw_calls();
    print_ok();
    return 0;
}
