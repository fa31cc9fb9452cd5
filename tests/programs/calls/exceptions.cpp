// clang calls no exit hook for the frames that an exception passes through.
#include "../scenarios.h"

EMPTY(leaf)
EMPTY(cleanup)

struct Guard {
    UNTRACED ~Guard() { cleanup(); }
};

NAMED void thrower(int depth) {
    if (depth == 0)
        throw 1;
    thrower(depth - 1);
}

NAMED void guarded() {
    const Guard guard;
    thrower(1);
}

NAMED void twin() {
    thrower(0);
}

NAMED void other_twin() {
    thrower(0);
}

NAMED void large_frame() {
    char buffer[20000];
    ESCAPE(buffer);
    leaf();
}

NAMED void catcher(void (*action)(), bool goes_on) {
    try {
        action();
    } catch (int) {
    }
    if (goes_on)
        large_frame();
}

NAMED void one_call_site() {
    void (*volatile actions[])() = {twin, other_twin};
    for (volatile int i = 0; i < 20; i = i + 1) {
        try {
            actions[i % 2]();
        } catch (int) {
        }
    }
}

int main() {
    for (int i = 0; i < 100; i++)
        catcher(guarded, i % 2 == 0);
    one_call_site();
    leaf();
}
