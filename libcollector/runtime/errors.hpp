#pragma once

#include <cerrno>

namespace prof::collector {

/// Turns the result of `kernel::call` into libc's: -1 with `errno` set.
inline int to_libc_result(long result) {
    if (result >= 0)
        return static_cast<int>(result);
    errno = static_cast<int>(-result);
    return -1;
}

} // namespace prof::collector
