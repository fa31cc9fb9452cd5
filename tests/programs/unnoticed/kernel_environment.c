/* Resumes recording, and execs its arguments with the environment that /proc shows. */
#include "burn.h"
#include <fcntl.h>
#include <prof/collector.h>
#include <string.h>

NAMED void work_after_exec(void) {
    burn(0.1);
}

int main(int count, char **words) {
    static char text[64 * 1024], *variables[1024];
    if (count == 1) {
        work_after_exec();
        return 0;
    }
    const ssize_t bytes = read(open("/proc/self/environ", O_RDONLY), text, sizeof text - 1);
    CHECK(bytes > 0);
    char **next = variables;
    for (char *at = text; at < text + bytes; at += strlen(at) + 1)
        *next++ = at;
    prof_resume();
    return execve(words[1], words + 1, variables);
}
