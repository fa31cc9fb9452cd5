/* For the tests of the exports: two phases in turn, with a second thread during the first.
 * Each name that starts with `placeholder_` is there to be overwritten in the binary. */
#include "burn.h"
#include <prof/collector.h>
#include <pthread.h>

NAMED void first_phase(void) {
    burn(0.12);
}

NAMED void recurse(int depth) {
    if (depth > 0)
        recurse(depth - 1);
    else
        burn(0.02);
    KEEP_FRAME();
}

NAMED void allocate(void) {
    for (int i = 0; i < 100; i++) {
        void *block = malloc(1000);
        ESCAPE(block);
        free(block);
    }
}

NAMED void second_phase(void) {
    for (int frame = 1; frame <= 3; frame++) {
        prof_region_begin("frame");
        prof_annotate("placeholder_for_any_other_text_in_the_binary");
        for (int step = 0; step < (frame == 2 ? 3 : 1); step++) {
            prof_region_begin("step");
            recurse(19);
            prof_region_end();
        }
        prof_region_end();
    }
}

NAMED void placeholder_for_the_name_of_a_busy_function(void);

NAMED void *side_thread(void *name) {
    CHECK(pthread_setname_np(pthread_self(), name) == 0);
    placeholder_for_the_name_of_a_busy_function();
    return NULL;
}

int main(void) {
    pthread_t side;
    CHECK(pthread_create(&side, NULL, side_thread, "placeholder_thr") == 0);
    first_phase();
    CHECK(pthread_join(side, NULL) == 0);
    prof_mark("placeholder_for_any_other_text_in_the_binary");
    second_phase();
    allocate();
    print_ok();
}

#line 1 "placeholder_for_any_other_text_in_the_binary.c"
NAMED void placeholder_for_the_name_of_a_busy_function(void) {
    burn(0.06);
}
