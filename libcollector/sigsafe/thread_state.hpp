// What the collector keeps for each thread.
#pragma once

#include "sigsafe/export.hpp"
#include "sigsafe/thread_clocks.hpp"
#include "sigsafe/unwind/walk.hpp"

#include <csignal>

namespace prof::collector {

/// Who may hang data of their own on a thread.
enum class Slot : uint8_t { regions, calls, heap, locks, io, wall, count };

struct CounterTable;

/// Only its own thread and that thread's signal handlers touch it. It is recycled for a later
/// thread when this one ends, with everything but `slots` zeroed.
struct ThreadState {
    /// The frame address of the collector's hook that is running, or 0. See `Hook`.
    uintptr_t hook_frame;
    uint32_t id; ///< For the `thread` field of records.
    uint32_t tid;
    uint32_t labels; ///< The open regions, which every row of this thread carries.
    bool paused;
    StackBounds stack;
    format::ThreadRecord *record;
    CounterTable *counters;
    ThreadClocks clocks;

    /// Whether the program's view of the sampling signal's mask bit differs from its companion's.
    bool mask_bit_differs;
    /// The sampling signal is really blocked, to keep one that was meant for the program pending.
    bool holds_program_signal;
    stack_t program_signal_stack; ///< What the program gave to `sigaltstack`.

    /// Outlive the thread, so that their memory is reused. Their owners reset them.
    void *slots[static_cast<size_t>(Slot::count)];
    format::Frame frames[max_frames]; ///< Scratch space for a walk.

    void *&slot(Slot which) { return slots[static_cast<size_t>(which)]; }
};

/// Null before a thread is set up and after it has ended. The collector's only TLS, since
/// initial-exec TLS comes out of every thread's stack.
extern PROF_EXPORT __thread ThreadState *this_thread __attribute__((tls_model("initial-exec")));

} // namespace prof::collector
