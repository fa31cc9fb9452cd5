// Times one call that may block. Nothing here changes errno.
#pragma once

#include "base/hash.hpp"
#include "preload/handler/capture.hpp"
#include "preload/handler/log.hpp"
#include "preload/handler/modules.hpp"
#include "preload/kinds/callee.hpp"
#include "preload/kinds/ledgers.hpp"

namespace prof::collector {

/// A kind's metrics: the time waited, any others, then `wall_metric`.
using WaitMetrics = std::span<const format::MetricDescription>;

inline WaitMetrics recorded_part(WaitMetrics metrics) {
    return metrics.first(metrics.size() - (records_wall() ? 0 : 1));
}

/// So that a program which never waits has the metrics too.
inline void declare_metrics(WaitMetrics metrics) {
    if (is_active())
        writer.metric_set_id(recorded_part(metrics));
}

/// What a wait is for. `labels` runs inside a `Hook`; without it the row has the thread's alone.
struct Subject {
    uint32_t (*labels)(ThreadState &thread, uintptr_t which);
    uintptr_t which;
};

/// The list `parent` and the label `call`.
inline uint32_t call_labels(Ledger &ledger, uint32_t parent, Callee callee) {
    const uint64_t hash = mix_words(reinterpret_cast<uintptr_t>(callee.name), parent);
    Ledger::CallLabel &known = ledger.call_labels[hash % std::size(ledger.call_labels)];
    if (known.name != callee.name || known.parent != parent)
        known = {callee.name, parent,
                 writer.label_id(parent, "call", callee.name,
                                 callee.entry != nullptr ? frame_at(callee.entry()) : 0)};
    return known.id;
}

/// Has no destructor: cancellation and jumps pass it by, and the ledger then closes the wait.
class Wait {
public:
    /// Takes the stack, even during a pause, which may end before the wait does.
    [[gnu::always_inline]] Wait(WaitMetrics metrics, Callee callee, Subject subject = {})
        : callee_(callee) {
        begin(recorded_part(metrics), subject, PROF_THIS_FRAME);
    }

    /// Before `end`. Adds to the values that follow the time waited.
    [[gnu::noinline]] void count(std::initializer_list<int64_t> amounts) const {
        if (!is_counted_)
            return;
        const Hook hook;
        if (hook.thread() == nullptr || !is_valid())
            return;
        int64_t *value = row_.values;
        for (const int64_t amount : amounts)
            *++value += amount;
    }

    /// Before `end`, where only the result tells what the call was for.
    [[gnu::noinline]] void relabel(Subject subject) {
        const Hook hook;
        if (ThreadState *thread = hook.thread(); thread != nullptr && is_valid())
            with_stack_room(*thread, [&] { find_row(*ledger_, subject); });
    }

    [[gnu::noinline]] void end() {
        const Hook hook;
        if (ThreadState *thread = hook.thread(); thread != nullptr && is_valid())
            with_stack_room(*thread, [&] { end(*ledger_); });
    }

private:
    // The thread's CPU clock costs a system call. For a moment after a reading, the thread is taken
    // to have kept running.
    static constexpr uint64_t cpu_reading_lasts_ns = 30'000;

    /// A fork child may return from a call that its parent began.
    bool is_valid() const { return ledger_ != nullptr && is_active() && image_ == image_key(); }

    bool find_row(Ledger &ledger, Subject subject) {
        ThreadState &thread = *ledger.thread;
        const uint32_t labels =
            subject.labels != nullptr ? subject.labels(thread, subject.which) : thread.labels;
        int64_t *values = counters_for(thread, metric_set_, with_history(row_.count), stack_,
                                       call_labels(ledger, labels, callee_));
        if (values != nullptr)
            row_.values = values;
        return values != nullptr;
    }

    [[gnu::noinline]] void begin(WaitMetrics metrics, Subject subject, const void *frame) {
        const Hook hook;
        if (ThreadState *thread = hook.thread())
            with_stack_room(*thread, [&] { begin(*thread, metrics, subject, frame); });
        else
            warn_of_loss();
    }

    [[gnu::noinline]] void begin(ThreadState &thread, WaitMetrics metrics, Subject subject,
                                 const void *frame) {
        Ledger *ledger = ledger_of(thread);
        if (ledger == nullptr)
            return warn_of_loss();
        metric_set_ = writer.metric_set_id(metrics);
        row_.count = static_cast<uint32_t>(metrics.size());
        stack_ = capture_stack(thread, arch::caller_of(frame)).id;
        if (!find_row(*ledger, subject))
            return warn_of_loss();
        ledger_ = ledger;
        image_ = image_key();
        is_counted_ = is_recording(thread);
        open(*ledger, reinterpret_cast<uintptr_t>(frame));
    }

    void open(Ledger &ledger, uintptr_t frame) {
        const uint64_t time = now(), recorded = ledger.recorded_time(time);
        if (ledger.since.load(std::memory_order_relaxed) != 0 ||
            time - ledger.cpu_read_time >= cpu_reading_lasts_ns)
            ledger.settle(time, recorded);
        if (frame == ledger.interrupted_frame)
            ledger.interrupted_frame = 0;
        cpu_at_start_ = ledger.cpu_ns + (time - ledger.cpu_read_time);
        ledger.update_remainder(time, recorded);
        ledger.frame = frame;
        ledger.open(row_, time, recorded, false);
        serial_ = ledger.serial;
    }

    void end(Ledger &ledger) {
        const uint64_t time = now(), recorded = ledger.recorded_time(time);
        uint64_t since = 0;
        if (ledger.serial == serial_) {
            ledger.running->since = 0;
            since = ledger.since.exchange(0);
        } else {
            // A wait in a signal handler closed this one, which has gone on since that ended.
            ledger.close_abandoned(recorded);
            ledger.running->since = ledger.since = 0;
            ledger.interrupted_frame = 0;
            since = ledger.last_end;
            cpu_at_start_ = ledger.cpu_ns;
        }
        const uint64_t elapsed = since != 0 ? excess(recorded, since) : 0;
        const uint64_t absent = records_wall() && elapsed >= Ledger::shortest_block_ns
                                    ? time_blocked(ledger, time, recorded, elapsed)
                                    : 0;
        ledger.add(row_, ledger.start_of_wait(time, elapsed), elapsed, elapsed - absent);
        ledger.last_end = recorded;
        ledger.update_remainder(time, recorded);
    }

    /// The part of `elapsed` that is neither CPU time nor waiting for a CPU.
    uint64_t time_blocked(Ledger &ledger, uint64_t time, uint64_t recorded,
                          uint64_t elapsed) const {
        const uint64_t absent =
            excess(elapsed, excess(ledger.read_cpu(time, recorded), cpu_at_start_));
        if (absent < Ledger::shortest_block_ns)
            return absent;
        const Ledger::Switches switches = ledger.read_switches();
        if (switches.slept || !switches.was_preempted)
            return absent;
        ledger.add_to_stand_in(format::runnable_stack, time, absent);
        return 0;
    }

    static void warn_of_loss() {
        if (is_active() && !is_confined())
            writer.warn(
                "waits-lost",
                "some waits or I/O calls were not counted: there was no room, or they came from a "
                "signal handler that interrupted the collector",
                1);
    }

    Callee callee_;
    Ledger *ledger_ = nullptr; ///< Null if the call is not being timed.
    WaitRow row_{};
    uint64_t image_ = 0, serial_ = 0, cpu_at_start_ = 0;
    uint32_t metric_set_ = 0, stack_ = 0;
    bool is_counted_ = false;
};

} // namespace prof::collector
