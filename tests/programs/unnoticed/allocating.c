/* Allocates on two threads, for running on other allocators and under sanitizers. */
#include "burn.h"
#include <pthread.h>

NAMED void *allocating_work(void *unused) {
    for (const double end = thread_cpu() + 0.2; thread_cpu() < end;) {
        for (size_t size = 1; size < 5000; size += 13) {
            void *block = malloc(size);
            ESCAPE(block);
            free(block);
        }
    }
    return unused;
}

int main(void) {
    pthread_t thread;
    CHECK(getenv("PROF_RECORDING") == NULL && system("true") == 0);
    CHECK(pthread_create(&thread, NULL, allocating_work, NULL) == 0);
    allocating_work(NULL);
    CHECK(pthread_join(thread, NULL) == 0);
    print_ok();
    return 0;
}
