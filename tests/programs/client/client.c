/* Allocates BLOCKS blocks in a region that is named by its one argument. */
#include <prof/collector.h>
#include <stdlib.h>

static void *volatile block;

__attribute__((noinline)) void fill_cache(void) {
    for (int i = 0; i < BLOCKS; i++) {
        block = malloc(64);
        free(block);
    }
}

int main(int argc, char **argv) {
    if (argc != 2)
        return 1;
    prof_region_begin(argv[1]);
    fill_cache();
    prof_region_end();
    return 0;
}
