// C functions that the compiler splits, that the linker can merge, and that call through the PLT.
#include "spin.h"

#include <stdio.h>
#include <stdlib.h>

static volatile long given_turns = 500000;

OUT_OF_LINE void first_twin(long turns) {
    spin(turns + 1);
}

OUT_OF_LINE void second_twin(long turns) {
    spin(turns + 1);
}

/// GCC inlines the test and moves the rest into `guarded.part.0`.
void guarded(long turns) {
    if (__builtin_expect(turns <= 0, 1))
        return;
    spin(turns);
    for (int i = 0; i < 3; i++)
        if (given_turns == i)
            printf("%ld %ld %ld %d\n", given_turns, given_turns, given_turns, puts("never"));
}

static OUT_OF_LINE void hidden(long turns) {
    spin(turns + 2);
    spin(turns + 3);
}

OUT_OF_LINE void allocate(void) {
    for (int i = 0; i < 10000; i++) {
        void *volatile block = malloc(16);
        free(block);
    }
}

int main(void) {
    void (*volatile pointer)(long) = guarded;
    FOR_A_WHILE(first_twin(given_turns));
    FOR_A_WHILE(second_twin(given_turns));
    FOR_A_WHILE(guarded(given_turns));
    FOR_A_WHILE(guarded(given_turns + 1));
    FOR_A_WHILE(pointer(given_turns));
    FOR_A_WHILE(hidden(given_turns));
    FOR_A_WHILE(allocate());
    return 0;
}
