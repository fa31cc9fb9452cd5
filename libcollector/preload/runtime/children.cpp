// The wait family. Only its parent can learn how a killed process ended, and its last CPU time.
#include "base/time.hpp"
#include "preload/handler/loaded_objects.hpp"
#include "preload/handler/log.hpp"
#include "preload/runtime/image.hpp"
#include "preload/runtime/next.hpp"
#include "preload/runtime/single_threaded.hpp"

#include <gnu/libc-version.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

namespace prof::collector {
namespace {

PROF_NEXT(wait);
PROF_NEXT(waitpid);
PROF_NEXT(wait3);
PROF_NEXT(wait4);
PROF_NEXT(waitid);

__thread pid_t last_logged_child __attribute__((tls_model("initial-exec")));

bool is_in_glibc(const void *code) {
    const link_map *map = object_at(code).map;
    // Some of these functions were once in libpthread.
    return map == object_at(reinterpret_cast<void *>(&gnu_get_libc_version)).map ||
           map == object_at(reinterpret_cast<void *>(&pthread_testcancel)).map;
}

/// Whether a call that also gives the child's time may take the place of `next`. Not if a library
/// of the program's has its own version, which must run.
template <auto &next>
bool may_replace() {
    enum Answer : uint8_t { unknown, yes, no };
    static std::atomic<Answer> answer;
    if (session.process == nullptr || is_confined())
        return false;
    if (answer == unknown)
        answer = is_in_glibc(reinterpret_cast<void *>(next.get())) ? yes : no;
    return answer == yes;
}

/// Only the kernel's own form gives the child's usage. Looking first with `WNOWAIT` would not do:
/// the program's SIGCHLD handler would then run in between, and could take the child.
int waitid_with_usage(idtype_t type, id_t id, siginfo_t *info, int options, rusage &usage) {
    // It is a cancellation point, made as libc makes its own where there may be other threads.
    const bool may_be_cancelled = (options & WNOHANG) == 0 && !is_single_threaded();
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
    last_logged_child = pid;
    if (auto *record = writer.begin_record<format::ChildEndRecord>()) {
        record->time = now();
        record->user_ns = user_ns;
        record->system_ns = system_ns;
        record->pid = static_cast<uint32_t>(pid);
        record->wait_status = status;
        commit(record);
    }
}

/// `call(status)` returns the child. It may get there by another of these functions.
template <class Call>
pid_t wait_without_usage(int *status, Call call) {
    int own_status = 0;
    status = status != nullptr ? status : &own_status;
    last_logged_child = 0;
    const pid_t child = call(status);
    if (child > 0 && child != last_logged_child)
        log_child_end(child, *status, 0, 0);
    return child;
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
    if (may_replace<next_wait3>())
        return wait4(-1, status, options, usage);
    return wait_without_usage(status, [=](int *to) { return next_wait3(to, options, usage); });
}

PROF_INTERPOSER pid_t waitpid(pid_t pid, int *status, int options) {
    if (may_replace<next_waitpid>())
        return wait4(pid, status, options, nullptr);
    return wait_without_usage(status, [=](int *to) { return next_waitpid(pid, to, options); });
}

PROF_INTERPOSER pid_t wait(int *status) {
    if (may_replace<next_wait>())
        return wait4(-1, status, 0, nullptr);
    return wait_without_usage(status, [](int *to) { return next_wait(to); });
}

PROF_INTERPOSER int waitid(idtype_t type, id_t id, siginfo_t *info, int options) {
    if (info == nullptr || (options & WNOWAIT) != 0)
        return next_waitid(type, id, info, options);
    rusage usage{};
    const bool is_replaced = may_replace<next_waitid>();
    last_logged_child = 0;
    const int result = is_replaced ? waitid_with_usage(type, id, info, options, usage)
                                   : next_waitid(type, id, info, options);
    if (result != 0 || info->si_pid == 0 || info->si_pid == last_logged_child)
        return result;
    const bool exited = info->si_code == CLD_EXITED;
    if (exited || info->si_code == CLD_KILLED || info->si_code == CLD_DUMPED)
        log_child_end(info->si_pid, exited ? W_EXITCODE(info->si_status, 0) : info->si_status,
                      to_ns(usage.ru_utime), to_ns(usage.ru_stime));
    return result;
}
