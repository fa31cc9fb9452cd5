/* Calls whose pointers only the kernel reads or writes fail with EFAULT, and masks given to a wait
 * are obeyed. */
#include "burn.h"
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#define FAILS(call, error) CHECK((call) == -1 && errno == (error))

static void pass_bad_pointers(void *unreadable, void *unwritable) {
    char *arguments[] = {"true", NULL};
    int signo;
    FAILS(syscall(SYS_rt_sigprocmask, SIG_BLOCK, unreadable, NULL, 8), EFAULT);
    FAILS(syscall(SYS_rt_sigprocmask, SIG_BLOCK, NULL, unwritable, 8), EFAULT);
    FAILS(sigprocmask(SIG_BLOCK, NULL, unwritable), EFAULT);
    FAILS(syscall(SYS_rt_sigaction, SIGSTKFLT, unreadable, NULL, 8), EFAULT);
    FAILS(syscall(SYS_rt_sigaction, SIGSTKFLT, NULL, unwritable, 8), EFAULT);
    FAILS(syscall(SYS_rt_sigaction, SIGSTKFLT, NULL, NULL, 4), EINVAL);
    FAILS(sigaltstack(unreadable, NULL), EFAULT);
    FAILS(sigaltstack(NULL, unwritable), EFAULT);
    FAILS(sigsuspend(unreadable), EFAULT);
    FAILS(ppoll(NULL, 0, NULL, unreadable), EFAULT);
    CHECK(sigwait(unreadable, &signo) == EFAULT);
    /* Containers refuse this call. */
    CHECK(syscall(SYS_clone3, unreadable, 64) == -1 && (errno == EFAULT || errno == ENOSYS));
    FAILS(execve(unreadable, arguments, environ), EFAULT);
    FAILS(execve("/bin/true", unreadable, environ), EFAULT);
    FAILS(execve("/bin/true", arguments, unreadable), EFAULT);
    FAILS(syscall(SYS_execveat, 0, unreadable, arguments, environ, 0), EFAULT);
}

/* The kernel changes the mask before it finds that it cannot return the old one. */
static void block_with_bad_result(int signo, void *unwritable) {
    sigset_t mask;
    sigemptyset(&mask);
    sigaddset(&mask, signo);
    FAILS(sigprocmask(SIG_BLOCK, &mask, unwritable), EFAULT);
    CHECK(sigprocmask(SIG_BLOCK, NULL, &mask) == 0 && sigismember(&mask, signo));
}

static volatile sig_atomic_t handled;

static void work_in_handler(int signo) {
    burn(0.1);
    handled = signo;
}

static void wait_under_a_full_mask(void) {
    sigset_t mask;
    signal(SIGUSR1, work_in_handler);
    raise(SIGUSR1);
    sigfillset(&mask);
    CHECK(ppoll(NULL, 0, &(struct timespec){0, 1000}, &mask) == 0 && handled == 0);
    sigdelset(&mask, SIGUSR1);
    FAILS(ppoll(NULL, 0, NULL, &mask), EINTR);
    CHECK(handled == SIGUSR1);
}

NAMED void work_afterwards(void) {
    burn(0.1);
}

int main(void) {
    void *unreadable = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    void *unwritable = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    pass_bad_pointers(unreadable, unwritable);
    block_with_bad_result(SIGUSR1, unwritable);
    block_with_bad_result(SIGSTKFLT, unwritable);
    wait_under_a_full_mask();
    work_afterwards();
    print_ok();
    return 0;
}
