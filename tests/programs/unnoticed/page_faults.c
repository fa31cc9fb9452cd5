/* Takes exactly 30,000 page faults in one function and 10,000 in another. */
#include "burn.h"
#include <sys/mman.h>

INLINE void touch_pages(size_t count) {
    const size_t bytes = count * 4096;
    char *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(pages != MAP_FAILED);
    madvise(pages, bytes, MADV_NOHUGEPAGE);
    for (size_t offset = 0; offset < bytes; offset += 4096)
        ((volatile char *)pages)[offset] = 1;
    CHECK(munmap(pages, bytes) == 0);
}

NAMED void many_faults(void) {
    touch_pages(30000);
}

NAMED void few_faults(void) {
    touch_pages(10000);
}

int main(void) {
    many_faults();
    few_faults();
    print_ok();
    return 0;
}
