/* What the experiments in this folder recorded, with --calls --heap --wall. It makes every kind of
 * record: two threads, a child, regions, a mark, a leak, a lock, a sleep and a write. */
#include "burn.h"
#include <prof/collector.h>
#include <pthread.h>
#include <sys/wait.h>

static pthread_mutex_t shared_lock = PTHREAD_MUTEX_INITIALIZER;

NAMED void *contend(void *unused) {
    pthread_mutex_lock(&shared_lock);
    pthread_mutex_unlock(&shared_lock);
    return unused;
}

NAMED void render(void) {
    void *leaked = malloc(100);
    ESCAPE(leaked);
    burn(0.01);
}

int main(void) {
    pthread_t thread;
    pthread_mutex_lock(&shared_lock);
    pthread_create(&thread, NULL, contend, NULL);
    usleep(20000);
    pthread_mutex_unlock(&shared_lock);
    pthread_join(thread, NULL);
    prof_mark("started");
    for (int frame = 0; frame < 5; frame++) {
        prof_region_begin("frame");
        prof_annotate(frame == 2 ? "third" : "other");
        render();
        prof_region_end();
    }
    if (fork() == 0)
        _exit(3);
    wait(NULL);
    print_ok();
    return 0;
}
