/* ROUNDS times, starts AT_ONCE threads that are all alive together. Meanwhile open() must always
 * give the lowest descriptor. Prints the peak resident size in KB. */
#include "burn.h"
#include <fcntl.h>
#include <pthread.h>
#include <sys/resource.h>

static pthread_barrier_t all_started;

static void *thread_main(void *unused) {
    pthread_barrier_wait(&all_started);
    return unused;
}

int main(int argc, char **argv) {
    CHECK(argc == 3);
    const int rounds = atoi(argv[1]), at_once = atoi(argv[2]);
    pthread_t threads[at_once];
    CHECK(close_range(3, ~0U, 0) == 0);
    CHECK(pthread_barrier_init(&all_started, NULL, (unsigned)at_once + 1) == 0);
    for (int round = 0; round < rounds; round++) {
        for (int i = 0; i < at_once; i++) {
            CHECK(pthread_create(&threads[i], NULL, thread_main, NULL) == 0);
            for (int tries = 0; tries < 10; tries++)
                CHECK(open("/", O_PATH) == 3 && close(3) == 0);
        }
        pthread_barrier_wait(&all_started);
        for (int i = 0; i < at_once; i++)
            CHECK(pthread_join(threads[i], NULL) == 0);
    }
    struct rusage usage;
    CHECK(getrusage(RUSAGE_SELF, &usage) == 0);
    printf("%ld\n", usage.ru_maxrss);
    return 0;
}
