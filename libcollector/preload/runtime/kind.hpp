// What a kind of data, or the API, needs from the runtime. With handler/rows.hpp, it is all.
#pragma once

#include "preload/handler/kinds.hpp"
#include "preload/handler/notes.hpp"
#include "preload/handler/session.hpp"

namespace prof::collector {

/// Sets up a thread that the collector did not see start. Null if it is past its end.
PROF_EXPORT ThreadState *adopt_thread();

/// Marks a stretch of the collector's own work in the program's thread. Samples that land in it go
/// to `<collector>`. Keep it out of the real call that an interposer wraps.
class Hook {
public:
    Hook() {
        if (!is_active())
            return;
        ThreadState *thread = this_thread != nullptr ? this_thread : adopt_thread();
        const auto frame = reinterpret_cast<uintptr_t>(this);
        if (thread == nullptr || (thread->hook_frame != 0 && !was_hook_abandoned(*thread, frame)))
            return;
        thread_ = thread;
        thread->hook_frame = frame;
        std::atomic_signal_fence(std::memory_order_seq_cst);
        // A handler may have just forked, and this be a child that is not recorded.
        if (!is_active()) [[unlikely]] {
            thread->hook_frame = 0;
            thread_ = nullptr;
        }
    }
    ~Hook() {
        std::atomic_signal_fence(std::memory_order_seq_cst);
        if (thread_ != nullptr)
            thread_->hook_frame = 0;
    }
    Hook(const Hook &) = delete;
    Hook &operator=(const Hook &) = delete;

    /// Null without `prof`, after recording has ended, and when this hook interrupted another.
    /// Pauses are the caller's concern: see `is_recording`.
    ThreadState *thread() const { return thread_; }

private:
    ThreadState *thread_ = nullptr;
};

/// Calls one of `KindCallbacks` of every kind.
void notify_kinds(void (*KindCallbacks::*callback)(ThreadState &));

// Steering, for the API. Each does nothing unless `is_active`.

PROF_EXPORT void set_process_paused(bool paused);
PROF_EXPORT void set_thread_paused(bool paused);
/// For good, in this process and in children that it starts later.
PROF_EXPORT void end_recording();

} // namespace prof::collector
