#include "preload/kinds/heap/exit.hpp"

#include "arch/saved_registers.hpp"
#include "base/thread_status.hpp"
#include "preload/handler/capture.hpp"
#include "preload/handler/log.hpp"
#include "preload/handler/sampling_signal.hpp"
#include "preload/kinds/heap/footprint.hpp"
#include "preload/kinds/heap/history.hpp"
#include "preload/kinds/heap/leak_search.hpp"
#include "preload/kinds/heap/recorder.hpp"
#include "preload/kinds/hook_work.hpp"
#include "preload/runtime/interpose.hpp"

#include <cstdio>
#include <sys/auxv.h>

namespace prof::collector {
namespace {

using format::LeakSearch;

/// Where the live part of the stack began when the program asked to exit. The frames of `exit`
/// itself have gaps, in which pointers from earlier calls would hide a leak.
struct ExitPoint {
    uint32_t tid; ///< A vfork child shares this memory.
    uintptr_t top;
};
__thread ExitPoint exit_point __attribute__((tls_model("initial-exec")));

std::atomic<const format::FootprintRecord *> examined;

void note_exit_point(uintptr_t top) {
    if (is_active())
        exit_point = {kernel::thread_id(), top};
}

bool has_live_blocks() {
    for (uint32_t number = first_site_number(); number <= last_site_number(); number++)
        if (const Site *site = sites.find(number); site != nullptr && site->values != nullptr &&
                                                   site->sort == Site::blocks &&
                                                   site->values[live_count] != 0)
            return true;
    return false;
}

LeakSearch search_stopped_process(std::span<const StoppedThread> others, uintptr_t top) {
    ProcessMemory memory;
    if (memory.regions().empty())
        return LeakSearch::no_proc;
    measure_fixed_parts(memory);
    if (footprint->search != LeakSearch::not_reached)
        return footprint->search;
    return has_live_blocks() ? search_for_leaks(memory, find_roots(memory, others, top))
                             : LeakSearch::done;
}

void stop_and_search(void *top) {
    // A handler of the program's could move pointers. Samples go on, and are the collector's.
    const SignalBits mask = change_mask(SIG_BLOCK, ~(own_faults | sampling_bit | libc_signals));
    measure_resident_peak();
    std::span<const StoppedThread> others;
    const bool is_stopped = stop_threads_for_exit(others);
    finish_history();
    footprint->search = is_stopped ? search_stopped_process(others, *static_cast<uintptr_t *>(top))
                        : footprint->resident_bytes == 0 ? LeakSearch::no_proc
                                                         : LeakSearch::thread_not_stopped;
    if (footprint->search == LeakSearch::done)
        writer.metric_set_id(format::lost_metrics);
    resume_stopped_threads();
    change_mask(SIG_SETMASK, mask);
}

void examine_from(long, uintptr_t top) {
    if (exit_point.tid == kernel::thread_id())
        top = exit_point.top;
    const ThreadState *thread = this_thread;
    if (thread == nullptr || contains(signal_stack_of(*thread), reinterpret_cast<uintptr_t>(&top)))
        stop_and_search(&top);
    else
        arch::call_on_stack(&top, stop_and_search,
                            signal_stack_of(*thread).high - arch::page_bytes);
}

/// If only libc lies between here and the program's entry point, nothing is left on the stack.
void note_return_from_main(const ThreadState &thread, const arch::Position &caller) {
    constexpr uintptr_t entry_bytes = 128;
    const CodeRange collector = code_at(reinterpret_cast<uintptr_t>(&adopt_thread)).range;
    unwind::FoundFrame frame{caller.pc, caller.sp, 0};
    bool is_below_main = false;
    for (; libc_code.contains(frame.return_address) || collector.contains(frame.return_address);
         frame = find_frame(thread, caller, frame.cfa))
        is_below_main = true;
    // `main` may lie next to the entry point, but its frame is far from the end of the stack.
    if (is_below_main && frame.return_address - getauxval(AT_ENTRY) < entry_bytes &&
        thread.stack.high - frame.cfa < entry_bytes / 2)
        note_exit_point(frame.cfa);
}

void before_last_exit_handler(int, void *) {
    if (!is_active() || confined != Confined::none)
        return;
    // This is what `exit` does next. It may need other threads, so it must come before they stop.
    if (ThreadStatus(kernel::thread_id()).number("Threads") > 1)
        fcloseall();
    const Hook hook;
    const arch::Position caller = arch::caller_of(PROF_THIS_FRAME);
    if (ThreadState *thread = hook.thread())
        with_stack_room(*thread, [&] { note_return_from_main(*thread, caller); });
    else if (this_thread == nullptr && session.pid == kernel::process_id())
        examine_memory_at_exit(); // The last thread has ended, and no callback will run.
}

PROF_NEXT_AS(next_on_exit, "on_exit", int(void (*)(int, void *), void *));

} // namespace

void watch_for_exit() {
    next_on_exit(before_last_exit_handler, nullptr);
}

void examine_memory_at_exit() {
    if (footprint == nullptr || examined.exchange(footprint) == footprint)
        return;
    // The signal that stops a thread, or the calls of its handler, could kill a confined one.
    if (confined != Confined::none) {
        finish_history();
        footprint->search = LeakSearch::confined;
        return;
    }
    arch::call_with_saved_registers(0, examine_from);
}

// They are not declared to end the process, so that they jump and leave no frame.
#define PROF_INTERPOSE_EXIT(name)                                                                  \
    PROF_INTERPOSE(void, name, int status) {                                                       \
        arch::call_with_saved_registers(status, [](long code, uintptr_t top) {                     \
            note_exit_point(top);                                                                  \
            next_##name(static_cast<int>(code));                                                   \
        });                                                                                        \
    }
PROF_INTERPOSE_EXIT(exit)
PROF_INTERPOSE_EXIT(_exit)
PROF_INTERPOSE_EXIT(_Exit)

} // namespace prof::collector
