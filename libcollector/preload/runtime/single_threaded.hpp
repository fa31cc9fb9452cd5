#pragma once

#include "base/descriptors.hpp"

namespace prof::collector {

/// Since glibc 2.32.
extern "C" __attribute__((weak, visibility("default"))) char __libc_single_threaded;

/// Only libc knows of the threads that it starts for itself.
inline bool is_single_threaded() {
    return &__libc_single_threaded != nullptr ? __libc_single_threaded != 0 : !needs_private_table;
}

} // namespace prof::collector
