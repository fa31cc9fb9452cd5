// Futex waits made through `syscall`: Rust's locks, and C++'s atomic waits, latches and futures.
#include "kinds/locks/lock_wait.hpp"

#include <linux/futex.h>

namespace prof::collector {
namespace {

/// A futex does not say what it is for, but locks wait on telltale values: 2 in the usual mutex,
/// and in Rust's read-write lock one with the bit for waiting readers. Its parked threads use -1.
bool is_lock_value(uint32_t expected) {
    constexpr uint32_t locked_with_waiters = 2, readers_waiting = 1U << 30;
    return expected == locked_with_waiters || ((expected & readers_waiting) != 0 && expected != ~0U);
}

} // namespace

PROF_INTERPOSE(long, syscall, long number, PROF_WORDS) {
    const long command = number == SYS_futex ? second & FUTEX_CMD_MASK & 0xff : -1;
    const bool is_wait = command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET;
    // A tail call, since a clone or a vfork returns on another stack or twice.
    if (!is_wait && command != FUTEX_LOCK_PI)
        return next_syscall(number, PROF_SAME_WORDS);
    const auto *word = reinterpret_cast<const void *>(first);
    const bool is_lock = !is_wait || (fourth == 0 && is_lock_value(static_cast<uint32_t>(third)));
    return timed_block(is_lock ? contention_on(word) : idling_on(word),
                       [=] { return next_syscall(number, PROF_SAME_WORDS); });
}

} // namespace prof::collector
