/* Children that are made or taken at awkward moments. */
#include "../scenarios.h"

#include <fcntl.h>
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

static void *take_a_killed_child(void *unused) {
    const pid_t child = fork();
    if (child == 0) {
        burn(0.1);
        raise(SIGKILL);
    }
    siginfo_t info;
    CHECK(waitid(P_PID, (id_t)child, &info, WEXITED) == 0 && info.si_pid == child &&
          info.si_code == CLD_KILLED && info.si_status == SIGKILL);
    CHECK(waitid(P_PID, (id_t)child, &info, WEXITED | WNOHANG) == -1);
    return unused;
}

static void wait_in_threads(void) {
    run_threads(4, take_a_killed_child);
}

int main(int argc, char **argv) {
    SCENARIO(fork_in_handler);
    SCENARIO(wait_in_threads);
    return 2;
}
