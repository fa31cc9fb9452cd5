// Before glibc 2.34 even a `dlsym` that succeeds allocates. That would start the program's
// allocator early, and one such as jemalloc then calls an interposer, whose own look-up never
// returns.
#pragma once

#include "base/export.hpp"

namespace prof::collector {

/// Whether its release is older than 2.`minor`.
PROF_EXPORT bool is_glibc_before(int minor);

inline bool does_dlsym_allocate() {
    return is_glibc_before(34);
}

/// The first definition among the objects that the program started with. If `behind` is given, only
/// those count that follow the object with that dynamic section.
PROF_EXPORT void *find_without_dlsym(const void *behind, const char *name, const char *version);

} // namespace prof::collector
