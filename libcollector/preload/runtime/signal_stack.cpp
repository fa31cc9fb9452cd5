#include "preload/runtime/signal_stack.hpp"

#include "base/signal_set.hpp"
#include "preload/runtime/errors.hpp"

#include <utility>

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

/// Returns the old stack, and whether it was replaced. Call it with signals blocked: it swaps first
/// and asks afterwards, which spares each thread two system calls.
template <class Test>
std::pair<stack_t, bool> replace_kernel_stack_if(const stack_t &wanted, Test is_replaceable) {
    stack_t old{};
    if (kernel::call(SYS_sigaltstack, &wanted, &old) != 0)
        return {kernel_signal_stack(), false};
    if (is_replaceable(old))
        return {old, true};
    kernel::call(SYS_sigaltstack, &old, nullptr);
    return {old, false};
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
    // Only the kernel can disarm a stack while a handler runs on it, so such a one stays.
    const auto [current, replaced] = replace_kernel_stack_if(
        collector_stack_of(thread), [](stack_t old) { return (old.ss_flags & auto_disarm) == 0; });
    thread.program_signal_stack = replaced ? current : no_stack;
    const auto low = reinterpret_cast<uintptr_t>(current.ss_sp);
    thread.kept_signal_stack = replaced ? StackBounds{} : StackBounds{low, low + current.ss_size};
}

bool is_on_program_signal_stack(const ThreadState &thread) {
    return contains(program_signal_stack_of(thread),
                    reinterpret_cast<uintptr_t>(__builtin_frame_address(0)));
}

bool remove_signal_stack(ThreadState &thread) {
    const auto is_own = [&](stack_t old) { return old.ss_sp == collector_stack_of(thread).ss_sp; };
    const auto [old, replaced] = replace_kernel_stack_if(program_view(thread), is_own);
    return replaced || !is_own(old);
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
