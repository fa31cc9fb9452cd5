/* With LIBRARY, it has its own versions of the waits, as a sanitizer does. With SHIM, it makes
 * `wait4` of `waitpid`. Otherwise it is a program that takes a killed child with each wait. The
 * child runs the program's arguments. */
#include "burn.h"
#include <dlfcn.h>
#include <signal.h>
#include <sys/wait.h>

#ifdef LIBRARY
#define NEXT(name) (puts(#name), (__typeof__(name) *)dlsym(RTLD_NEXT, #name))

pid_t wait(int *status) {
    puts("wait");
    return waitpid(-1, status, 0);
}

pid_t waitpid(pid_t pid, int *status, int options) {
    return NEXT(waitpid)(pid, status, options);
}

pid_t wait3(int *status, int options, struct rusage *usage) {
    return NEXT(wait3)(status, options, usage);
}

int waitid(idtype_t type, id_t id, siginfo_t *info, int options) {
    return NEXT(waitid)(type, id, info, options);
}
#elif defined SHIM
pid_t wait4(pid_t pid, int *status, int options, struct rusage *usage) {
    (void)usage;
    puts("wait4");
    return waitpid(pid, status, options);
}
#else
static pid_t start_child(char **command) {
    const pid_t child = fork();
    if (child == 0)
        _exit(execv(command[0], command));
    return child;
}

int main(int argc, char **argv) {
    (void)argc;
    siginfo_t info;
    pid_t child = start_child(argv + 1);
    CHECK(wait(NULL) == child);
    child = start_child(argv + 1);
    CHECK(waitpid(child, NULL, 0) == child);
    child = start_child(argv + 1);
    CHECK(wait3(NULL, 0, NULL) == child);
    child = start_child(argv + 1);
    CHECK(waitid(P_ALL, 0, &info, WEXITED) == 0 && info.si_pid == child);
    return 0;
}
#endif
