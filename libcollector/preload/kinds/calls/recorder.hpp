// Counts and times the calls of one thread.
//
// Each hook reads the cycle counter once, and adds the time since the last hook to the path that
// was running, in the file. So the file is up to date whenever the process dies.
#pragma once

#include "preload/api/call_timer.hpp"
#include "preload/kinds/calls/instance_journal.hpp"
#include "preload/kinds/calls/shadow_stack.hpp"
#include "preload/kinds/calls/units.hpp"

namespace prof::collector::calls {

/// Each also counts in `process_changes`.
extern std::atomic<uint32_t> fork_count, unload_count;

/// What a hook adds to the time of whatever runs after it.
struct HookCosts {
    int64_t entry, exit;
};

/// One caller at a time: a signal handler that interrupts a hook uses the `inner` recorder.
class Recorder {
public:
    enum class Role : uint8_t { stack_only, timing, rehearsal };

    /// Null when memory is out.
    static Recorder *create(Role role);

    // The usual case of these two makes no call, and so saves no registers.

    [[gnu::always_inline]] void enter(const ThreadState &thread, const Event &event) {
        if (!catch_up_quickly(thread)) [[unlikely]]
            return enter_after_changes(thread, event.copy());
        const OpenCall &top = stack.calls[stack.depth];
        Path *path = tree_.likely_child(*top.path, event.function);
        if (path == nullptr || path->stamp != stamp_ || !stack.calls.has_room_for(stack.depth + 1))
            [[unlikely]]
            return enter_anywhere(thread, event.copy());
        const bool is_inlined = top.sp == event.sp;
        if (is_inlined ? !stack.is_inlined_in_top(event)
                       : top.sp - event.sp != path->frame_bytes || !stack.is_called_by_top(event))
            [[unlikely]]
            return enter_anywhere(thread, event.copy());
        begin_counted_call(thread, event, is_inlined, *path);
    }

    [[gnu::always_inline]] void exit(const ThreadState &thread, const Event &event) {
        if (!catch_up_quickly(thread)) [[unlikely]]
            return exit_after_changes(thread, event.copy());
        if (!stack.ends_top_call(event)) [[unlikely]]
            return exit_anywhere(thread, event.copy());
        end_top_call();
        return_to_top_call(thread);
    }

    /// Brings the times up to date.
    void catch_up(const ThreadState &thread) {
        if (!catch_up_quickly(thread) && has_changed(thread))
            catch_up_with_changes(thread);
    }

    /// Leaves out the time since the last call here, and takes up the thread's labels and pauses.
    void restart(const ThreadState &thread);

    /// On a clock signal, which found the thread at `sp`.
    void tick(const ThreadState &thread, uintptr_t sp);
    /// The thread is about to go on at `sp`, after a `setjmp` there.
    void jump(const ThreadState &thread, uintptr_t sp);
    /// The process may end now: open calls count as lasting until here.
    void note_open_calls(const ThreadState &thread);
    void end_thread(const ThreadState &thread);
    /// For a new thread.
    void forget_calls();

    /// The next calls are those of a handler that interrupted a hook of `outer`.
    void start_within(const ThreadState &thread, const Recorder &outer);
    /// Takes the time since `start_within`, or since the last call of this, off that of `outer`.
    void take_time_from(Recorder &outer);

    ShadowStack stack;
    InstanceJournal journal;
    bool has_run; ///< A hook has used it, so the launch is known to be instrumented.
    Recorder *inner;
    uintptr_t busy_sp; ///< For an inner recorder: where its hook is running, or 0.

private:
    static constexpr int64_t calls_between_rehearsals = 32 * 1024;

    struct Circumstances {
        uint64_t paused_ns, unpaused_ns; ///< Two clocks of the process, of which one is running.
        uint32_t forks, unloads;
        bool is_process_paused, is_thread_paused;

        static Circumstances of(const ThreadState &thread);
    };

    /// Differs after any pause, resume, fork or unload, and costs no branch.
    static uint64_t digest(const ThreadState &thread) {
        const uint64_t *clocks = session.file->shared.pause_clocks;
        return __atomic_load_n(&clocks[0], __ATOMIC_RELAXED) +
               __atomic_load_n(&clocks[1], __ATOMIC_RELAXED) +
               2 * process_changes.load(std::memory_order_relaxed) + thread.paused;
    }
    bool has_changed(const ThreadState &thread) const {
        return ((digest(thread) ^ digest_) | stolen_cycles_) != 0;
    }

