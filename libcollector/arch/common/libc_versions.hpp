// The symbol versions that glibc has on every processor, and how to export a function under one.
#pragma once

namespace prof::arch {

/// A loader that defines this one belongs to a libc that holds libdl and libpthread.
inline constexpr char whole_libc_version[] = "GLIBC_2.34";
/// The current versions of functions whose oldest behaves differently. See heap.map too.
inline constexpr char fmemopen_version[] = "GLIBC_2.22", glob_version[] = "GLIBC_2.27";

} // namespace prof::arch

/// The processor's libc.hpp says which version that is.
#define PROF_EXPORT_AS_OLDEST(function, name)                                                      \
    asm(".symver " function ", " name "@" PROF_OLDEST_SYMBOL_VERSION);
/// Exports `function` under no other name, and only to references that ask for this version.
#define PROF_EXPORT_ONLY_AS(function, name, version)                                               \
    asm(".symver " function ", " name "@" version ", remove");

/// Follows the interposer of a function that came after glibc 2.28. Only a reference that asks for
/// its version then finds it, so a program that probes for the function sees what its libc has.
#define PROF_ONLY_SINCE(version, name) PROF_EXPORT_ONLY_AS(#name, #name, "GLIBC_" version)
/// The same for one that came in libpthread, and moved to libc with a new version.
#define PROF_ONLY_SINCE_AND_MOVED(version, name)                                                   \
    asm(".symver " #name ", " #name "@GLIBC_" version);                                            \
    PROF_ONLY_SINCE("2.34", name)
