/* Regions of known number, length and content. */
#include "../scenarios.h"

#include <prof/collector.h>
#include <signal.h>
#include <sys/resource.h>

BURNER(update, 20e-6)
BURNER(rebuild_cache, 1e-3)
BURNER(outer_work, 0.06)
BURNER(inner_work, 0.1)
BURNER(other_work, 0.04)
EMPTY(leaf)

/* Frame 700 has 50 calls more than the others. */
NAMED void one_slow_frame(void) {
    for (int frame = 1; frame <= 1000; frame++) {
        char note[32];
        snprintf(note, sizeof note, "frame %d", frame);
        prof_region_begin("frame");
        prof_annotate(note);
        update();
        prof_region_begin("draw");
        leaf();
        leaf();
        prof_region_end();
        if (frame == 700) {
            prof_annotate("cache miss");
            for (int i = 0; i < 50; i++)
                rebuild_cache();
        }
        leaf();
        prof_region_end();
    }
}

NAMED void nested(void) {
    prof_region_begin("outer");
    outer_work();
    const long long start = monotonic_ns();
    prof_region_begin("inner");
    inner_work();
    prof_region_end();
    printf("inner %lld\n", monotonic_ns() - start);
    prof_region_end();
    other_work();
}

NAMED void *serve(void *unused) {
    for (int request = 0; request < 20000; request++) {
        prof_region_begin("request");
        leaf();
        prof_region_end();
    }
    return unused;
}

NAMED void threads(void) {
    run_threads(4, serve);
}

UNTRACED static long peak_kilobytes(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
}

NAMED void long_run(void) {
    const long peak_before = peak_kilobytes();
    for (int frame = 1; frame <= 2000000; frame++) {
        prof_region_begin("frame");
        if (frame == 5) {
            prof_annotate("early and slow");
            usleep(300000);
        }
        prof_region_end();
    }
    printf("growth %ld\n", peak_kilobytes() - peak_before);
}

NAMED void many_names(void) {
    for (int i = 0; i < 100000; i++) {
        char name[32];
        snprintf(name, sizeof name, "request %d", i);
        prof_region_begin(name);
        prof_region_end();
    }
}

NAMED void misuse(void) {
    prof_region_end();
    prof_annotate("outside");
    prof_region_begin("kept");
    prof_region_begin(NULL);
    prof_annotate(NULL);
    prof_region_end();
    for (int i = 0; i < 1000; i++)
        prof_annotate("far too much text");
    for (int i = 0; i < 1000; i++)
        prof_region_begin("deep");
    for (int i = 0; i < 1000; i++)
        prof_region_end();
    prof_region_end();
    print_ok();
}

NAMED void *leave_open(void *unused) {
    prof_region_begin("open");
    return unused;
}

NAMED void open_in_thread(void) {
    run_threads(1, leave_open);
    run_threads(1, serve);
}

NAMED void open_at_exit(void) {
    leave_open(NULL);
}

NAMED void in_child(void) {
    prof_region_begin("child");
    leaf();
    prof_region_end();
}

NAMED void forks(void) {
    prof_region_begin("parent");
    in_child();
    run_child(in_child);
    prof_region_end();
}

NAMED void warms_up_paused(void) {
    prof_pause();
    in_child();
    prof_resume();
    in_child();
}

NAMED void is_killed(void) {
    serve(NULL);
    raise(SIGKILL);
}

int main(int argc, char **argv) {
    SCENARIO(one_slow_frame);
    SCENARIO(nested);
    SCENARIO(threads);
    SCENARIO(long_run);
    SCENARIO(many_names);
    SCENARIO(misuse);
    SCENARIO(open_in_thread);
    SCENARIO(open_at_exit);
    SCENARIO(forks);
    SCENARIO(warms_up_paused);
    SCENARIO(is_killed);
    return 2;
}
