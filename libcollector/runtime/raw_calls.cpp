// The ways around libc's ordinary functions: `syscall`, `clone`, `_Fork` and `ptrace`.
#include "runtime/errors.hpp"
#include "runtime/image.hpp"
#include "runtime/new_program.hpp"
#include "runtime/next.hpp"
#include "runtime/signal_actions.hpp"
#include "runtime/signal_masks.hpp"
#include "runtime/threads.hpp"
#include "sigsafe/descriptors.hpp"

#include <linux/sched.h>
#include <unistd.h>

namespace prof::collector {
namespace {

PROF_NEXT_AS(next_raw_syscall, "syscall", long(long, long, long, long, long, long, long));
PROF_NEXT_AS(next_raw_clone, "clone",
             int(int (*)(void *), void *, int, void *, void *, void *, void *));
PROF_NEXT(_Fork);
PROF_NEXT_AS(next_ptrace, "ptrace", long(int, pid_t, void *, void *));

template <class T>
T *as(long word) {
    return reinterpret_cast<T *>(word);
}

// Only a child with its own memory and the same TLS can be recorded.
bool is_plain_fork(uint64_t flags) {
    if ((flags & (CLONE_THREAD | CLONE_FILES)) != 0)
        may_have_threads = true;
    return (flags & (CLONE_VM | CLONE_SETTLS | CLONE_CLEAR_SIGHAND)) == 0 &&
           session.file != nullptr;
}

long follow_fork(long result) {
    if (result == 0 && session.file != nullptr)
        begin_forked_image();
    return result;
}

struct KernelAction {
    sighandler_t handler;
    unsigned long flags;
    void (*restorer)();
    SignalBits mask;
};

__attribute__((noinline)) int replace_kernel_action(int signal, const KernelAction *wanted,
                                                    KernelAction *old) {
    struct sigaction action {
    }, before{};
    if (wanted != nullptr) {
        action.sa_handler = wanted->handler;
        action.sa_flags = static_cast<int>(wanted->flags);
        bits_of(action.sa_mask) = wanted->mask;
    }
    const int result = sigaction(signal, wanted != nullptr ? &action : nullptr, &before);
    if (old != nullptr)
        *old = {before.sa_handler, static_cast<unsigned>(before.sa_flags), before.sa_restorer,
                bits_of(before.sa_mask)};
    return result;
}

struct ClonedStart {
    int (*routine)(void *);
    void *argument;
};

int run_cloned(void *value) {
    const ClonedStart start = *static_cast<ClonedStart *>(value);
    begin_forked_image();
    const int status = start.routine(start.argument);
    log_image_end(format::Ending::exit, status);
    return status;
}

} // namespace
} // namespace prof::collector

using namespace prof::collector;

// These two are variadic to their callers. Fixed parameters let `syscall` end in a jump, which a
// child that returns on another stack needs.
PROF_INTERPOSER long interposed_syscall(long number, long a, long b, long c, long d, long e,
                                        long f) asm("syscall");
PROF_INTERPOSER int interposed_clone(int (*routine)(void *), void *stack, int flags, void *argument,
                                     void *parent_tid, void *tls, void *child_tid) asm("clone");

long interposed_syscall(long number, long a, long b, long c, long d, long e, long f) {
    switch (number) {
    case SYS_fork:
        return follow_fork(next_raw_syscall(number, a, b, c, d, e, f));
    case SYS_clone:
        if (is_plain_fork(static_cast<uint64_t>(a)) && b == 0)
            return follow_fork(next_raw_syscall(number, a, b, c, d, e, f));
        break;
    case SYS_clone3:
        if (a != 0 && b >= CLONE_ARGS_SIZE_VER0 && is_plain_fork(as<clone_args>(a)->flags) &&
            as<clone_args>(a)->stack == 0)
            return follow_fork(next_raw_syscall(number, a, b, c, d, e, f));
        break;
    case SYS_execve:
        return execve(as<char>(a), as<char *>(b), as<char *>(c));
    case SYS_execveat:
        return execveat(static_cast<int>(a), as<char>(b), as<char *>(c), as<char *>(d),
                        static_cast<int>(e));
    case SYS_exit:
        end_this_thread();
        break;
    case SYS_exit_group:
        log_image_end(prof::format::Ending::exit, static_cast<int>(a));
        break;
    case SYS_rt_sigaction:
        if (is_reserved_signal(static_cast<int>(a)))
            return replace_kernel_action(static_cast<int>(a), as<KernelAction>(b),
                                         as<KernelAction>(c));
        break;
    case SYS_sigaltstack:
        return sigaltstack(as<stack_t>(a), as<stack_t>(b));
    case SYS_rt_sigprocmask:
        // With a bad `how` it is a probe of whether memory is readable.
        if (static_cast<unsigned>(a) <= SIG_SETMASK && d == sizeof(SignalBits))
            return to_libc_result(
                change_program_mask(static_cast<int>(a), as<SignalBits>(b), as<SignalBits>(c)));
        break;
    default:
        break;
    }
    return next_raw_syscall(number, a, b, c, d, e, f);
}

int interposed_clone(int (*routine)(void *), void *stack, int flags, void *argument,
                     void *parent_tid, void *tls, void *child_tid) {
    ClonedStart start{routine, argument};
    if (routine != nullptr && is_plain_fork(static_cast<unsigned>(flags)))
        return next_raw_clone(run_cloned, stack, flags, &start, parent_tid, tls, child_tid);
    return next_raw_clone(routine, stack, flags, argument, parent_tid, tls, child_tid);
}

PROF_INTERPOSER long ptrace(int request, pid_t pid, void *address, void *data) {
    constexpr int trace_me = 0;
    if (request == trace_me)
        leave_traced_process();
    return next_ptrace(request, pid, address, data);
}

PROF_INTERPOSER pid_t _Fork() noexcept {
    return static_cast<pid_t>(follow_fork(next__Fork()));
}
