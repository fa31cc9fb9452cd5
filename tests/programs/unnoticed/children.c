/* Children that are made or taken at awkward moments. */
#include "../scenarios.h"
#include "filters.h"

#include <fcntl.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/time.h>

enum { FORKS = 60 };
static volatile sig_atomic_t is_child, forks;
static int sink;

UNTRACED static void set_alarm(void) {
    CHECK(setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 300}}, NULL) == 0);
}

/* The child, or a daemon that it starts, returns to whatever the signal interrupted. */
UNTRACED static void fork_and_return(int signo) {
    (void)signo;
    const pid_t child = forks % 2 == 0 ? fork() : (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
    int status = 0;
    is_child = child == 0;
    if (is_child) {
        const pid_t daemon = forks % 3 == 0 ? fork() : 0;
        if (daemon != 0)
            _exit(waitpid(daemon, &status, 0) != daemon || status != 0);
        return;
    }
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    if (++forks < FORKS)
        set_alarm();
}

NAMED void allocate_below(unsigned path, int depth) {
    if (depth == 0) {
        void *block = malloc(8);
        ESCAPE(block);
        free(realloc(block, 4000));
        CHECK(write(sink, "", 1) == 1);
    } else if (path % 2 == 0) {
        allocate_below(path / 2, depth - 1);
        KEEP_FRAME();
    } else {
        allocate_below(path / 2, depth - 1);
        ESCAPE(&path);
    }
}

/* Prints how many rounds the parent made. */
static void fork_in_handler(void) {
    CHECK(sigaction(SIGALRM, &(struct sigaction){.sa_handler = fork_and_return}, NULL) == 0);
    sink = open("/dev/null", O_WRONLY);
    set_alarm();
    unsigned rounds = 0;
    for (int more = 10; more > 0; more -= is_child || forks == FORKS)
        allocate_below(rounds++, 100);
    if (is_child)
        _exit(0);
    printf("%u\n", rounds);
}

enum { STORM_FORKS = 400 };
static __thread timer_t outer_timer, inner_timer;
static __thread volatile sig_atomic_t storm_forks;
static int blocks_for_each_child;

/* Each has a stack of its own. */
NAMED void keep_blocks(int count) {
    void *block = malloc(1000);
    ESCAPE(block);
    if (count > 1)
        keep_blocks(count - 1);
    KEEP_FRAME();
}

UNTRACED static void set_timer(timer_t timer, long ns) {
    CHECK(timer_settime(timer, 0, &(struct itimerspec){.it_value = {0, ns}}, NULL) == 0);
}

/* Unlike `fork`, it takes none of malloc's locks, which the interrupted code may hold. */
UNTRACED static pid_t fork_and_wait(void) {
    const pid_t child = (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
    int status = 0;
    CHECK(child == 0 || (waitpid(child, &status, 0) == child && status == 0));
    return child;
}

UNTRACED static void inner_fork(int signo) {
    (void)signo;
    if (fork_and_wait() == 0)
        _exit(0);
}

/* Now and then, another handler forks in the middle of this one's fork. */
UNTRACED static void outer_fork(int signo) {
    (void)signo;
    if (storm_forks % 2 == 0 && blocks_for_each_child == 0)
        set_timer(inner_timer, 2000 + storm_forks % 40 * 1000L);
    is_child = fork_and_wait() == 0;
    if (is_child && blocks_for_each_child != 0)
        keep_blocks(blocks_for_each_child);
    if (!is_child && ++storm_forks < STORM_FORKS)
        set_timer(outer_timer, 100000);
}

UNTRACED static timer_t timer_for_this_thread(int signo, void (*handler)(int)) {
    const struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART | SA_ONSTACK};
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = signo};
    event._sigev_un._tid = gettid();
    timer_t timer;
    CHECK(sigaction(signo, &action, NULL) == 0 &&
          timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    return timer;
}

/* It writes if there is a sink. Else it allocates from the thread's cache, which has no lock. */
NAMED void short_round(void) {
    if (sink != 0) {
        CHECK(write(sink, "", 1) == 1);
        return;
    }
    void *block = malloc(24);
    ESCAPE(block);
    free(realloc(block, 20));
    KEEP_FRAME();
}

/* Prints how many rounds it made. */
static void *make_storm(void *unused) {
    outer_timer = timer_for_this_thread(SIGUSR1, outer_fork);
    inner_timer = timer_for_this_thread(SIGUSR2, inner_fork);
    short_round();
    set_timer(outer_timer, 100000);
    unsigned rounds = 1;
    for (; !is_child && storm_forks < STORM_FORKS; rounds++)
        short_round();
    if (is_child)
        _exit(0);
    printf("%u\n", rounds);
    return unused;
}

static void storm_in_allocations(void) {
    run_threads(2, make_storm);
}

static void storm_in_writes(void) {
    sink = open("/dev/null", O_WRONLY);
    run_threads(2, make_storm);
}

/* With one thread, malloc takes no lock. */
static void storm_of_children_that_allocate(void) {
    blocks_for_each_child = 6;
    make_storm(NULL);
}

/* The handler's frame then lies above the one that it interrupts. */
static void make_storm_on_array(int flags) {
    char room[1 << 16];
    CHECK(sigaltstack(&(stack_t){room, flags, sizeof room}, NULL) == 0);
    make_storm(NULL);
    CHECK(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL) == 0);
}

