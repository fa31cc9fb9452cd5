// Times and counts one I/O call, under the label of its file.
#pragma once

#include "preload/kinds/wait.hpp"

#include <algorithm>
#include <cerrno>

namespace prof::collector {

// What is known about each descriptor. All of it is forgotten in a fork child.

/// Where the last call left a stream. The inline forms of getc and putc move on from there unseen.
struct StreamMark {
    const void *stream;
    const char *read_position, *write_position;
    int64_t pushed_back; ///< Bytes that will be read for the second time.
};

/// Null when memory is out.
StreamMark *stream_mark_of(int descriptor);

/// The `file` label of a descriptor.
Subject file_at(int descriptor);
/// The `file` label of a path that could not be opened, or a phrase in angle brackets.
Subject file_named(const char *name);

struct Connection;
/// The `file` label of a socket that is about to be connected, which it then keeps.
Subject file_connecting(const Connection &connection);

/// For a descriptor that is being closed or has just been made.
void forget_descriptor(int descriptor);
void forget_descriptors(unsigned first, unsigned last);

using format::io_metrics;

/// What a call did, in the order of the metrics.
struct Outcome {
    int64_t calls = 1;
    int64_t errors = 0;
    int64_t read = 0;
    int64_t written = 0;
};

inline void end_io(Wait &wait, Outcome outcome) {
    wait.count({outcome.calls, outcome.errors, outcome.read, outcome.written});
    wait.end();
}

// For results that are negative on failure.
inline Outcome as_status(long result) {
    return {.errors = result < 0};
}
inline Outcome as_read(long result) {
    return {.errors = result < 0, .read = std::max(result, 0L)};
}
inline Outcome as_written(long result) {
    return {.errors = result < 0, .written = std::max(result, 0L)};
}

template <class Judge, class Call>
PROF_IN_CALLERS_FRAME auto timed_io(Subject file, Judge judge, Call call) {
    Wait wait(io_metrics, call.callee, file);
    const auto result = call();
    end_io(wait, judge(result));
    return result;
}

/// Ends a call that opens `path`, which has no name of the kernel's until it is open.
inline void end_opening(Wait &wait, int descriptor, const char *path) {
    forget_descriptor(descriptor);
    if (descriptor >= 0)
        wait.relabel(file_at(descriptor));
    else if (path != nullptr && errno != EFAULT && errno != EINVAL && errno != ENAMETOOLONG)
        wait.relabel(file_named(path));
    end_io(wait, as_status(descriptor));
}

/// Another thread may be given the number before the call returns, so it is forgotten twice.
template <class Call>
PROF_IN_CALLERS_FRAME int timed_close(int descriptor, Outcome unseen, Call call) {
    Wait wait(io_metrics, call.callee, file_at(descriptor));
    forget_descriptor(descriptor);
    const int result = call();
    forget_descriptor(descriptor);
    unseen.errors = result < 0;
    end_io(wait, unseen);
    return result;
}

} // namespace prof::collector
