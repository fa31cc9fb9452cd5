/* Keeps THREADS threads busy on ever new stacks for SECONDS. Prints the resident KB a tenth of the
 * way in, and at the end. */
#include "burn.h"
#include <pthread.h>

NAMED void wander(unsigned path) {
    if (path <= 1) {
        burn(0.0002);
    } else if (path % 2) {
        wander(path / 2);
        __asm__ volatile("nop");
    } else {
        wander(path / 2);
        KEEP_FRAME();
    }
}

static void *work(void *unused) {
    for (unsigned step = 0;; step++)
        wander(1024 + step * 7919 % 1024);
    return unused;
}

static long resident_kb(void) {
    long kb = 0;
    char line[128];
    FILE *rollup = fopen("/proc/self/smaps_rollup", "r");
    while (fgets(line, sizeof line, rollup) && sscanf(line, "Rss: %ld", &kb) != 1)
        continue;
    fclose(rollup);
    return kb;
}

int main(int argc, char **argv) {
    CHECK(argc == 3);
    const unsigned seconds = (unsigned)atoi(argv[2]);
    pthread_t thread;
    for (int i = atoi(argv[1]); i > 0; i--)
        CHECK(pthread_create(&thread, NULL, work, NULL) == 0);
    sleep(seconds / 10 + 1);
    const long early = resident_kb();
    sleep(seconds - seconds / 10 - 1);
    printf("early_kb %ld late_kb %ld\n", early, resident_kb());
    return 0;
}
