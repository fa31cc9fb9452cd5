/* Built with neither unwind tables nor frame pointers. */
#include "../scenarios.h"

BURNER(direct_leaf, 0.06)

NAMED UNTRACED void untraced_leaf(void) {
    burn(0.06);
}

NAMED void stack_arguments(int a, int b, int c, int d, int e, int f, int g) {
    CHECK(a + b + c + d + e + f + g == 28);
    burn(0.06);
}

NAMED void allocates(void) {
    void *block = malloc(12345);
    ESCAPE(block);
    free(block);
}

NAMED void middle(void) {
    direct_leaf();
    untraced_leaf();
    stack_arguments(1, 2, 3, 4, 5, 6, 7);
    allocates();
}

NAMED void descend(int depth) {
    if (depth > 0)
        descend(depth - 1);
    else
        burn(0.06);
}

int main(void) {
    middle();
    descend(20000);
    return 0;
}
