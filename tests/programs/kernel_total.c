/* Runs a command, then prints the CPU ns that the kernel charged to it and to this program. */
#include "burn.h"
#include <sys/resource.h>
#include <sys/wait.h>

static long long cpu_ns(int who) {
    struct rusage usage;
    CHECK(getrusage(who, &usage) == 0);
    return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000000000LL +
           (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1000LL;
}

int main(int argc, char **argv) {
    int status;
    CHECK(argc > 1);
    if (fork() == 0)
        _exit(execvp(argv[1], argv + 1));
    CHECK(wait(&status) > 0 && status == 0);
    fprintf(stderr, "%lld\n", cpu_ns(RUSAGE_SELF) + cpu_ns(RUSAGE_CHILDREN));
    return 0;
}
