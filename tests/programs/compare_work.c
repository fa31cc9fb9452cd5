/* usage: compare_work BLOCKS NAP_US. Allocates BLOCKS blocks in `build`, and runs 40 regions of
 * which every fourth sleeps for NAP_US more. */
#include <prof/collector.h>
#include <stdlib.h>
#include <unistd.h>

#ifndef BUILD
#define BUILD build
#endif

__attribute__((noipa)) void *make_block(void) {
    void *volatile block = malloc(64);
    return block;
}

__attribute__((noipa)) void BUILD(int blocks) {
    for (int i = 0; i < blocks; i++) {
        void *volatile block = malloc(32);
        free(block);
    }
}

__attribute__((noipa)) void nap(int microseconds) {
    usleep(1000 + microseconds);
    __asm__ volatile("");
}

int main(int argc, char **argv) {
    if (argc != 3)
        return 2;
    BUILD(atoi(argv[1]));
    for (int i = 0; i < 500; i++)
        free(make_block());
    for (int frame = 0; frame < 40; frame++) {
        prof_region_begin("frame");
        nap(frame % 4 == 0 ? atoi(argv[2]) : 0);
        prof_region_end();
    }
    return 0;
}
