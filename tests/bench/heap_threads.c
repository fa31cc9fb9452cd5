/* The work of workloads/allocations.c, divided among threads: 4 million malloc/free pairs in all.
 * Usage: heap_threads THREADS [PAIRS] */
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>

enum { LIVE = 4096, MAX_THREADS = 64 };
static long pairs_each;

__attribute__((noinline)) static void replace_at_depth(int depth, void **slot, size_t size) {
    if (depth > 0) {
        replace_at_depth(depth - 1, slot, size);
    } else {
        free(*slot);
        *slot = malloc(size);
    }
    __asm__ volatile("" ::: "memory");
}

static void *churn(void *seed) {
    void *live[LIVE] = {0};
    uint64_t state = (uintptr_t)seed;
    for (long i = 0; i < pairs_each; i++) {
        state = state * 6364136223846793005u + 1442695040888963407u;
        replace_at_depth(9 + (int)(i / 1000 % 16), &live[(state >> 32) % LIVE],
                         16 + (state >> 44) % 512);
    }
    return NULL;
}

int main(int argc, char **argv) {
    const long count = argc > 1 ? atol(argv[1]) : 0;
    pthread_t threads[MAX_THREADS];
    if (count < 1 || count > MAX_THREADS)
        return 2;
    pairs_each = (argc > 2 ? atol(argv[2]) : 4000000) / count;
    for (long i = 0; i < count; i++)
        if (pthread_create(&threads[i], NULL, churn, (void *)i) != 0)
            return 1;
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
