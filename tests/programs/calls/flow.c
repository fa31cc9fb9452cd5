/* The ways in which control enters and leaves instrumented functions. */
#include "../scenarios.h"

#include <alloca.h>
#include <dlfcn.h>
#include <prof/collector.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/time.h>
#include <ucontext.h>

EMPTY(leaf)
EMPTY(after)

NAMED void large_frame(void) {
    char buffer[20000];
    ESCAPE(buffer);
    leaf();
}

INLINE void inner_inline(void) {
    leaf();
}

INLINE void outer_inline(void) {
    inner_inline();
    inner_inline();
}

NAMED void many_arguments(int a, int b, int c, int d, int e, int f, int g) {
    CHECK(a + b + c + d + e + f + g == 28);
    leaf();
}

NAMED int compare(const void *left, const void *right) {
    return *(const int *)left - *(const int *)right;
}

NAMED void shapes(void) {
    for (int i = 1; i <= 10; i++) {
        int pair[] = {2, 1};
        ESCAPE(alloca(1000 * i));
        outer_inline();
        large_frame();
        many_arguments(1, 2, 3, 4, 5, 6, 7);
        qsort(pair, 2, sizeof(int), compare);
    }
}

static sigjmp_buf landing;

NAMED void jumper(int depth) {
    if (depth == 0)
        siglongjmp(landing, 1);
    jumper(depth - 1);
}

INLINE void inline_jumper(void) {
    jumper(2);
}

NAMED void jumps(void) {
    for (volatile int i = 0; i < 100; i++) {
        if (sigsetjmp(landing, 0) == 0)
            inline_jumper();
        large_frame();
    }
}

static volatile long handled;

NAMED void handler(int signal) {
    (void)signal;
    handled++;
    after();
}

NAMED void jumping_handler(int signal) {
    (void)signal;
    siglongjmp(landing, 1);
}

UNTRACED static void start_alarms(void (*action)(int), int flags, long interval_us) {
    const struct sigaction setting = {.sa_handler = action, .sa_flags = flags};
    const struct itimerval timer = {{0, interval_us}, {0, 200}};
    CHECK(sigaction(SIGALRM, &setting, NULL) == 0 && setitimer(ITIMER_REAL, &timer, NULL) == 0);
}

/* Nearly all of the loop's time is in hooks, so that is where the signals land. */
NAMED void interrupted(int flags) {
    long leaves = 0;
    start_alarms(handler, flags, 200);
    for (; handled < 300; leaves++)
        leaf();
    signal(SIGALRM, SIG_IGN);
    printf("leaf %ld\nhandler %ld\nafter %ld\n", leaves, handled, handled);
}

NAMED void signals(void) {
    interrupted(0);
}

NAMED void alternate_stack(void) {
    char memory[65536];
    const stack_t stack = {.ss_sp = memory, .ss_size = sizeof memory};
    CHECK(sigaltstack(&stack, NULL) == 0);
    interrupted(SA_ONSTACK);
}

NAMED void timeouts(void) {
    for (volatile int i = 0; i < 200; i++) {
        if (sigsetjmp(landing, 1) == 0)
            for (start_alarms(jumping_handler, 0, 0);;)
                leaf();
        large_frame();
        after();
    }
}

NAMED void in_child(void) {
    for (int i = 0; i < 20; i++)
        leaf();
}

NAMED void forks(void) {
    leaf();
    run_child(in_child);
    run_child(in_child);
    leaf();
}

NAMED void leave_thread(void) {
    pthread_exit(NULL);
}

NAMED void *worker(void *unused) {
    for (int i = 0; i < 1000; i++)
        leaf();
    leave_thread();
    return unused;
}

NAMED void threads(void) {
    for (int round = 0; round < 5; round++)
        run_threads(4, worker);
}

static ucontext_t scheduler, tasks[3];

NAMED void yield(int task) {
    swapcontext(&tasks[task], &scheduler);
}

NAMED void task_body(int task) {
    for (;;) {
        leaf();
        yield(task);
    }
}

NAMED void coroutines(void) {
    for (int task = 0; task < 3; task++) {
        getcontext(&tasks[task]);
        tasks[task].uc_stack = (stack_t){.ss_sp = malloc(200000), .ss_size = 200000};
        makecontext(&tasks[task], (void (*)(void))task_body, 1, task);
    }
    for (int turn = 0; turn < 3000; turn++) {
        swapcontext(&scheduler, &tasks[turn % 3]);
        after();
    }
}

NAMED void descend(int depth) {
    if (depth > 1)
        descend(depth - 1);
    else
        leaf();
}

NAMED void deep(void) {
    descend(100000);
    after();
}

NAMED void right(int depth);

NAMED void left(int depth) {
    if (depth > 1)
        left(depth - 1), right(depth - 1);
}

NAMED void right(int depth) {
    if (depth > 1)
        left(depth - 1), right(depth - 1);
}

NAMED void explodes(void) {
    left(20);
    after();
}

NAMED void resume_inside(void) {
    prof_resume();
    leaf();
}

NAMED void pause_inside(void) {
    prof_thread_pause();
    leaf();
}

NAMED void pauses(void) {
    prof_pause();
    leaf();
    resume_inside();
    pause_inside();
    prof_thread_resume();
    after();
}

NAMED void plugins(void) {
    for (int i = 0; i < 6; i++) {
        void *library = dlopen(getenv(i % 3 == 0 ? "FIRST" : "SECOND"), RTLD_NOW);
        ((void (*)(void))dlsym(library, i % 3 == 0 ? "plugin_a" : "plugin_b"))();
        CHECK(dlclose(library) == 0);
    }
}

int main(int argc, char **argv) {
    SCENARIO(shapes);
    SCENARIO(jumps);
    SCENARIO(signals);
    SCENARIO(alternate_stack);
    SCENARIO(timeouts);
    SCENARIO(forks);
    SCENARIO(threads);
    SCENARIO(coroutines);
    SCENARIO(deep);
    SCENARIO(explodes);
    SCENARIO(pauses);
    SCENARIO(plugins);
    return 2;
}
