#include "preload/runtime/fork_in_hook.hpp"

#include "base/kernel.hpp"
#include "base/mappings.hpp"
#include "preload/handler/log.hpp"
#include "preload/handler/session.hpp"

#include <sys/mman.h>
#include <utility>

namespace prof::collector {
namespace {

/// While there are any, the fork of another thread does not wipe either.
std::atomic<uint32_t> forks_in_hooks;
/// For good: its own children may return to the hook too.
bool is_detached;

void advise_wiped_mappings(int advice) {
    for_each_own_mapping(
        [=](uintptr_t start, uintptr_t end) {
            kernel::call(SYS_madvise, start, end - start, advice);
        },
        AfterFork::wiped);
}

bool take_fork_in_hook() {
    return this_thread != nullptr && std::exchange(this_thread->forks_in_hook, false);
}

} // namespace

void before_fork() {
    ThreadState *thread = this_thread;
    if (thread == nullptr || thread->hook_frame == 0 || !is_active() ||
        was_hook_abandoned(*thread, reinterpret_cast<uintptr_t>(__builtin_frame_address(0))))
        return;
    writer.warn("fork-in-handler",
                "a signal handler forked while it had interrupted the collector, so that child is "
                "recorded only if it runs another program");
    thread->forks_in_hook = true;
    forks_in_hooks++;
    advise_wiped_mappings(MADV_KEEPONFORK);
}

void after_fork_in_parent() {
    if (!take_fork_in_hook())
        return;
    advise_wiped_mappings(MADV_WIPEONFORK);
    forks_in_hooks--;
}

bool detach_if_forked_in_hook() {
    if (!take_fork_in_hook() && !is_detached) {
        if (forks_in_hooks != 0) {
            advise_wiped_mappings(MADV_DONTNEED);
            advise_wiped_mappings(MADV_WIPEONFORK);
            forks_in_hooks = 0;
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
