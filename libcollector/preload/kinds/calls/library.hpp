// What the files of libprof-calls.so share.
#pragma once

#include "preload/kinds/calls/recorder.hpp"

namespace prof::collector::calls {

/// Creates the recorder in `place` if there is none. Null when memory is out.
Recorder *ensure_recorder(Recorder *&place);

/// The thread's outermost recorder, likewise.
inline Recorder *ensure_recorder(ThreadState &thread) {
    return ensure_recorder(reinterpret_cast<Recorder *&>(thread.slot(Slot::calls)));
}

Walk walk_shadow_stack(ThreadState &thread, const unwind::Start &start);

enum class Direction { entry, exit };

/// As much of a thread as the hooks change, so that a rehearsal can have its own.
struct HookPlace {
    const ThreadState &thread;
    uintptr_t &hook_frame;
    Recorder *recorder;
};

/// The body of both hooks, which the calibration runs as well. False, with nothing done, in all but
/// the usual case.
template <Direction direction>
[[gnu::always_inline]] inline bool record_quickly(const HookPlace &place, const Event &event) {
    Recorder *recorder = place.recorder;
    if (place.hook_frame != 0 || recorder == nullptr) [[unlikely]]
        return false;
    // What a `Hook` does, less its checks. See `was_hook_abandoned`.
    const ThreadState *volatile mark = &place.thread;
    place.hook_frame = reinterpret_cast<uintptr_t>(&mark);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (!is_active() || !recorder->has_run) [[unlikely]] {
        place.hook_frame = 0;
        return false;
    }
    if constexpr (direction == Direction::entry)
        recorder->enter(place.thread, event);
    else
        recorder->exit(place.thread, event);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    place.hook_frame = 0;
    return true;
}

} // namespace prof::collector::calls
