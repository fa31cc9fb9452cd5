// A little of everything that `prof display` shows, with shares that the tests know.
#define _GNU_SOURCE
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static volatile unsigned long sink;

static inline __attribute__((always_inline)) void spin(long milliseconds) {
    struct timespec start, now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
    do {
        for (int step = 0; step < 100000; step++)
            sink += step;
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    } while ((now.tv_sec - start.tv_sec) * 1000 + (now.tv_nsec - start.tv_nsec) / 1000000 <
             milliseconds);
}

__attribute__((noinline)) void heavy(void) {
    spin(240); // the hot line
}

__attribute__((noinline)) void *in_thread(void *name) {
    pthread_setname_np(pthread_self(), name);
    spin(80);
    return NULL;
}

__attribute__((noinline)) void in_child(void) {
    spin(80);
}

int main(int argc, char **argv) {
    heavy();
    pthread_t thread;
    pthread_create(&thread, NULL, in_thread, argc > 1 ? argv[1] : "helper");
    pthread_join(thread, NULL);
    if (fork() == 0) {
        in_child();
        exit(3);
    }
    wait(NULL);
    return 0;
}
