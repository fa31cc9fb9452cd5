// The wait family. Only its parent can learn how a killed process ended, and its last CPU time.
#include "base/descriptors.hpp"
#include "base/time.hpp"
#include "preload/handler/log.hpp"
#include "preload/runtime/image.hpp"
#include "preload/runtime/next.hpp"

#include <pthread.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

namespace prof::collector {
namespace {

PROF_NEXT(wait4);
PROF_NEXT(waitid);

/// Only the kernel's own form gives the child's usage. Looking first with `WNOWAIT` would not do:
/// the program's SIGCHLD handler would then run in between, and could take the child.
int waitid_with_usage(idtype_t type, id_t id, siginfo_t *info, int options, rusage &usage) {
    // It is a cancellation point, made as libc makes its own where there may be other threads.
    const bool may_be_cancelled = (options & WNOHANG) == 0 && needs_private_table;
    int cancel_type = 0;
    pthread_testcancel();
    if (may_be_cancelled)
        pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, &cancel_type);
    const long result = syscall(SYS_waitid, type, id, info, options, &usage);
    if (may_be_cancelled)
        pthread_setcanceltype(cancel_type, nullptr);
    return static_cast<int>(result);
}

void log_child_end(pid_t pid, int status, uint64_t user_ns, uint64_t system_ns) {
    if (session.process == nullptr || !(WIFEXITED(status) || WIFSIGNALED(status)) ||
        !is_own_process())
        return;
    if (auto *record = writer.begin_record<format::ChildEndRecord>()) {
        record->time = now();
        record->user_ns = user_ns;
        record->system_ns = system_ns;
        record->pid = static_cast<uint32_t>(pid);
        record->wait_status = status;
        commit(record);
    }
}

} // namespace
} // namespace prof::collector

using namespace prof::collector;

PROF_INTERPOSER pid_t wait4(pid_t pid, int *status, int options, rusage *usage) noexcept {
    int own_status = 0;
    rusage own_usage;
    status = status != nullptr ? status : &own_status;
    usage = usage != nullptr ? usage : &own_usage;
    const pid_t child = next_wait4(pid, status, options, usage);
    if (child > 0)
        log_child_end(child, *status, to_ns(usage->ru_utime), to_ns(usage->ru_stime));
    return child;
}

PROF_INTERPOSER pid_t wait3(int *status, int options, rusage *usage) noexcept {
    return wait4(-1, status, options, usage);
}

PROF_INTERPOSER pid_t waitpid(pid_t pid, int *status, int options) {
    return wait4(pid, status, options, nullptr);
}

PROF_INTERPOSER pid_t wait(int *status) {
    return wait4(-1, status, 0, nullptr);
}

PROF_INTERPOSER int waitid(idtype_t type, id_t id, siginfo_t *info, int options) {
    if (session.process == nullptr || is_confined() || info == nullptr || (options & WNOWAIT) != 0)
        return next_waitid(type, id, info, options);
    rusage usage{};
    const int result = waitid_with_usage(type, id, info, options, usage);
    if (result != 0 || info->si_pid == 0)
        return result;
    const bool exited = info->si_code == CLD_EXITED;
    if (exited || info->si_code == CLD_KILLED || info->si_code == CLD_DUMPED)
        log_child_end(info->si_pid, exited ? W_EXITCODE(info->si_status, 0) : info->si_status,
                      to_ns(usage.ru_utime), to_ns(usage.ru_stime));
    return result;
}
