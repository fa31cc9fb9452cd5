// The sources of one thread's samples.
#pragma once

#include "format/records.hpp"

#include <ucontext.h>

namespace prof::collector {

inline constexpr uint64_t longest_tick_ns = 10'000'000;
/// A clock's signal that comes after more CPU time than this was blocked.
inline constexpr uint64_t late_signal_ns = 25'000'000;

/// A perf event that lives on in one mapped page, its descriptor closed.
struct PerfEvent {
    void *page;
    int signal_fd; ///< The stale number that its signals carry.
};

/// See call_budget.hpp.
struct CallBudget {
    uint64_t start_cpu_ns, start_time; ///< Of the window.
    uint32_t traps, window;
    uint32_t rest_ticks; ///< How long the last rest was.
    uint32_t user_ticks; ///< In a row, during this rest.
};

/// The fine clock. See fence.hpp.
struct Fence {
    enum Selector : char { lets_calls_pass, traps_calls };
    char selector;     ///< The kernel reads it at each system call.
    bool has_dispatch; ///< Traps are the collector's, also while dispatch is off for a time.
    bool is_dispatch_on, has_timer, is_up, is_timer_set;
    bool has_sampled;        ///< At the last signal.
    bool has_missed_calls;   ///< It was down for some that it knows nothing about.
    format::TickCause cause; ///< Of the last lowering.
    int timer;
    uint64_t period_cpu_ns; ///< The thread's clock at the start of the next sample's period.
    uint64_t offset_ns;     ///< Where in that period it is due.
    uint64_t seen_cpu_ns, seen_time; ///< That clock and `now`, at the last signal.
    uint64_t lowered_cpu_ns;         ///< While it is down: from where the next tick counts.
    uint32_t resting_ticks;          ///< It stays down for so many more.
    uint32_t events;                 ///< Traps and signals.
    long sleeps;                     ///< How many, at the last look for a tracer.
    CallBudget budget;
    /// While a stand-in lets in a sample that belongs to the call that it has interrupted.
    const ucontext_t *left_call;
    uintptr_t stand_in_frame;

    uint64_t due_cpu_ns() const { return period_cpu_ns + offset_ns; }
};

struct ThreadClocks {
    const void *image; ///< Whose they are: a fork child inherits this memory, but no clock.
    PerfEvent user_time;
    PerfEvent counters[format::max_counters];
    Fence fence;
    format::TicksRecord *ticks_record;
    double system_share; ///< Of the last few ticks.
    int timer;
    bool has_timer;
    bool in_first_period;
    bool is_in_crowd; ///< It has only the timer, until its first tick. See crowds.hpp.
    uint32_t ticks;
    uint64_t period_ns;
    uint64_t accounted_cpu_ns; ///< The thread's clock when it was last added to its record.
    uint64_t accounted_time, accounted_pause_clock;    ///< `now` and `paused_ns` at that moment.
    uint64_t tick_cpu_ns, tick_total_ns, tick_user_ns; ///< The clocks at the last tick.
    uint64_t first_period_deadline_ns;                 ///< In the user time that ticks count.
    uint64_t owed_user_ns, owed_tick_ns; ///< Seen by the perf event and the timer, but not logged.
    uint64_t due_ns;                     ///< How much must be owed before the timer takes a sample.
    uint64_t sampled_registers;          ///< Their digest at the last perf signal.
    uint64_t rest_until; ///< No walk before this time, after one that was very long.
};

} // namespace prof::collector
