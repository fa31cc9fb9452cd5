// The ways around libc's ordinary functions: `syscall`, `clone`, `_Fork` and `ptrace`.
#include "preload/runtime/raw_calls.hpp"

#include "arch/detour.hpp"
#include "base/descriptors.hpp"
#include "preload/handler/fence.hpp"
#include "preload/handler/interrupted_calls.hpp"
#include "preload/handler/trapped_calls.hpp"
#include "preload/runtime/errors.hpp"
#include "preload/runtime/fork_in_hook.hpp"
#include "preload/runtime/image.hpp"
#include "preload/runtime/interpose.hpp"
#include "preload/runtime/new_program.hpp"
#include "preload/runtime/record_locks.hpp"
#include "preload/runtime/signal_actions.hpp"
#include "preload/runtime/signal_masks.hpp"
#include "preload/runtime/stand_down.hpp"
#include "preload/runtime/threads.hpp"
#include "preload/runtime/waits.hpp"

#include <linux/sched.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <unistd.h>

namespace prof::collector {
namespace {

template <class T>
T *as(long word) {
    return reinterpret_cast<T *>(word);
}

// Only a child with its own memory and the same TLS can be recorded.
bool is_plain_fork(uint64_t flags) {
    if ((flags & (CLONE_THREAD | CLONE_FILES)) != 0)
        needs_private_table = true;
    return (flags & (CLONE_VM | CLONE_SETTLS | CLONE_CLEAR_SIGHAND)) == 0 &&
           session.file != nullptr;
}

bool is_plain_fork(const clone_args *arguments, long bytes) {
    return bytes >= CLONE_ARGS_SIZE_VER0 && is_readable_argument(arguments, CLONE_ARGS_SIZE_VER0) &&
           is_plain_fork(arguments->flags) && arguments->stack == 0;
}

long after_fork(long result) {
    if (result != 0)
        after_fork_in_parent();
    else if (session.file != nullptr)
        begin_forked_image();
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

PROF_INTERPOSE(long, syscall, long number, PROF_WORDS) {
    const auto first_int = static_cast<int>(first);
    bool forks = false;
    switch (number) {
    case arch::fork_call:
        forks = true;
        break;
    case SYS_clone:
        forks = is_plain_fork(static_cast<uint64_t>(first)) && second == 0;
        break;
    case SYS_clone3:
        forks = is_plain_fork(as<clone_args>(first), second);
        break;
    case SYS_execve:
        return execve(as<char>(first), as<char *>(second), as<char *>(third));
    case SYS_execveat:
        return execveat(first_int, as<char>(second), as<char *>(third), as<char *>(fourth),
                        static_cast<int>(fifth));
    case SYS_exit:
        end_this_thread();
        break;
    case SYS_exit_group:
        log_image_end(format::Ending::exit, first_int);
        break;
    case SYS_fcntl:
        note_file_control(static_cast<int>(second));
        break;
    case SYS_mlockall:
        return mlockall(first_int);
    case SYS_prctl:
    case SYS_seccomp:
        if (may_confine(number, first))
            return to_libc_result(control_process(number, first, second, third, fourth, fifth));
        break;
    case SYS_rt_sigaction:
        if (fourth == sizeof(SignalBits))
            return to_libc_result(replace_raw_action(first_int, as<arch::SignalAction>(second),
                                                     as<arch::SignalAction>(third)));
        break;
    case arch::old_signalfd:
    case SYS_signalfd4:
        note_signalfd_mask(static_cast<uintptr_t>(second));
        break;
    case SYS_userfaultfd:
        if (is_own_process())
            retire_fences(TickCause::userfaultfd);
        break;
    case SYS_sigaltstack:
        return sigaltstack(as<stack_t>(first), as<stack_t>(second));
    case SYS_rt_sigprocmask:
        // With a bad `how` it is a probe of whether memory is readable.
        if (static_cast<unsigned>(first) <= SIG_SETMASK && fourth == sizeof(SignalBits) &&
            !is_confined())
            return to_libc_result(
                change_program_mask(first_int, as<SignalBits>(second), as<SignalBits>(third)));
        break;
    default:
        if (ThreadState *thread = this_thread)
            thread->raw_call = {number, first};
        announce_wait(number, first, second);
        break;
    }
    if (forks) {
        before_fork();
        return after_fork(next_syscall(number, PROF_SAME_WORDS));
    }
    PROF_JUMP_TO_SYSCALL;
}

void note_libc_syscall() {
    libc_syscall_address = reinterpret_cast<uintptr_t>(next_syscall.get());
}

PROF_INTERPOSE(int, clone, int (*routine)(void *), void *stack, int flags, void *argument,
               void *parent_tid, void *tls, void *child_tid) {
    ClonedStart start{routine, argument};
    if (routine != nullptr && is_plain_fork(static_cast<unsigned>(flags)))
        return next_clone(run_cloned, stack, flags, &start, parent_tid, tls, child_tid);
    return next_clone(routine, stack, flags, argument, parent_tid, tls, child_tid);
}

PROF_INTERPOSE(long, ptrace, int request, pid_t pid, void *address, void *data) {
    if (request == PTRACE_TRACEME)
        leave_traced_process();
    return next_ptrace(request, pid, address, data);
}

PROF_INTERPOSE(pid_t, _Fork, void) {
    // A program can find this one where libc has none.
    if (next__Fork.get() == nullptr)
        return fork();
    before_fork();
    return static_cast<pid_t>(after_fork(next__Fork()));
}

} // namespace prof::collector
