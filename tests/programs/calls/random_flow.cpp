// Calls, throws and jumps at random among functions whose frames differ in size, and prints how
// often it took each path.
#include "../scenarios.h"

#include <alloca.h>
#include <csetjmp>

enum { functions = 4, max_depth = 5, paths = 6 * 6 * 6 * 6 * 6 };

static long counts[paths];
static jmp_buf *landing;

UNTRACED static unsigned pick(unsigned choices) {
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (state >> 33) % choices;
}

extern void (*const table[functions])(int, int);
NAMED void tiny(int, int);
NAMED void wide(int, int, int, int, int, int, int, int);

NAMED UNTRACED void untraced_step(int path, int depth) {
    table[pick(functions)](path, depth);
    KEEP_FRAME();
}

// A macro, so that each function has call sites of its own.
#define BODY(digit)                                                                                \
    const int own = path * 6 + (digit);                                                            \
    counts[own]++;                                                                                 \
    for (volatile int step = 0; step < 3 && depth < max_depth; step = step + 1) {                  \
        const unsigned how = pick(8);                                                              \
        if (how == 0)                                                                              \
            tiny(own, depth + 1);                                                                  \
        else if (how == 1)                                                                         \
            wide(own, depth + 1, 0, 0, 0, 0, 0, 0);                                                \
        else if (how == 2)                                                                         \
            untraced_step(own, depth + 1);                                                         \
        else                                                                                       \
            CATCHING(table[pick(functions)](own, depth + 1));                                      \
    }                                                                                              \
    if (pick(4) == 0)                                                                              \
    LEAVE()

#ifdef JUMPS
#define LEAVE() longjmp(*landing, 1)
#define CATCHING(call)                                                                             \
    do {                                                                                           \
        jmp_buf here, *const outer = landing;                                                      \
        landing = &here;                                                                           \
        if (setjmp(here) == 0)                                                                     \
            call;                                                                                  \
        landing = outer;                                                                           \
    } while (0)
#else
#define LEAVE() throw landing
#define CATCHING(call)                                                                             \
    try {                                                                                          \
        call;                                                                                      \
    } catch (...) {                                                                                \
    }
#endif

NAMED void tiny(int path, int depth) {
    BODY(1);
}

NAMED void twin(int path, int depth) {
    BODY(2);
}

NAMED void large(int path, int depth) {
    char buffer[6000];
    ESCAPE(buffer);
    BODY(3);
}

NAMED void growing(int path, int depth) {
    ESCAPE(alloca(pick(300) + 1));
    BODY(4);
}

NAMED void wide(int path, int depth, int, int, int, int, int, int) {
    BODY(5);
}

void (*const table[functions])(int, int) = {tiny, twin, large, growing};

int main() {
    for (volatile int round = 0; round < 500; round = round + 1)
        CATCHING(untraced_step(0, 1));
    const char *const names[] = {"", "tiny", "twin", "large", "growing", "wide"};
    for (int path = 0; path < paths; path++) {
        if (counts[path] == 0)
            continue;
        printf("main");
        for (int weight = paths / 6; weight > 0; weight /= 6)
            if (path >= weight)
                printf(",%s", names[path / weight % 6]);
        printf(" %ld\n", counts[path]);
    }
}
