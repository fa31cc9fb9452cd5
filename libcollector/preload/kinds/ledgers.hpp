// Makes each thread's ledger, keeps it fresh, and closes it.
#pragma once

#include "base/arena.hpp"
#include "preload/kinds/ledger.hpp"

namespace prof::collector {
namespace ledgers {

inline std::atomic<Ledger *> made_here;

inline Ledger *current(ThreadState &thread) {
    auto *ledger = static_cast<Ledger *>(thread.slot(Slot::ledger));
    return ledger != nullptr && ledger->is_current() ? ledger : nullptr;
}

/// Also keeps the remainder fresh, in case the process is killed.
inline void tick(ThreadState &thread, uintptr_t sp) {
    Ledger *ledger = current(thread);
    if (ledger == nullptr || ledger->maker != &made_here || ledger->is_in_timed_call(sp))
        return;
    const uint64_t time = now(), recorded = ledger->recorded_time(time);
    const bool was_in_call = ledger->since != 0;
    ledger->look_back(time, recorded);
    ledger->update_remainder(time, recorded);
    // The signal may have come before the call, which is then not always trapped again.
    if (was_in_call && sp == ledger->trapped_sp)
        ledger->open(ledger->row, time, recorded, true);
}

inline void end_thread(ThreadState &thread) {
    Ledger *ledger = current(thread);
    if (ledger == nullptr)
        return;
    const uint64_t time = now(), recorded = ledger->recorded_time(time);
    ledger->settle(time, recorded);
    ledger->update_remainder(time, recorded);
    ledger->thread_id = 0;
}

/// Another thread, if it is still blocked, gets its wait so far. It may yet go on.
inline void add_wait_so_far(Ledger &ledger, uint64_t time, uint64_t recorded) {
    uint64_t since = ledger.since;
    const WaitRow row = ledger.row;
    if (since != 0) {
        if (since < recorded && ledger.since.compare_exchange_strong(since, recorded))
            ledger.add(row, ledger.start_of_wait(time, recorded - since), recorded - since, 0);
        return;
    }
    // Had it been running, a tick would have found it.
    since = ledger.cpu_read_recorded;
    if (records_wall() && since + longest_tick_ns < recorded &&
        ledger.cpu_read_recorded.compare_exchange_strong(since, recorded))
        ledger.add({log_counters(ledger.thread_id, writer.metric_set_id(wall_alone),
                                 with_history(1), format::other_stack, 0),
                    1},
                   time - (recorded - since), recorded - since, 0);
}

inline void end_image(ThreadState &ending) {
    for (Ledger *ledger = made_here; ledger != nullptr; ledger = ledger->next) {
        if (ledger->thread_id == 0 || !ledger->is_current())
            continue;
        const uint64_t time = now(), recorded = ledger->recorded_time(time);
        if (ledger->thread == &ending)
            ledger->settle(time, recorded);
        else
            add_wait_so_far(*ledger, time, recorded);
        ledger->running->since = 0;
        ledger->update_remainder(time, recorded);
    }
}

inline constexpr KindCallbacks callbacks = {
    .thread_ending = end_thread, .image_ending = end_image, .ticked = tick};

inline Ledger *make(ThreadState &thread) {
    auto *ledger = static_cast<Ledger *>(allocate_forever(sizeof(Ledger)));
    if (ledger == nullptr)
        return nullptr;
    ledger->thread = &thread;
    ledger->maker = &made_here;
    Ledger *before = made_here;
    do
        ledger->next = before;
    while (!made_here.compare_exchange_weak(before, ledger));
    if (before == nullptr)
        register_kind(callbacks);
    thread.slot(Slot::ledger) = ledger;
    return ledger;
}

/// When it was spent is unknown, so its span is the thread's life.
inline void start_remainder(Ledger &ledger, const ThreadState &thread) {
    const uint32_t metric_set = writer.metric_set_id(wall_alone);
    ledger.remainder = log_counters(thread.id, metric_set, 1, format::other_stack, 0);
    ledger.remainder_span = ledger.remainder != nullptr
                                ? log_span(ledger.remainder, 1, thread.record->start_time, 0)
                                : nullptr;
}

[[gnu::noinline]] inline Ledger *start(ThreadState &thread) {
    auto *ledger = static_cast<Ledger *>(thread.slot(Slot::ledger));
    if (ledger == nullptr)
        ledger = make(thread);
    auto *running = writer.begin_record<format::RunningRecord>();
    if (ledger == nullptr || running == nullptr || thread.record == nullptr)
        return nullptr;
    running->thread = thread.id;
    commit(running);
    ledger->running = running;
    ledger->since = 0;
    ledger->waited_ns = 0;
    ledger->absent_ns = 0;
    ledger->cpu_read_time = 0;
    ledger->interrupted_frame = 0;
    for (Ledger::CallLabel &label : ledger->call_labels)
        label.name = nullptr;
    const uint64_t time = now(), recorded = ledger->recorded_time(time);
    ledger->first_time = recorded - (is_recording(thread) ? time - thread.record->start_time : 0);
    if (records_wall())
        start_remainder(*ledger, thread);
    ledger->look_back(time, recorded);
    ledger->image = image_key();
    ledger->thread_id = thread.id;
    return ledger;
}

} // namespace ledgers

/// Null when there is no room. Call it inside a `Hook`.
inline Ledger *ledger_of(ThreadState &thread) {
    Ledger *ledger = ledgers::current(thread);
    return ledger != nullptr ? ledger : ledgers::start(thread);
}

} // namespace prof::collector
