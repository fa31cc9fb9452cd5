/* Installs seccomp filters. Include it after scenarios.h. */
#ifndef FILTERS_H
#define FILTERS_H

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

/* The listed calls, which end with -1, get `listed`, and all others `other`. */
static inline long filter(unsigned listed, unsigned other, unsigned flags, const int *numbers) {
    struct sock_filter steps[64] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0)};
    struct sock_fprog program = {1, steps};
    for (; *numbers >= 0; numbers++) {
        steps[program.len++] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ, *numbers, 0, 1);
        steps[program.len++] = (struct sock_filter)BPF_STMT(BPF_RET, listed);
    }
    steps[program.len++] = (struct sock_filter)BPF_STMT(BPF_RET, other);
    return flags != 0 ? syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program)
                      : prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program);
}
#define FILTER(listed, other, flags, ...) filter(listed, other, flags, (int[]){__VA_ARGS__, -1})
#define ONLY(other, flags, ...) CHECK(FILTER(SECCOMP_RET_ALLOW, other, flags, __VA_ARGS__) == 0)
#define NOT(verdict, ...) CHECK(FILTER(verdict, SECCOMP_RET_ALLOW, 0, __VA_ARGS__) == 0)
#define KILL SECCOMP_RET_KILL_PROCESS

#endif
