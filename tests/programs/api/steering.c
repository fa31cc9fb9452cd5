/* Functions named kept_* run while recording is on, and those named hidden_* while it is not. */
#include "../scenarios.h"

#include <dlfcn.h>
#include <prof/collector.h>
#include <signal.h>

BURNER(kept_first, 0.08)
BURNER(kept_second, 0.08)
BURNER(hidden_first, 0.04)
BURNER(hidden_second, 0.04)

static void *resume_process(void *unused) {
    prof_resume();
    return unused;
}

static void pauses(void) {
    kept_first();
    prof_pause();
    prof_pause();
    hidden_first();
    run_threads(1, resume_process);
    kept_second();
}

static void *kept_thread(void *unused) {
    kept_first();
    return unused;
}

static void thread_pauses(void) {
    prof_thread_pause();
    hidden_first();
    run_threads(1, kept_thread);
    prof_resume();
    hidden_second();
    prof_thread_resume();
    kept_second();
}

static void paused_child(void) {
    hidden_first();
    prof_resume();
    kept_first();
}

static void forks_paused(void) {
    prof_pause();
    run_child(paused_child);
    hidden_second();
    prof_resume();
    kept_second();
}

static void starts_paused(void) {
    hidden_first();
    prof_resume();
    kept_first();
    kept_second();
}

static void terminates(void) {
    kept_first();
    kept_second();
    prof_terminate();
    prof_resume();
    hidden_first();
    run_child(hidden_second);
}

static void mark_in_handler(int signal) {
    (void)signal;
    prof_mark("handler");
}

static void marks(void) {
    signal(SIGUSR1, mark_in_handler);
    raise(SIGUSR1);
    prof_pause();
    prof_mark("paused <&\"> \xc3\xa9");
    prof_resume();
    void (*mark_from_library)(void) =
        dlsym(dlopen(getenv("LIBRARY"), RTLD_NOW), "mark_from_library");
    mark_from_library();
    void (*by_name)(const char *) = dlsym(RTLD_DEFAULT, "prof_mark");
    by_name("by name");
}

static void bad_arguments(void) {
    static char long_label[5000];
    memset(long_label, 'x', sizeof long_label - 1);
    prof_mark(NULL);
    prof_mark(long_label);
    prof_function_load(NULL, NULL, NULL, 0, NULL, 0);
    prof_function_load("empty", NULL, long_label, 0, NULL, 0);
    prof_function_load("endless", NULL, long_label, (size_t)-1, NULL, 0);
    prof_function_load("unmapped", NULL, (void *)8192, 100, NULL, 3);
    prof_function_unload(NULL);
    prof_function_unload(long_label);
    print_ok();
}

int main(int argc, char **argv) {
    SCENARIO(pauses);
    SCENARIO(thread_pauses);
    SCENARIO(forks_paused);
    SCENARIO(starts_paused);
    SCENARIO(terminates);
    SCENARIO(marks);
    SCENARIO(bad_arguments);
    return 2;
}
