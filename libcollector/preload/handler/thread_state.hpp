// What the collector keeps for each thread.
#pragma once

#include "base/export.hpp"
#include "preload/handler/thread_clocks.hpp"
#include "unwind/walk.hpp"

#include <csignal>

namespace prof::collector {

/// Who may hang data of their own on a thread.
enum class Slot : uint8_t {
    regions,
    calls,
    heap,
    io,
    ledger,
    deep_stack,
    team,
    held_locks,
    python,
    trails,
    count
};

/// The part of the program's mask that the kernel does not know. See sampling_signal.hpp.
struct HiddenMask {
    unsigned long signals;
    unsigned long blocked, unblocked; ///< Those of them that differ from their companion.

    bool operator==(const HiddenMask &) const = default;
};

struct CounterTable;
struct DeferredSignal;

/// Only its own thread and that thread's signal handlers touch it. It is recycled for a later
/// thread when this one ends, with everything but `slots` zeroed.
struct ThreadState {
    /// The frame address of the collector's hook that is running, or 0. See `Hook`.
    uintptr_t hook_frame;
    uint32_t id; ///< For the `thread` field of records.
    uint32_t tid;
    uint32_t labels;       ///< The open regions, which every row of this thread carries.
    uint32_t region_edges; ///< How often one has begun or ended.
    bool paused;
    uint8_t forks_in_hook;       ///< Those under way. See runtime/fork_in_hook.hpp.
    uint64_t pause_clock_offset; ///< Keeps `paused_ns` steady across changes of `paused`.
    StackBounds stack;
    format::ThreadRecord *record;
    CounterTable *counters;
    ThreadClocks clocks;
    uint32_t sampled_depth; ///< Of its last sample.
    uint64_t sampled_ns;    ///< The weight of its samples so far.

    HiddenMask hidden_mask;
    /// The sampling signal is really blocked, to keep one that was meant for the program pending.
    bool holds_program_signal;
    long sleeps;                     ///< How many, when an `ioctl` last looked interrupted.
    DeferredSignal *deferred_signal; ///< While the handler waits out an interrupted call.
    struct {
        long number, first_argument;
    } raw_call; ///< The last through `syscall`, whose code does not show the number.
    stack_t program_signal_stack;  ///< What the program gave to `sigaltstack`; size 0 for none.
    StackBounds kept_signal_stack; ///< Instead of that, one that the kernel had to keep.

    /// Outlive the thread, so that their memory is reused. Their owners reset them.
    void *slots[static_cast<size_t>(Slot::count)];
    format::Frame frames[max_frames]; ///< Scratch space for a walk.

    void *&slot(Slot which) { return slots[static_cast<size_t>(which)]; }
};

/// The collector's signal stack lies just below each thread's state. It is roomy because Go's
/// handlers, and now and then the program's, run on it too.
inline constexpr size_t signal_stack_bytes = 256 * 1024;
/// The kernel is not told of its top, which is for the frame of a detour.
inline constexpr size_t signal_stack_spare_bytes = 128;

inline StackBounds signal_stack_of(const ThreadState &thread) {
    const auto high = reinterpret_cast<uintptr_t>(&thread);
    return {high - signal_stack_bytes, high};
}

inline StackBounds program_signal_stack_of(const ThreadState &thread) {
    const auto low = reinterpret_cast<uintptr_t>(thread.program_signal_stack.ss_sp);
    return {low, low + thread.program_signal_stack.ss_size};
}

inline bool contains(StackBounds stack, uintptr_t address) {
    return address >= stack.low && address < stack.high;
}

/// Whether the hook that began at `thread.hook_frame` was left by a jump, given that the thread's
/// stack now ends at `frame`.
PROF_EXPORT bool was_hook_abandoned(const ThreadState &thread, uintptr_t frame);

/// Null before a thread is set up and after it has ended. Just a pointer, since initial-exec
/// TLS comes out of every thread's stack.
extern PROF_EXPORT __thread ThreadState *this_thread __attribute__((tls_model("initial-exec")));

} // namespace prof::collector
