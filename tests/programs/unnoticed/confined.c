/* Gives up what it can before it works: descriptors, file size and, as root, the file system and
 * its user. With an argument, it then runs that program. */
#include "burn.h"
#include <pthread.h>
#include <sys/resource.h>

NAMED void *confined_work(void *unused) {
    burn(0.2);
    return unused;
}

int main(int argc, char **argv) {
    if (geteuid() == 0)
        CHECK((argc > 1 || chroot(".") == 0) && setgid(65534) == 0 && setuid(65534) == 0);
    if (argc > 1)
        return execv(argv[1], argv + 1);
    const struct rlimit none = {0, 0}, three = {3, 3};
    CHECK(setrlimit(RLIMIT_FSIZE, &none) == 0 && setrlimit(RLIMIT_NOFILE, &three) == 0);
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, confined_work, NULL) == 0);
    confined_work(NULL);
    CHECK(pthread_join(thread, NULL) == 0);
    print_ok();
    return 0;
}
