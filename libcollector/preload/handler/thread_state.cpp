#include "preload/handler/thread_state.hpp"

namespace prof::collector {

__thread ThreadState *this_thread;

bool was_hook_abandoned(const ThreadState &thread, uintptr_t frame) {
    // A handler runs deeper on the stack that it interrupted, or on an alternate stack. That can be
    // an array in one of the thread's own frames.
    const auto is_on_usual_stack = [&](uintptr_t address) {
        return contains(thread.stack, address) && !contains(thread.kept_signal_stack, address) &&
               !contains(program_signal_stack_of(thread), address);
    };
    if (!is_on_usual_stack(frame))
        return false;
    if (!is_on_usual_stack(thread.hook_frame) || frame >= thread.hook_frame)
        return true;
    // A live hook holds the address of its thread.
    return *reinterpret_cast<ThreadState *const *>(thread.hook_frame) != &thread;
}

} // namespace prof::collector
