// How glibc and seccomp name this processor.
#pragma once

#include "arch/common/libc_versions.hpp"

#include <elf.h>
#include <linux/audit.h>

namespace prof::arch {

inline constexpr unsigned elf_machine = EM_X86_64;
inline constexpr unsigned audit_machine = AUDIT_ARCH_X86_64;
inline constexpr char loader_name[] = "ld-linux-x86-64.so.2";
#define PROF_OLDEST_SYMBOL_VERSION "GLIBC_2.2.5"
/// Every Linux from this release on has CONFIG_POSIX_CPU_TIMERS_TASK_WORK.
inline constexpr int timer_deferring_kernel[] = {5, 9};
/// Since this version, a file in no executable format is not handed to `sh`.
inline constexpr char posix_spawn_version[] = "GLIBC_2.15";
#define PROF_HAS_OLDER_POSIX_SPAWN 1
#define PROF_TLS_IS_ABOVE_DESCRIPTOR 0

} // namespace prof::arch
