// The wait family. Only its parent can learn how a killed process ended, and its last CPU time.
#include "base/time.hpp"
#include "preload/handler/loaded_objects.hpp"
#include "preload/handler/log.hpp"
#include "preload/handler/notes.hpp"
#include "preload/runtime/image.hpp"
#include "preload/runtime/next.hpp"
#include "preload/runtime/old_lookup.hpp"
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

/// Of this thread. They show what the waits inside another have done.
struct LoggedEnds {
    uint32_t count;
    pid_t last;

    bool has_since(uint32_t earlier_count, pid_t child) const {
        return count != earlier_count && last == child;
    }
};
__thread LoggedEnds logged_ends __attribute__((tls_model("initial-exec")));

void log_child_end(pid_t pid, int status, const rusage &usage, const rusage &before = {}) {
    if (session.process == nullptr || !(WIFEXITED(status) || WIFSIGNALED(status)) ||
        !is_own_process())
        return;
    logged_ends = {logged_ends.count + 1, pid};
    if (auto *record = writer.begin_record<format::ChildEndRecord>()) {
        record->time = now();
        record->user_ns = to_ns(usage.ru_utime) - to_ns(before.ru_utime);
        record->system_ns = to_ns(usage.ru_stime) - to_ns(before.ru_stime);
        record->pid = static_cast<uint32_t>(pid);
        record->wait_status = status;
        commit(record);
    }
}

bool is_in_glibc(const void *code) {
    const link_map *map = object_at(code).map;
    // Some of these functions were once in libpthread.
    return map == object_at(reinterpret_cast<void *>(&gnu_get_libc_version)).map ||
           map == object_at(reinterpret_cast<void *>(&pthread_testcancel)).map;
}

/// Whether one call may take the place of another, to get the child's time. Not if a library of the
/// program's has its own version of either, as sanitizers do.
template <auto &...next>
bool may_replace() {
    enum Answer : uint8_t { unknown, yes, no };
    static std::atomic<Answer> answer;
    if (session.process == nullptr || is_confined())
        return false;
    if (answer == unknown)
        answer = (is_in_glibc(reinterpret_cast<void *>(next.get())) && ...) ? yes : no;
    return answer == yes;
}

/// Spans a call of a library's own version, which may get to libc by another of these functions.
class LibraryWait {
public:
    void end(pid_t child, int status) const {
        if (child <= 0 || logged_ends.has_since(ends_before_, child))
            return;
        // The sum tells this child's time only if no handler or thread has taken another.
        const bool is_alone = logged_ends.count == ends_before_ && is_single_threaded();
        log_child_end(child, status, is_alone ? read_usage(RUSAGE_CHILDREN) : before_, before_);
    }

private:
    uint32_t ends_before_ = logged_ends.count;
    rusage before_ = session.process != nullptr ? read_usage(RUSAGE_CHILDREN) : rusage{};
};

/// `call(status)` returns the child.
template <class Call>
pid_t wait_in_library(int *status, Call call) {
    int own_status = 0;
    status = status != nullptr ? status : &own_status;
    const LibraryWait wait;
    const pid_t child = call(status);
    wait.end(child, child > 0 ? *status : 0);
    return child;
}

/// As libc makes its own where there may be other threads.
template <class Call>
auto as_cancellation_point(int options, Call call) {
    const bool may_be_cancelled = (options & WNOHANG) == 0 && !is_single_threaded();
    int cancel_type = 0;
    pthread_testcancel();
    if (may_be_cancelled)
        pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, &cancel_type);
    const auto result = call();
    if (may_be_cancelled)
        pthread_setcanceltype(cancel_type, nullptr);
    return result;
}

pid_t wait_with_usage(pid_t pid, int *status, int options) {
    int own_status = 0;
    status = status != nullptr ? status : &own_status;
    rusage usage;
    const auto call = [&] { return next_wait4(pid, status, options, &usage); };
    constexpr int first_with_cancellable_wait4 = 31;
    const pid_t child = is_glibc_before(first_with_cancellable_wait4)
                            ? as_cancellation_point(options, call)
                            : call();
    if (child > 0)
        log_child_end(child, *status, usage);
    return child;
}

/// As `waitpid` gives it. Any change other than an end passes for a stop.
int status_of(const siginfo_t &info) {
    const bool was_killed = info.si_code == CLD_KILLED || info.si_code == CLD_DUMPED;
    return info.si_code == CLD_EXITED ? W_EXITCODE(info.si_status, 0)
           : was_killed               ? info.si_status
                                      : W_STOPCODE(SIGSTOP);
}

} // namespace
} // namespace prof::collector

using namespace prof::collector;

PROF_INTERPOSER pid_t wait4(pid_t pid, int *status, int options, rusage *usage) noexcept {
    int own_status = 0;
    rusage own_usage{};
    status = status != nullptr ? status : &own_status;
    usage = usage != nullptr ? usage : &own_usage;
    const uint32_t ends_before = logged_ends.count;
    const pid_t child = next_wait4(pid, status, options, usage);
    if (child > 0 && !logged_ends.has_since(ends_before, child))
        log_child_end(child, *status, *usage);
    return child;
}

PROF_INTERPOSER pid_t wait3(int *status, int options, rusage *usage) noexcept {
    if (may_replace<next_wait3, next_wait4>())
        return wait4(-1, status, options, usage);
    return wait_in_library(status, [=](int *to) { return next_wait3(to, options, usage); });
}

PROF_INTERPOSER pid_t waitpid(pid_t pid, int *status, int options) {
    if (may_replace<next_waitpid, next_wait4>())
        return wait_with_usage(pid, status, options);
    return wait_in_library(status, [=](int *to) { return next_waitpid(pid, to, options); });
}

PROF_INTERPOSER pid_t wait(int *status) {
    if (may_replace<next_wait, next_wait4>())
        return wait_with_usage(-1, status, 0);
    return wait_in_library(status, [](int *to) { return next_wait(to); });
}

PROF_INTERPOSER int waitid(idtype_t type, id_t id, siginfo_t *info, int options) {
    if (info == nullptr || (options & WNOWAIT) != 0)
        return next_waitid(type, id, info, options);
    if (!may_replace<next_waitid>()) {
        const LibraryWait wait;
        const int result = next_waitid(type, id, info, options);
        if (result == 0)
            wait.end(info->si_pid, status_of(*info));
        return result;
    }
    // Only the kernel's own form gives the child's usage. Looking first with `WNOWAIT` would not
    // do: the program's SIGCHLD handler would then run in between, and could take the child.
    rusage usage{};
    const long result = as_cancellation_point(
        options, [&] { return syscall(SYS_waitid, type, id, info, options, &usage); });
    if (result == 0 && info->si_pid != 0)
        log_child_end(info->si_pid, status_of(*info), usage);
    return static_cast<int>(result);
}
