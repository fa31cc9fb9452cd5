/* A thread makes its first allocation, I/O call and waits with 1 KiB of stack left. */
#include "burn.h"
#include <alloca.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <semaphore.h>

NAMED void cramped_calls(void) {
    static const struct timespec past;
    static sem_t empty;
    void *block = malloc(100);
    ESCAPE(block);
    free(block);
    CHECK(write(open("/dev/null", O_WRONLY), "x", 1) == 1);
    CHECK(sem_timedwait(&empty, &past) == -1 && usleep(1000) == 0);
}

static void *fill_stack(void *unused) {
    pthread_attr_t attributes;
    void *lowest;
    size_t size;
    CHECK(pthread_getattr_np(pthread_self(), &attributes) == 0);
    CHECK(pthread_attr_getstack(&attributes, &lowest, &size) == 0);
    ESCAPE(alloca((size_t)((char *)alloca(1) - (char *)lowest) - 1024));
    cramped_calls();
    return unused;
}

int main(void) {
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN);
    CHECK(pthread_create(&thread, &attributes, fill_stack, NULL) == 0);
    return pthread_join(thread, NULL);
}
