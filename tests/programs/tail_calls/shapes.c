// Each way in which a function can leave the stack by a jump. Tests find lines by their labels.
#include "burn.h"

#include <pthread.h>
#include <string.h>

void through_library(long milliseconds);

static volatile long sink;
static char source[1 << 16], copy[1 << 16];
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

NAMED void work(long milliseconds) {
    burn((double)milliseconds / 1000);
    KEEP_FRAME();
}

NAMED void save_image(long milliseconds) {
    work(3 * milliseconds); // line: image
}
NAMED void save_log(long milliseconds) {
    work(milliseconds + 1);
}

INLINE void inlined_link(long milliseconds) {
    sink = 1;
    work(milliseconds);
}
NAMED void last_link(long milliseconds) {
    inlined_link(milliseconds + 1);
}
NAMED void first_link(long milliseconds) {
    last_link(milliseconds + 1);
}

NAMED void left(long milliseconds) {
    last_link(milliseconds + 2);
}
NAMED void right(long milliseconds) {
    last_link(milliseconds + 3);
}
NAMED void either(long milliseconds) {
    if (sink)
        left(milliseconds);
    else
        right(milliseconds);
}

static void (*volatile pointer)(long) = work;
NAMED void never_taken(long milliseconds) {
    work(milliseconds + 4);
}
NAMED void by_pointer(long milliseconds) {
    if (sink == 99)
        never_taken(milliseconds);
    else
        pointer(milliseconds);
}

NAMED void copy_all(char *to, const char *from, size_t bytes) {
    memcpy(to, from, bytes);
}
NAMED void *allocate(size_t bytes) {
    return malloc(bytes + 1);
}
NAMED int nap(unsigned milliseconds) {
    return usleep(milliseconds * 1000);
}
NAMED ssize_t say(const char *text) {
    return write(STDOUT_FILENO, text, 3);
}
NAMED int take_lock(void) {
    return pthread_mutex_lock(&mutex);
}

NAMED void *contend(void *unused) {
    take_lock();
    pthread_mutex_unlock(&mutex);
    return unused;
}

NAMED void wait_for_things(void) {
    pthread_t thread;
    pthread_mutex_lock(&mutex);
    CHECK(pthread_create(&thread, NULL, contend, NULL) == 0);
    nap(60);
    pthread_mutex_unlock(&mutex);
    pthread_join(thread, NULL);
    void *block = allocate(999);
    ESCAPE(block);
    say("ok\n");
    KEEP_FRAME();
}

int main(int count, char **words) {
    const long milliseconds = atol(words[1]);
    if (count > 2) {
        void *(*volatile unknown)(size_t) = allocate;
        free(unknown(500));
        wait_for_things();
        return 0;
    }
    sink = 0; // Takes the page fault that would else hold inlined_link up before its jump.
    save_image(2 * milliseconds);
    save_log(2 * milliseconds);
    first_link(milliseconds);
    either(milliseconds);
    by_pointer(milliseconds);
    through_library(milliseconds);
    for (double end = thread_cpu() + (double)milliseconds / 1000; thread_cpu() < end;)
        for (int i = 0; i < 100; i++)
            copy_all(copy, source, sizeof copy - (size_t)count);
    return 0;
}
