// How glibc and seccomp name this processor.
#pragma once

#include "arch/common/libc_versions.hpp"

#include <elf.h>
#include <linux/audit.h>

namespace prof::arch {

inline constexpr unsigned elf_machine = EM_AARCH64;
inline constexpr unsigned audit_machine = AUDIT_ARCH_AARCH64;
inline constexpr char loader_name[] = "ld-linux-aarch64.so.1";
#define PROF_OLDEST_SYMBOL_VERSION "GLIBC_2.17"
#define PROF_TLS_IS_ABOVE_DESCRIPTOR 1
inline constexpr unsigned least_stack_bytes = 128 * 1024; ///< PTHREAD_STACK_MIN
#define PROF_HAS_OLDER_POSIX_SPAWN 0
inline constexpr char posix_spawn_version[] = "GLIBC_2.17";
/// Every Linux from this release on has CONFIG_POSIX_CPU_TIMERS_TASK_WORK.
inline constexpr int timer_deferring_kernel[] = {5, 18};

} // namespace prof::arch
