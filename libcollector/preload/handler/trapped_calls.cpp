#include "preload/handler/trapped_calls.hpp"

#include "arch/detour.hpp"
#include "base/readable.hpp"
#include "preload/handler/call_budget.hpp"
#include "preload/handler/clocks.hpp"
#include "preload/handler/fence.hpp"
#include "preload/handler/interrupted_calls.hpp"
#include "preload/handler/kinds.hpp"
#include "preload/handler/loaded_objects.hpp"
#include "preload/handler/sampling_signal.hpp"
#include "preload/handler/session.hpp"
#include "preload/handler/signal_handlers.hpp"

#include <linux/userfaultfd.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>

namespace prof::collector {
namespace {

using arch::InterruptedCall;

enum class Route {
    masked,    ///< A detour with the sampling signal blocked.
    plain,     ///< A detour for a call that is about the mask, and that no signal interrupts.
    unfenced,  ///< A detour with the fence down, which then asks for it to be raised.
    fork,      ///< Likewise, but only the parent asks.
    frameless, ///< The detour of `rt_sigreturn`.
    in_place,  ///< The fence stays down until the next tick.
};

/// Later ones may bring a mask of their own.
constexpr long last_known_call = 469;

std::atomic<bool> has_signalfd_for_samples;

template <class T>
const T *readable(long address) {
    return is_readable(static_cast<uintptr_t>(address), sizeof(T))
               ? reinterpret_cast<const T *>(address)
               : nullptr;
}

/// Before glibc 2.34, libpthread is a part of it.
bool is_in_libc(uintptr_t address) {
    const link_map *map = object_at(address).map;
    return map == object_at(libc_syscall_address.load()).map ||
           map == object_at(reinterpret_cast<uintptr_t>(&pthread_getspecific)).map;
}

Route retire(TickCause cause) {
    retire_fences(cause);
    return Route::in_place;
}

Route route_mask_change(const InterruptedCall &call, const ucontext_t &context) {
    const auto how = static_cast<int>(call.argument(0));
    const SignalBits *wanted =
        how == SIG_BLOCK || how == SIG_SETMASK ? readable<SignalBits>(call.argument(1)) : nullptr;
    if (wanted == nullptr || (*wanted & trap_bit) == 0)
        return Route::plain;
    // The request stays pending until the mask is restored. When libc or the collector blocks
    // everything for itself, that is soon, and in between it looks for no signal.
    const bool is_for_libc =
        (*wanted & libc_signals) == libc_signals && is_in_libc(call.return_address());
    return is_for_libc || has_interrupted_collector(context) ? Route::unfenced : Route::in_place;
}

Route route_return(const ucontext_t &context) {
    const uintptr_t address = arch::stack_pointer(context) + arch::signal_context_offset;
    auto *frame = reinterpret_cast<ucontext_t *>(address);
    if (!is_readable(address, offsetof(ucontext_t, uc_sigmask) + sizeof(SignalBits)) ||
        (bits_of(frame->uc_sigmask) & trap_bit) != 0 ||
        frame->uc_stack.ss_sp != context.uc_stack.ss_sp)
        return Route::in_place;
    arch::TrappedCall(*frame).mark_as_made();
    return Route::frameless;
}

Route route_action_change(const InterruptedCall &call) {
    const auto *action = readable<arch::SignalAction>(call.argument(1));
    const auto signal = static_cast<int>(call.argument(0));
    if (action == nullptr)
        return Route::plain;
    const bool is_harmless = signal == SIGSYS ? action->handler == on_system_call_signal
                             : is_function(action->handler)
                                 ? (action->mask & trap_bit) == 0
                                 : signal != sampling_signal || action->handler != nullptr;
    return is_harmless ? Route::plain : retire(TickCause::own_signals);
}

Route route_process_control(const InterruptedCall &call) {
    const auto request = static_cast<int>(call.argument(0));
    return request == PR_SET_SECCOMP || request == PR_SET_SYSCALL_USER_DISPATCH
               ? retire(TickCause::own_sandbox)
               : Route::masked;
}

// A detour must find its frame again.
Route route_memory_change(const InterruptedCall &call, const ucontext_t &context) {
    const auto start = static_cast<uintptr_t>(call.argument(0));
    const uintptr_t bytes = static_cast<uintptr_t>(call.argument(1)) + arch::page_bytes;
    return start != 0 && arch::stack_pointer(context) - start < bytes ? Route::in_place
                                                                      : Route::masked;
}

Route unfenced_if(long own_mask) {
    return own_mask != 0 ? Route::unfenced : Route::masked;
}

Route route_of(long number, const InterruptedCall &call, const ucontext_t &context) {
    if (starts_userfaultfd(number, call.argument(1)))
        return retire(TickCause::userfaultfd);
    switch (number) {
    case SYS_rt_sigprocmask:
        return route_mask_change(call, context);
    case SYS_rt_sigaction:
        return route_action_change(call);
    case SYS_kill:
    case SYS_rt_sigpending:
    case SYS_rt_sigqueueinfo:
    case SYS_rt_tgsigqueueinfo:
    case SYS_tgkill:
    case SYS_tkill:
        return Route::plain;
    case SYS_sigaltstack:
        return unfenced_if(call.argument(0));
    case SYS_ppoll:
        return unfenced_if(call.argument(3));
    case SYS_epoll_pwait:
    case SYS_epoll_pwait2:
    case SYS_io_uring_enter:
        return unfenced_if(call.argument(4));
    case SYS_io_pgetevents:
    case SYS_pselect6:
        return unfenced_if(call.argument(5));
    // These last long as a rule, so that it costs no more to stop the timer.
    case SYS_clock_nanosleep:
    case SYS_nanosleep:
    case SYS_rt_sigsuspend:
    case SYS_rt_sigtimedwait:
    case SYS_wait4:
    case SYS_waitid:
        return Route::unfenced;
    case arch::old_signalfd:
    case SYS_signalfd4:
        note_signalfd_mask(static_cast<uintptr_t>(call.argument(1)));
        return Route::masked;
    case arch::fork_call:
        return Route::fork;
    case SYS_clone:
        return (call.argument(0) & (CLONE_VM | CLONE_VFORK)) == 0 && call.argument(1) == 0
                   ? Route::fork
                   : Route::in_place;
    case SYS_clone3:
    case SYS_execve:
    case SYS_execveat:
    case SYS_exit:
    case SYS_exit_group:
        return Route::in_place;
    case SYS_madvise:
    case SYS_mmap:
    case SYS_mprotect:
    case SYS_mremap:
    case SYS_munmap:
    case SYS_pkey_mprotect:
        return route_memory_change(call, context);
    case SYS_prctl:
        return route_process_control(call);
    case SYS_seccomp:
        return retire(TickCause::own_sandbox);
    case SYS_ptrace:
        return call.argument(0) == PTRACE_TRACEME ? retire(TickCause::traced) : Route::masked;
    default:
        if (std::ranges::count(arch::calls_in_place, number) != 0)
            return Route::in_place;
        return number > last_known_call || std::ranges::count(arch::old_sleeps, number) != 0
                   ? Route::unfenced
                   : Route::masked;
    }
}

// On the thread's own stack, a debugger's backtrace is the most natural. A fiber's may have no
// room.
uintptr_t place_for_frame(const ThreadState &thread, const ucontext_t &context) {
    const uintptr_t top = arch::stack_pointer(context);
    const uintptr_t frame = top - arch::red_zone_bytes - arch::TrappedCall::frame_bytes;
    static_assert(arch::TrappedCall::frame_bytes <= signal_stack_spare_bytes);
    return contains(thread.stack, frame) && frame / arch::page_bytes == top / arch::page_bytes
               ? frame
               : signal_stack_of(thread).high - arch::TrappedCall::frame_bytes;
}

Route choose_route(const ThreadState &thread, const siginfo_t &info, ucontext_t &context) {
    const arch::TrappedCall trapped(context);
    if (!thread.clocks.fence.is_up || !is_active() || is_confined() || !trapped.can_detour(info))
        return Route::in_place;
    if (trapped.moves_thread_pointer())
        return retire(TickCause::unusual_calls);
    if (info.si_syscall == SYS_rt_sigreturn)
        return route_return(context);
    Route route = route_of(info.si_syscall, InterruptedCall(context), context);
    // The program's own sampling signal must be able to end the call.
    if (route == Route::masked &&
        (has_signalfd_for_samples || is_function(program_actions[sampling_signal].handler.load())))
        route = Route::unfenced;
    const bool would_leave_request_pending = (route == Route::unfenced || route == Route::fork) &&
                                             (bits_of(context.uc_sigmask) & sampling_bit) != 0 &&
                                             !has_interrupted_collector(context);
    // A handler that runs there may have interrupted a detour, whose frame must stay.
    const bool is_on_signal_stack = contains(signal_stack_of(thread), arch::stack_pointer(context));
    return would_leave_request_pending || is_on_signal_stack ? Route::in_place : route;
}

void tell_kinds(ThreadState &thread, ucontext_t &context, bool is_fenced) {
    for_each_kind([&](const KindCallbacks &kind) {
        if (kind.call_trapped != nullptr && thread.hook_frame == 0 && is_active() && !is_confined())
            kind.call_trapped(thread, context, is_fenced);
    });
}

} // namespace

void route_trapped_call(ThreadState &thread, const siginfo_t &info, ucontext_t &context) {
    arch::TrappedCall trapped(context);
    watch_for_tracer(thread);
    const Route route = choose_route(thread, info, context);
    const bool stops_timer = route == Route::unfenced || route == Route::fork;
    const bool is_fenced = route != Route::in_place && pay_for_trap(thread, stops_timer);
    tell_kinds(thread, context, is_fenced && route != Route::frameless);
    if (!is_fenced) {
        lower_fence(thread,
                    route == Route::in_place ? TickCause::unusual_calls : TickCause::many_calls);
        if (info.si_syscall == SYS_execve || info.si_syscall == SYS_execveat)
            discard_pending_samples();
        trapped.replay_in_place();
    } else if (stops_timer) {
        lower_fence_briefly(thread);
        trapped.detour_then_signal(place_for_frame(thread, context), session.pid, thread.tid,
                                   raise_request(), route == Route::fork);
    } else if (route == Route::frameless) {
        trapped.detour_without_frame();
    } else {
        trapped.detour(place_for_frame(thread, context),
                       route == Route::masked ? sampling_bit & ~bits_of(context.uc_sigmask) : 0);
    }
}

void note_signalfd_mask(uintptr_t address) {
    const SignalBits *mask = readable<SignalBits>(static_cast<long>(address));
    if (mask != nullptr && (*mask & sampling_bit) != 0)
        has_signalfd_for_samples = true;
}

bool starts_userfaultfd(long number, long second_argument) {
    return number == SYS_userfaultfd ||
           (number == SYS_ioctl && static_cast<uint32_t>(second_argument) == UFFDIO_API);
}

} // namespace prof::collector