static void storm_on_a_local_stack(void) {
    make_storm_on_array(0);
}

static void storm_on_a_disarming_stack(void) {
    make_storm_on_array((int)(1U << 31)); /* SS_AUTODISARM */
}

static void storm_in_confined_frees(void) {
    static void *blocks[500000];
    const size_t count = sizeof blocks / sizeof *blocks;
    for (size_t i = 0; i < count; i++)
        blocks[i] = malloc(24);
    outer_timer = timer_for_this_thread(SIGUSR1, outer_fork);
    inner_timer = timer_for_this_thread(SIGUSR2, inner_fork);
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    NOT(KILL, SYS_mremap);
    set_timer(outer_timer, 100000);
    for (size_t i = 0; i < count && !is_child; i++)
        free(blocks[i]);
    _exit(0);
}

static void burn_and_die(void) {
    burn(0.1);
    raise(SIGKILL);
}

/* `program`, if any, is another build of this one. */
static void *take_a_killed_child(void *program) {
    const pid_t child = fork();
    if (child == 0 && program != NULL)
        execl(program, program, "burn_and_die", NULL);
    if (child == 0)
        burn_and_die();
    siginfo_t info;
    CHECK(waitid(P_PID, (id_t)child, &info, WEXITED) == 0 && info.si_pid == child &&
          info.si_code == CLD_KILLED && info.si_status == SIGKILL);
    CHECK(waitid(P_PID, (id_t)child, &info, WEXITED | WNOHANG) == -1);
    return NULL;
}

static void wait_in_threads(void) {
    run_threads(4, take_a_killed_child);
}

static pid_t idle_child;
static sigjmp_buf before_wait;
static volatile sig_atomic_t taken_by_handler;

static void *wait_for_idle_child(void *unused) {
    siginfo_t info;
    waitid(P_PID, (id_t)idle_child, &info, WEXITED);
    return unused;
}

static void leave_wait(int signo) {
    siglongjmp(before_wait, signo);
}

static void take_any_child(int signo) {
    (void)signo;
    const int saved_errno = errno;
    taken_by_handler += waitpid(-1, NULL, WNOHANG) > 0;
    errno = saved_errno;
}

/* Only its wait can tell the time of a static child. Others are open or were left. */
static void wait_beside_others(void) {
    if ((idle_child = fork()) == 0)
        _exit(pause());
    signal(SIGALRM, leave_wait);
    if (sigsetjmp(before_wait, 1) == 0) {
        ualarm(20000, 0);
        wait_for_idle_child(NULL);
    }
    siginfo_t info;
    CHECK(sigaction(SIGALRM, &(struct sigaction){.sa_handler = take_any_child}, NULL) == 0);
    ualarm(20000, 20000);
    CHECK(waitid(P_PID, (id_t)idle_child, &info, WEXITED) == -1 && errno == EINTR);
    ualarm(0, 0);
    int cancel_type = 0;
    CHECK(pthread_setcanceltype(PTHREAD_CANCEL_DEFERRED, &cancel_type) == 0 &&
          cancel_type == PTHREAD_CANCEL_DEFERRED);

    pthread_t cancelled, waiting;
    void *result = NULL;
    CHECK(pthread_create(&cancelled, NULL, wait_for_idle_child, NULL) == 0);
    CHECK(pthread_create(&waiting, NULL, wait_for_idle_child, NULL) == 0);
    usleep(20000);
    CHECK(pthread_cancel(cancelled) == 0 && pthread_join(cancelled, &result) == 0 &&
          result == PTHREAD_CANCELED);
    take_a_killed_child(getenv("STATIC_BUILD"));
    CHECK(kill(idle_child, SIGKILL) == 0 && pthread_join(waiting, NULL) == 0);

    /* The call has taken the child by the time that the handler runs. */
    signal(SIGCHLD, take_any_child);
    take_a_killed_child(getenv("STATIC_BUILD"));
    CHECK(taken_by_handler == 0);
}

static pthread_t main_thread;

static void cancel_main_thread(union sigval unused) {
    (void)unused;
    void *result = NULL;
    CHECK(pthread_cancel(main_thread) == 0 && pthread_join(main_thread, &result) == 0);
    kill(idle_child, SIGKILL);
    _exit(result != PTHREAD_CANCELED);
}

static void wait_until_cancelled_by_libcs_thread(void) {
    if ((idle_child = fork()) == 0)
        _exit(sleep(20));
    main_thread = pthread_self();
    struct sigevent event = {.sigev_notify = SIGEV_THREAD,
                             .sigev_notify_function = cancel_main_thread};
    timer_t timer;
    CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    set_timer(timer, 100000000);
    wait_for_idle_child(NULL);
    _exit(1);
}

int main(int argc, char **argv) {
    SCENARIO(fork_in_handler);
    SCENARIO(storm_in_allocations);
    SCENARIO(storm_in_writes);
    SCENARIO(storm_of_children_that_allocate);
    SCENARIO(storm_on_a_local_stack);
    SCENARIO(storm_on_a_disarming_stack);
    SCENARIO(storm_in_confined_frees);
    SCENARIO(burn_and_die);
    SCENARIO(wait_in_threads);
    SCENARIO(wait_beside_others);
    SCENARIO(wait_until_cancelled_by_libcs_thread);
    return 2;
}
