// Times a call that blocks on another thread.
#pragma once

#include "preload/kinds/wait.hpp"

namespace prof::collector {

/// Waiting for a lock that another thread holds.
Subject contention_on(const volatile void *lock);
/// Waiting for something to happen.
Subject idling_on(const volatile void *object);
Subject joining();
/// For a semaphore or a futex, which serve as either. The reader may tell from the stack.
Subject waiting_on(const volatile void *object);

/// What a call of `futex` waits for, given its arguments. Its `labels` are null unless it waits.
Subject futex_subject(long word, long operation, long expected, long timeout);

/// libc refuses any other even when it need not wait, so trying first would change the result.
inline bool is_valid_deadline(clockid_t clock, const timespec *deadline) {
    return (clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC) && deadline != nullptr &&
           deadline->tv_nsec >= 0 && deadline->tv_nsec < 1'000'000'000;
}

template <class Call>
PROF_IN_CALLERS_FRAME auto timed_block(Subject subject, Call call) {
    Wait wait(format::lock_metrics, call.callee, subject);
    wait.count({1});
    const auto result = call();
    wait.end();
    return result;
}

} // namespace prof::collector
