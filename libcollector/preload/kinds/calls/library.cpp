// Ties the recorders to the lives of the process, its threads and its regions.

#include "preload/kinds/calls/library.hpp"

#include "preload/handler/log.hpp"

namespace prof::collector::calls {
namespace {

bool is_counting_calls() {
    return (session.settings.kinds & format::Kind::calls) != 0;
}

/// A callback that goes to the thread's recorder, if it has one.
template <auto method, class... Arguments>
void to_recorder(ThreadState &thread, Arguments... arguments) {
    if (Recorder *recorder = recorder_of(thread))
        (recorder->*method)(thread, arguments...);
}

// In every image, so that a run with no calls still has the metrics. A call logs them as measured.
void log_call_metrics() {
    if (is_counting_calls())
        writer.metric_set_id(format::call_metrics, format::not_measured);
}

constexpr KindCallbacks call_callbacks{
    .thread_started =
        [](ThreadState &thread) {
            if (Recorder *recorder = recorder_of(thread))
                recorder->forget_calls();
        },
    .thread_ending = to_recorder<&Recorder::end_thread>,
    .forked =
        [](ThreadState &thread) {
            fork_count++;
            process_changes++;
            log_call_metrics();
            to_recorder<&Recorder::restart>(thread);
        },
    .image_ending = to_recorder<&Recorder::note_open_calls>,
    .ticked = to_recorder<&Recorder::tick, uintptr_t>,
    .walk_shadow_stack = walk_shadow_stack,
};

constexpr CallTimer region_timer{
    .stop =
        [](ThreadState &thread) {
            if (Recorder *recorder = recorder_of(thread))
                recorder->catch_up(thread);
        },
    .restart = to_recorder<&Recorder::restart>,
    .open_instance =
        [](ThreadState &thread) {
            if (Recorder *recorder = ensure_recorder(thread))
                recorder->journal.open();
        },
    .instance_rows = [](ThreadState &thread) -> size_t {
        return recorder_of(thread) != nullptr ? recorder_of(thread)->journal.row_count() : 0;
    },
    .write_rows = [](ThreadState &thread,
                     int64_t *rows) { recorder_of(thread)->journal.write(rows); },
    .close_instance =
        [](ThreadState &thread) {
            if (Recorder *recorder = recorder_of(thread))
                recorder->journal.close();
        },
    .instance_metrics = {format::call_metrics, InstanceJournal::values_in_instance},
};

// Also from the first hook, as the constructors of the program's libraries run before this one's.
[[gnu::constructor]] void start_calls() {
    static std::atomic<bool> is_started;
    if (!is_active() || is_started.exchange(true))
        return;
    register_kind(call_callbacks);
    if (is_counting_calls()) {
        start_cycle_rate();
        log_call_metrics();
        call_timer = &region_timer;
    }
}

} // namespace

Recorder *ensure_recorder(Recorder *&place) {
    if (place != nullptr)
        return place;
    start_calls();
    Recorder *expected = nullptr;
    Recorder *created =
        Recorder::create(is_counting_calls() ? Recorder::Role::timing : Recorder::Role::stack_only);
    // A signal handler may have made one meanwhile.
    __atomic_compare_exchange_n(&place, &expected, created, false, __ATOMIC_SEQ_CST,
                                __ATOMIC_SEQ_CST);
    return place;
}

} // namespace prof::collector::calls