    [[gnu::always_inline]] bool catch_up_quickly(const ThreadState &thread) {
        if (!is_timing_) [[unlikely]]
            return false;
        const uint64_t cycles = arch::read_cycles();
        // A signal handler that ran before that reading is noticed now.
        std::atomic_signal_fence(std::memory_order_seq_cst);
        if (has_changed(thread)) [[unlikely]]
            return false;
        charge(rate_.to_time(cycles - last_cycles_));
        last_cycles_ = cycles;
        return true;
    }

    void charge(int64_t elapsed) {
        const int64_t time = elapsed - owed_;
        Row &row = *running_;
        clock_ += time;
        row.self += time;
        row.values[self_ns] = to_ns(row.self);
        owed_ = 0;
    }

    int64_t duration_ns(const OpenCall &call) const {
        // At least 1, since 0 stands for no value.
        const int64_t ns = (clock_ - call.start) >> time_fraction_bits;
        return ns > 0 ? ns : 1;
    }

    [[gnu::always_inline]] void begin_call(const Event &event, bool is_inlined, Path *path,
                                           Row *row) {
        const size_t depth = stack.depth;
        OpenCall *calls = &stack.calls[depth];
        calls[1] = {
            {event.function, event.call_site, event.hook_site, is_inlined ? calls[0].sp : event.sp},
            path,
            row,
            clock_,
            is_inlined};
        std::atomic_signal_fence(std::memory_order_seq_cst);
        stack.depth = depth + 1;
    }

    [[gnu::always_inline]] void begin_counted_call(const ThreadState &thread, const Event &event,
                                                   bool is_inlined, Path &path) {
        Row *row = path.row;
        begin_call(event, is_inlined, &path, row);
        running_ = row;
        owed_ = costs_.entry;
        if (++row->values[call_count] % calls_between_rehearsals == 0) [[unlikely]]
            calibrate(thread);
    }

    [[gnu::always_inline]] void return_to_top_call(const ThreadState &thread) {
        Path &path = *stack.calls[stack.depth].path;
        owed_ = costs_.exit;
        if (path.stamp != stamp_) [[unlikely]]
            return run_on(thread, path);
        running_ = path.row;
    }

    [[gnu::always_inline]] void end_top_call() {
        const OpenCall &call = stack.calls[stack.depth--];
        if (call.row == nullptr)
            return;
        int64_t *values = call.row->values;
        const int64_t ns = duration_ns(call);
        // Unsigned, so that a shortest of 0, which stands for none, loses to any.
        if (static_cast<uint64_t>(ns - 1) < static_cast<uint64_t>(values[shortest_ns] - 1))
            values[shortest_ns] = ns;
        if (ns > values[longest_ns])
            values[longest_ns] = ns;
    }

    void end_calls_above(size_t depth);
    void enter_after_changes(const ThreadState &thread, const Event &event);
    void exit_after_changes(const ThreadState &thread, const Event &event);
    void enter_anywhere(const ThreadState &thread, const Event &event);
    void exit_anywhere(const ThreadState &thread, const Event &event);
    void catch_up_with_changes(const ThreadState &thread);
    void adopt_circumstances(const ThreadState &thread);
    void find_paths(const ThreadState &thread);
    void run_on(const ThreadState &thread, Path &path);
    Row &row_of(const ThreadState &thread, Path &path);
    void skip_own_time();

    // In calibration.cpp.
    void calibrate(const ThreadState &thread);
    HookCosts rehearse(const ThreadState &thread);

    Role role_;
    bool is_timing_; ///< Not paused. Every open call then has a path.
    bool is_started_;
    uint64_t digest_;
    uint64_t stolen_cycles_; ///< Since `last_cycles_`, by the inner recorder.
    uint64_t last_cycles_;
    uint64_t stamp_;
    Row *running_;
    int64_t owed_;  ///< The cost of the last hook, which is still to be taken off.
    int64_t clock_; ///< All the time that has been charged.
    CycleRate rate_;
    HookCosts costs_;
    PathTree tree_;
    Circumstances seen_;
    uint32_t root_stack_;
    uint64_t interrupted_at_;
    Recorder *understudy_; ///< Runs the rehearsals.
};

/// The thread's outermost recorder, or null.
inline Recorder *recorder_of(ThreadState &thread) {
    return static_cast<Recorder *>(thread.slot(Slot::calls));
}

} // namespace prof::collector::calls
