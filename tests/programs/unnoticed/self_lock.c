/* Takes a record lock on its own file, which must outlast a spawn and two execs of that file. */
#include "burn.h"
#include <fcntl.h>
#include <spawn.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>

static void have_a_child_check(char *self) {
    pid_t child;
    int status;
    CHECK(posix_spawn(&child, self, NULL, NULL, (char *[]){self, "check", NULL}, environ) == 0);
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

/* lockf needs a file that is open for writing, which exec refuses. */
static void lock_and_fail_to_exec(void) {
    const int file = open("locked", O_RDWR | O_CREAT | O_EXCL, 0700);
    struct flock lock = {.l_type = F_RDLCK};
    CHECK(lockf(file, F_LOCK, 0) == 0 && execl("locked", "locked", NULL) == -1);
    CHECK(fcntl(file, F_OFD_GETLK, &lock) == 0 && lock.l_type == F_WRLCK);
    CHECK(unlink("locked") == 0);
}

int main(int count, char **words) {
    CHECK(count == 2);
    char *self = words[0];
    const char *step = words[1];
    const int file = open(self, O_RDONLY);
    struct flock lock = {.l_type = F_RDLCK};
    if (strcmp(step, "check") == 0) {
        lock.l_type = F_WRLCK;
        CHECK(fcntl(file, F_GETLK, &lock) == 0 && lock.l_type == F_RDLCK);
        return 0;
    }
    if (strcmp(step, "lockf") == 0) {
        lock_and_fail_to_exec();
        print_ok();
        return 0;
    }
    if (strcmp(step, "fcntl") == 0)
        CHECK(fcntl(file, F_SETLK, &lock) == 0);
    if (strcmp(step, "syscall") == 0)
        CHECK(syscall(SYS_fcntl, file, F_SETLKW, &lock) == 0);
    if (strcmp(step, "last") != 0) {
        if (strcmp(step, "again") != 0)
            have_a_child_check(self);
        CHECK(execl(self, self, strcmp(step, "again") == 0 ? "last" : "again", NULL) == 0);
    }
    have_a_child_check(self);
    print_ok();
    return 0;
}
