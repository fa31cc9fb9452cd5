#include "spin.h"

static OUT_OF_LINE void helper(long turns) {
    spin(turns + 2);
}

void run_other(long turns) {
    void (*volatile pointer)(long) = from_header;
    FOR_A_WHILE(pointer(turns));
    FOR_A_WHILE(helper(turns));
}
