// The wait family. Only its parent can learn how a killed process ended, and its last CPU time.
#include "base/time.hpp"
#include "preload/handler/log.hpp"
#include "preload/runtime/image.hpp"
#include "preload/runtime/next.hpp"

#include <sys/wait.h>

namespace prof::collector {
namespace {

PROF_NEXT(wait4);
PROF_NEXT(waitid);

/// Counts the waits, so that one can tell whether another may have taken a child meanwhile.
class ChildWait {
public:
    ChildWait() = default;
    ~ChildWait() { ended_++; }
    ChildWait(const ChildWait &) = delete;
    ChildWait &operator=(const ChildWait &) = delete;

    bool was_alone() const { return ended_before_ == begun_before_ && begun_ == begun_before_ + 1; }

private:
    static inline std::atomic<uint32_t> begun_, ended_;
    const uint32_t ended_before_ = ended_, begun_before_ = begun_++;
};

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
    const ChildWait wait;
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
    const ChildWait wait;
    const rusage before = read_usage(RUSAGE_CHILDREN);
    const int result = next_waitid(type, id, info, options);
    if (result != 0 || info == nullptr || info->si_pid == 0 || (options & WNOWAIT) != 0)
        return result;
    const bool exited = info->si_code == CLD_EXITED;
    if (exited || info->si_code == CLD_KILLED || info->si_code == CLD_DUMPED) {
        // It is the usage of all children. If that is not just this one's, its own clock must do.
        rusage after = read_usage(RUSAGE_CHILDREN);
        if (!wait.was_alone())
            after = before;
        log_child_end(info->si_pid, exited ? W_EXITCODE(info->si_status, 0) : info->si_status,
                      to_ns(after.ru_utime) - to_ns(before.ru_utime),
                      to_ns(after.ru_stime) - to_ns(before.ru_stime));
    }
    return result;
}
