/* Preloaded, the least that any in-process sampler must do: map a file, and start a CPU timer and a
 * 1 kHz perf event whose handler is empty. With -DINTERRUPT_ONLY, just the perf event. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static void do_nothing(int signal) {
    (void)signal;
}

__attribute__((constructor)) static void start(void) {
    /* One that is ignored by default, so that it may cross an exec. */
    sigaction(SIGURG, &(struct sigaction){.sa_handler = do_nothing, .sa_flags = SA_RESTART}, NULL);
    struct perf_event_attr event = {.size = sizeof event,
                                    .type = PERF_TYPE_SOFTWARE,
                                    .config = PERF_COUNT_SW_TASK_CLOCK,
                                    .sample_period = 1000000,
                                    .exclude_kernel = 1};
    const int fd = (int)syscall(SYS_perf_event_open, &event, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    fcntl(fd, F_SETOWN, getpid());
    fcntl(fd, F_SETSIG, SIGURG);
    fcntl(fd, F_SETFL, O_ASYNC);
#ifndef INTERRUPT_ONLY
    timer_t timer;
    timer_create(CLOCK_THREAD_CPUTIME_ID,
                 &(struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGURG}, &timer);
    timer_settime(timer, 0, &(struct itimerspec){{0, 1000000}, {0, 1000000}}, NULL);
    const int file = open("floor.data", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (posix_fallocate(file, 0, 4096) == 0)
        *(char *)mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0) = 1;
    close(file);
#endif
}
