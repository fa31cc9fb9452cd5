#include "preload/runtime/fork_in_hook.hpp"

#include "base/kernel.hpp"
#include "base/mappings.hpp"
#include "preload/handler/log.hpp"
#include "preload/handler/session.hpp"

#include <sys/mman.h>

namespace prof::collector {
namespace {

/// Set for good, since another thread or a nested handler may be forking too. From then on an
/// ordinary child wipes the tables itself.
std::atomic<bool> keeps_tables_on_fork;
/// For good: its own children may return to the hook too.
bool is_detached;

void advise_wiped_mappings(int advice) {
    for_each_own_mapping(
        [=](uintptr_t start, uintptr_t end) {
            kernel::call(SYS_madvise, start, end - start, advice);
        },
        AfterFork::wiped);
}

bool end_fork_in_hook() {
    if (this_thread == nullptr || this_thread->forks_in_hook == 0)
        return false;
    this_thread->forks_in_hook--;
    return true;
}

} // namespace

void before_fork() {
    ThreadState *thread = this_thread;
    if (thread == nullptr)
        return;
    if (thread->hook_frame == 0 ||
        was_hook_abandoned(*thread, reinterpret_cast<uintptr_t>(__builtin_frame_address(0)))) {
        thread->forks_in_hook = 0; // A handler may have jumped out of one.
        return;
    }
    thread->forks_in_hook++;
    keeps_tables_on_fork = true;
    advise_wiped_mappings(MADV_KEEPONFORK);
    if (is_active())
        writer.warn("fork-in-handler",
                    "a signal handler forked while it had interrupted the collector, so that child "
                    "is recorded only if it runs another program");
}

void after_fork_in_parent() {
    end_fork_in_hook();
}

bool detach_if_forked_in_hook() {
    if (!end_fork_in_hook() && !is_detached) {
        if (keeps_tables_on_fork.exchange(false)) {
            advise_wiped_mappings(MADV_DONTNEED);
            advise_wiped_mappings(MADV_WIPEONFORK);
        }
        return false;
    }
    is_detached = true;
    recording.detach();
    // Not null, since the hook may still use them.
    static format::ProcessRecord process;
    static format::ThreadRecord thread;
    session.process = &process;
    if (this_thread != nullptr)
        this_thread->record = &thread;
    return true;
}

} // namespace prof::collector
