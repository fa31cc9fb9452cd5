#include "preload/runtime/signal_stack.hpp"

#include "base/signal_set.hpp"
#include "preload/runtime/errors.hpp"

namespace prof::collector {
namespace {

constexpr stack_t no_stack{nullptr, SS_DISABLE, 0};
constexpr int auto_disarm = static_cast<int>(1U << 31);

stack_t collector_stack_of(const ThreadState &thread) {
    return {reinterpret_cast<void *>(signal_stack_of(thread).low), 0,
            signal_stack_bytes - signal_stack_spare_bytes};
}

stack_t kernel_signal_stack() {
    stack_t current{};
    kernel::call(SYS_sigaltstack, nullptr, &current);
    return current;
}

bool is_installed(const ThreadState &thread) {
    return kernel_signal_stack().ss_sp == collector_stack_of(thread).ss_sp;
}

stack_t program_view(const ThreadState &thread) {
    stack_t stack = thread.program_signal_stack;
    if (stack.ss_size == 0)
        return no_stack;
    stack.ss_flags = is_on_program_signal_stack(thread) ? SS_ONSTACK : 0;
    return stack;
}

long replace_program_stack(ThreadState &thread, const stack_t *wanted, stack_t *old) {
    const stack_t before = program_view(thread);
    if (wanted != nullptr) {
        if (before.ss_flags == SS_ONSTACK)
            return -EPERM;
        // The kernel judges the request, and then gives it up again.
        if (const long error = kernel::call(SYS_sigaltstack, wanted, nullptr); error < 0)
            return error;
        install_signal_stack(thread);
    }
    if (old == nullptr)
        return 0;
    // The kernel writes first, to judge the pointer.
    const long result = kernel::call(SYS_sigaltstack, nullptr, old);
    if (result == 0)
        *old = before;
    return result;
}

} // namespace

void install_signal_stack(ThreadState &thread) {
    const stack_t current = kernel_signal_stack(), own = collector_stack_of(thread);
    // Only the kernel can disarm a stack while a handler runs on it, so such a one stays.
    const bool replaced =
        (current.ss_flags & auto_disarm) == 0 && kernel::call(SYS_sigaltstack, &own, nullptr) == 0;
    thread.program_signal_stack = replaced ? current : no_stack;
    const auto low = reinterpret_cast<uintptr_t>(current.ss_sp);
    thread.kept_signal_stack = replaced ? StackBounds{} : StackBounds{low, low + current.ss_size};
}

bool is_on_program_signal_stack(const ThreadState &thread) {
    return contains(program_signal_stack_of(thread),
                    reinterpret_cast<uintptr_t>(__builtin_frame_address(0)));
}

bool remove_signal_stack(ThreadState &thread) {
    const stack_t programs = program_view(thread);
    return !is_installed(thread) || kernel::call(SYS_sigaltstack, &programs, nullptr) == 0;
}

} // namespace prof::collector

using namespace prof::collector;

PROF_INTERPOSER int sigaltstack(const stack_t *wanted, stack_t *old) noexcept {
    ThreadState *thread = this_thread;
    if (thread == nullptr || thread->tid != kernel::thread_id()) {
        const long result = prof::arch::system_call(SYS_sigaltstack, wanted, old);
        if (result == 0 && thread != nullptr && old != nullptr &&
            old->ss_sp == collector_stack_of(*thread).ss_sp)
            *old = program_view(*thread);
        return to_libc_result(result);
    }
    const AllSignalsBlocked blocked;
    if (is_installed(*thread))
        return to_libc_result(replace_program_stack(*thread, wanted, old));
    const long result = kernel::call(SYS_sigaltstack, wanted, old);
    if (result == 0 && wanted != nullptr)
        install_signal_stack(*thread);
    return to_libc_result(result);
}
