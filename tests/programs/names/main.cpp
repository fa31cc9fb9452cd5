// Spends some time in each kind of function that is hard to name.
#include "spin.h"

void run_other(long turns);
static volatile long given_turns = 500000;

namespace geometry {
INLINED void middle(long turns) {
    spin(turns); // line: middle
}

template <class Cell>
struct Grid {
    static OUT_OF_LINE void sum(long turns) {
        middle(turns + sizeof(Cell)); // line: sum
    }
};

INLINED void both_ways(long turns) {
    spin(turns + 3);
}
} // namespace geometry

static OUT_OF_LINE void helper(long turns) {
    spin(turns + 1);
}

/// A virtual base gives the constructor two bodies.
struct Base {};
struct Widget : virtual Base {
    OUT_OF_LINE explicit Widget(long turns) { spin(turns + 4); }
};
struct Button : Widget {
    explicit Button(long turns) : Widget(turns) {}
};

OUT_OF_LINE __attribute__((cold)) void rare() {
    __asm__ volatile("");
}

extern "C" OUT_OF_LINE void hot_and_cold(long turns, bool is_cold) {
    if (is_cold) {
        rare();
        spin(turns + 5);
        rare();
    } else {
        spin(turns + 6);
    }
}

static OUT_OF_LINE void cloned(const long *turns, int /*unused*/, long extra) {
    spin(*turns + extra);
}

int main() {
    const long turns = given_turns;
    void (*volatile pointer)(long) = geometry::both_ways;
    const auto lambda = [&]() __attribute__((always_inline)) {
        spin(turns + 7);
    };
    FOR_A_WHILE(geometry::Grid<int>::sum(turns));
    FOR_A_WHILE(geometry::both_ways(turns));
    FOR_A_WHILE(pointer(turns));
    FOR_A_WHILE(lambda());
    FOR_A_WHILE(helper(turns));
    FOR_A_WHILE(Widget{turns});
    FOR_A_WHILE(Button{turns});
    FOR_A_WHILE(hot_and_cold(turns, turns > 0));
    FOR_A_WHILE(hot_and_cold(turns, turns < 0));
    FOR_A_WHILE(cloned(&turns, 0, 8));
    pointer = from_header;
    FOR_A_WHILE(pointer(turns));
    run_other(turns);
}
