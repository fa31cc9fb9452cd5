/* Cancels a thread that waits for a child. With UNWINDER, it stands for libgcc_s, since the
 * machine's needs a newer glibc: it ends the process once the cancellation is acted on. */
#include "burn.h"
#include <pthread.h>
#include <sys/wait.h>

#ifdef UNWINDER
// NOLINTBEGIN(bugprone-reserved-identifier)
void _Unwind_ForcedUnwind(void) {
    print_ok();
    _exit(0);
}
void _Unwind_Resume(void) {}
void _Unwind_GetCFA(void) {}
void __gcc_personality_v0(void) {}
// NOLINTEND(bugprone-reserved-identifier)
#else
static void *wait_for_child(void *unused) {
    waitpid(-1, NULL, 0);
    return unused;
}

int main(void) {
    int parent_lives[2];
    CHECK(pipe(parent_lives) == 0);
    if (fork() == 0) {
        char byte = 0;
        alarm(20);
        close(parent_lives[1]);
        _exit((int)read(parent_lives[0], &byte, 1));
    }
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, wait_for_child, NULL) == 0);
    usleep(100000);
    CHECK(pthread_cancel(thread) == 0 && pthread_join(thread, NULL) == 0);
    return 1;
}
#endif
