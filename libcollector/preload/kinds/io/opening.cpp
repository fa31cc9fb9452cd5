// Calls that give a descriptor its meaning, or take it away.
#include "preload/kinds/io/io_call.hpp"
#include "preload/kinds/io/sockets.hpp"

#include <dirent.h>

namespace prof::collector {

#define PROF_OPENS(name, path)                                                                     \
    PROF_INTERPOSE(int, name, PROF_WORDS) {                                                        \
        Wait wait(io_metrics, PROF_CALLEE(name), file_named("<unknown file>"));                    \
        const int descriptor = next_##name(PROF_SAME_WORDS);                                       \
        end_opening(wait, descriptor, reinterpret_cast<const char *>(path));                       \
        return descriptor;                                                                         \
    }
#define PROF_ACCEPTS(name)                                                                         \
    PROF_INTERPOSE(int, name, PROF_WORDS) {                                                        \
        const int descriptor =                                                                     \
            timed_io(file_at(static_cast<int>(first)), as_status, PROF_SAME_CALL(name));           \
        forget_descriptor(descriptor);                                                             \
        return descriptor;                                                                         \
    }

// clang-format off
PROF_OPENS(open, first) PROF_OPENS(open64, first) PROF_OPENS(creat, first) PROF_OPENS(creat64, first)
PROF_OPENS(__open_2, first) PROF_OPENS(__open64_2, first)
PROF_OPENS(openat, second) PROF_OPENS(openat64, second)
PROF_OPENS(__openat_2, second) PROF_OPENS(__openat64_2, second)
// Other libraries had functions of this name before glibc did, so only a call to glibc's is ours.
PROF_OPENS(openat2, second) PROF_ONLY_SINCE("2.43", openat2)
PROF_ACCEPTS(accept) PROF_ACCEPTS(accept4)

PROF_INTERPOSE(int, close, int descriptor) {
    return timed_close(descriptor, {}, PROF_CALL(close, descriptor));
}
// clang-format on

PROF_INTERPOSE(int, connect, int descriptor, const sockaddr *address, socklen_t bytes) {
    const Connection connection{descriptor, address, bytes};
    return timed_io(file_connecting(connection), as_status,
                    PROF_CALL(connect, descriptor, address, bytes));
}

PROF_INTERPOSE(int, dup2, int source, int target) {
    const int result = next_dup2(source, target);
    forget_descriptor(target);
    return result;
}

PROF_INTERPOSE(int, dup3, int source, int target, int flags) {
    const int result = next_dup3(source, target, flags);
    forget_descriptor(target);
    return result;
}

PROF_INTERPOSE(int, closedir, DIR *directory) {
    forget_descriptor(directory != nullptr ? dirfd(directory) : -1);
    return next_closedir(directory);
}

PROF_INTERPOSE(int, close_range, unsigned first, unsigned last, int flags) {
    forget_descriptors(first, last);
    return next_close_range(first, last, flags);
}
PROF_ONLY_SINCE("2.34", close_range)

PROF_INTERPOSE(void, closefrom, int first) {
    forget_descriptors(first > 0 ? static_cast<unsigned>(first) : 0, ~0U);
    next_closefrom(first);
}
PROF_ONLY_SINCE("2.34", closefrom)

// libuv, among others, closes in this way.
PROF_INTERPOSE(long, syscall, long number, PROF_WORDS) {
    if (number == SYS_close)
        forget_descriptor(static_cast<int>(first));
    else if (arch::is_dup_to_number(number))
        forget_descriptor(static_cast<int>(second));
    else if (number == SYS_close_range)
        forget_descriptors(static_cast<unsigned>(first), static_cast<unsigned>(second));
    PROF_JUMP_TO_SYSCALL;
}

} // namespace prof::collector
