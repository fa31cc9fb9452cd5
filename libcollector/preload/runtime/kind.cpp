#include "preload/runtime/kind.hpp"

#include "base/time.hpp"
#include "preload/handler/clocks.hpp"

namespace prof::collector {
namespace {

// What the thread has used so far belongs to the state that is ending.
void account_before_change() {
    if (this_thread != nullptr)
        account_cpu(*this_thread);
}

} // namespace

void notify_kinds(void (*KindCallbacks::*callback)(ThreadState &)) {
    ThreadState *thread = this_thread;
    if (thread == nullptr || !is_active())
        return;
    // Even where this interrupts another hook: the thread or the image may never return to it.
    const Hook hook;
    for_each_kind([&](const KindCallbacks &kind) {
        if (kind.*callback != nullptr)
            (kind.*callback)(*thread);
    });
}

void set_process_paused(bool paused) {
    if (!is_active())
        return;
    account_before_change();
    store_paused(paused != is_toggled());
    if (format::ProcessRecord *record = session.process) // Null if a handler has just forked.
        record->ended_paused = is_process_paused();
}

void set_thread_paused(bool paused) {
    ThreadState *thread = is_active() ? adopt_thread() : nullptr;
    if (thread == nullptr)
        return;
    account_before_change();
    const uint64_t time = now(), before = paused_ns(*thread, time);
    thread->paused = paused;
    thread->pause_clock_offset += before - paused_ns(*thread, time);
}

} // namespace prof::collector
