#include "collect/supervise.hpp"

#include "base/system.hpp"
#include "format/launcher.hpp"
#include "format/pause_clocks.hpp"
#include "format/room.hpp"
#include "output.hpp"
#include "preload/protocol/signal_echo.hpp"

#include <algorithm>
#include <atomic>
#include <fmt/format.h>
#include <map>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

namespace prof::launch {
namespace {

uint64_t listed_number(const std::string &listing, const char *key) {
    return std::strtoull(listed_value(listing, key).c_str(), nullptr, 10);
}

format::UsageRecord measure_usage(uint32_t pid, const ProcessStatus &status) {
    format::UsageRecord usage{};
    usage.time = static_cast<uint64_t>(clock_ns());
    usage.minor_faults = status.minor_faults;
    usage.major_faults = status.major_faults;

    // The clock is exact, while the ticks that tell user from system time are coarse.
    clockid_t clock{};
    const int64_t cpu =
        clock_getcpuclockid(static_cast<pid_t>(pid), &clock) == 0 ? clock_ns(clock) : 0;
    if (const uint64_t ticks = status.user_ticks + status.system_ticks; ticks != 0)
        usage.system_ns = static_cast<uint64_t>(cpu) / ticks * status.system_ticks;
    usage.user_ns = static_cast<uint64_t>(cpu) - usage.system_ns;

    // The kernel lists context switches by thread only.
    constexpr uint64_t most_threads_read = 256;
    const std::string tasks = fmt::format("/proc/{}/task/", pid);
    const bool read_all = status.thread_count > 1 && status.thread_count <= most_threads_read;
    for (const std::string &tid :
         read_all ? list_folder(tasks) : std::vector{std::to_string(pid)}) {
        const std::string listing = read_file(tasks + tid + "/status").value_or("");
        usage.rss_bytes = std::max(usage.rss_bytes, listed_number(listing, "VmRSS") * 1024);
        usage.voluntary_switches += listed_number(listing, "voluntary_ctxt_switches");
        usage.involuntary_switches += listed_number(listing, "nonvoluntary_ctxt_switches");
    }
    const std::string io = read_file(fmt::format("/proc/{}/io", pid)).value_or("");
    usage.block_read_bytes = listed_number(io, "read_bytes");
    usage.block_write_bytes = listed_number(io, "write_bytes");
    return usage;
}

/// Resource snapshots, taken from outside so that they never wake or disturb the target.
class UsageWatcher {
public:
    explicit UsageWatcher(RecordingFile &recording) : recording_(recording) {}

    /// Learns of new processes. Call it often: the recording lists only the latest.
    void find_processes() {
        format::Shared &shared = recording_.header().shared;
        const uint32_t images = std::atomic_ref(shared.image_count).load();
        // The latest few are read again, as an image takes its number before it writes its pid.
        constexpr uint32_t read_again = 4;
        const uint32_t count = std::min<uint32_t>(
            {images - seen_images_ + read_again, images, format::started_pid_slots});
        const int64_t now = clock_ns(CLOCK_BOOTTIME);
        for (uint32_t i = 0; i < count; i++) {
            uint32_t &slot = shared.started_pids[(images - i) % format::started_pid_slots];
            if (const uint32_t pid = std::atomic_ref(slot).exchange(0))
                processes_[pid] = now;
        }
        seen_images_ = images;
    }

    void take_snapshots() {
        find_processes();
        for (auto process = processes_.begin(); process != processes_.end();) {
            const auto [pid, found_at] = *process;
            const auto status = process_status(pid);
            if (!status || status->started_ns > found_at) {
                process = processes_.erase(process);
                continue;
            }
            // A process that is just ending has given its memory back.
            if (const format::UsageRecord usage = measure_usage(pid, *status); usage.rss_bytes != 0)
                recording_.append(since_attaching(usage, pid, *status), bytes_of(uint64_t{pid}));
            ++process;
        }
    }

private:
    format::UsageRecord since_attaching(format::UsageRecord usage, uint32_t pid,
                                        const ProcessStatus &status) {
        const format::Settings &settings = recording_.header().settings;
        if (settings.attached == 0 ||
            status.started_ns - suspended_ns() > static_cast<int64_t>(settings.start_time))
            return usage;
        const format::UsageRecord &first = first_usage_.try_emplace(pid, usage).first->second;
        using Usage = format::UsageRecord;
        for (const auto sum :
             {&Usage::user_ns, &Usage::system_ns, &Usage::minor_faults, &Usage::major_faults,
              &Usage::voluntary_switches, &Usage::involuntary_switches, &Usage::block_read_bytes,
              &Usage::block_write_bytes})
            usage.*sum -= std::min(usage.*sum, first.*sum);
        return usage;
    }

    RecordingFile &recording_;
    std::map<uint32_t, format::UsageRecord> first_usage_; ///< Of processes that ran before.
    uint32_t seen_images_ = 0;
    /// When each was found, on CLOCK_BOOTTIME. A process that started later has reused the pid.
    std::map<uint32_t, int64_t> processes_;
};

constexpr int64_t never = INT64_MAX;

uint64_t timeval_ns(const timeval &time) {
    return static_cast<uint64_t>(time.tv_sec * second + time.tv_usec * microsecond);
}

class Supervisor {
public:
    Supervisor(pid_t target, const Request &request, RecordingFile &recording, SampleKeeper &keeper,
               Signals &signals)
        : target_(target), request_(request), recording_(recording), keeper_(keeper),
          signals_(signals), shared_(recording.header().shared), usage_(recording),
          start_(static_cast<int64_t>(recording.header().settings.start_time)),
          next_snapshot_(snapshot_after(0)) {}

    int run() {
        format::OutcomeRecord outcome{};
        outcome.pid = static_cast<uint32_t>(target_);
        recording_.set_outcome(outcome);
        rusage usage{};
        signals_.hold_stops();
        while (true) {
            const int64_t due = do_what_is_due();
            const auto signal = signals_.wait(due - elapsed());
            if (!signal)
                continue;
            const bool is_about_state = signal->si_signo == SIGCHLD || signal->si_signo == SIGCONT;
            if (is_about_state && has_target_ended(outcome.wait_status, usage))
                break;
            handle(*signal);
        }
        outcome.end_time = static_cast<uint64_t>(clock_ns());
        outcome.user_ns = timeval_ns(usage.ru_utime);
        outcome.system_ns = timeval_ns(usage.ru_stime);
        recording_.set_outcome(outcome);
        signals_.release_stops();
        return outcome.wait_status;
    }

    /// Until the window closes, the processes have ended, or the user has had enough. No signal is
    /// passed on.
    void run_attached() {
        const auto is_running = [](uint32_t pid) { return process_status(pid).has_value(); };
        if (request_.usage_interval != 0)
            usage_.take_snapshots();
        signals_.hold_stops();
        while (elapsed() < request_.window.end.value_or(never) &&
               std::ranges::any_of(request_.pids, is_running)) {
            const auto signal = signals_.wait(do_what_is_due() - elapsed());
            const int number = signal ? signal->si_signo : 0;
            if (number == SIGINT || number == SIGQUIT || number == SIGTERM || number == SIGHUP)
                break;
            if (number == SIGTSTP)
                take_default_action(number);
        }
        signals_.release_stops();
        if (request_.usage_interval != 0)
            usage_.take_snapshots();
        recording_.set_outcome(
            {.end_time = static_cast<uint64_t>(clock_ns()), .pid = static_cast<uint32_t>(target_)});
    }

private:
    int64_t elapsed() const { return clock_ns() - start_; }

    int64_t snapshot_after(int64_t now) const {
        const format::FileHeader &file = recording_.header();
        if (format::has_reached(format::Room::full, file))
            return never;
        const auto spacing = format::note_spacing(file, static_cast<uint64_t>(start_ + now));
        return std::max(wanted_snapshot_after(now), now + static_cast<int64_t>(spacing));
    }

    int64_t wanted_snapshot_after(int64_t now) const {
        if (!request_.usage_interval) // Dense at first, so that a short run has a curve too.
            return now + std::clamp(now / 6, 10 * millisecond, second);
        const int64_t interval = *request_.usage_interval;
        return interval == 0 ? never : (now / interval + 1) * interval;
    }

    /// At once, since the run may go on for days.
    void warn_if_full() {
        const uint32_t problems = std::atomic_ref(shared_.problems);
        if ((problems & (format::stacks_refused | format::size_limit)) != 0 &&
            !std::exchange(has_warned_of_size_, true))
            print_message("prof: warning: --max-size leaves no room for new stacks from here on; "
                          "their cost goes to <lost> [size-too-small]");
    }

    /// Returns when there is more to do.
    int64_t do_what_is_due() {
        const int64_t now = elapsed();
        const int64_t opens = request_.window.start.value_or(0);
        const int64_t closes = request_.window.end.value_or(never);
        std::atomic_ref(shared_.outside_window).store(now < opens || now >= closes);
        format::update_pause_clocks(shared_, static_cast<uint64_t>(start_ + now));
        if (now >= next_tick_) {
            if (request_.pids.empty())
                signals_.summon_witness();
            recording_.keep_room();
            keeper_.start_if_needed();
            warn_if_full();
            if (request_.usage_interval != 0 || request_.settings.mark_signal != 0)
                usage_.find_processes();
            next_tick_ = now + std::min(now, 50 * millisecond);
        }
        if (now >= next_snapshot_) {
            usage_.take_snapshots();
            next_snapshot_ = snapshot_after(now);
        }
        return std::min({next_tick_, next_snapshot_, now < opens ? opens : never,
                         now < closes ? closes : never});
    }

    /// If it has stopped instead, the launcher stops too.
    bool has_target_ended(int &wait_status, rusage &usage) {
        const bool has_changed =
            wait4(target_, &wait_status, WNOHANG | WUNTRACED | WCONTINUED, &usage) == target_;
        is_still_stopped_ = !has_changed && WIFSTOPPED(wait_status);
        if (has_changed && WIFSTOPPED(wait_status))
            signals_.stop_with(target_, WSTOPSIG(wait_status));
        return has_changed && (WIFEXITED(wait_status) || WIFSIGNALED(wait_status));
    }

    void handle(const siginfo_t &signal) {
        const auto now = static_cast<uint64_t>(clock_ns());
        const auto self = static_cast<uint32_t>(getpid());
        if (signal.si_signo == request_.settings.pause_signal) {
            if (!format::is_echo(shared_.last_pause_signal, now, self))
                std::atomic_ref(shared_.toggles).fetch_add(1);
        } else if (signal.si_signo == request_.settings.mark_signal) {
            if (!format::is_echo(shared_.last_mark_signal, now, self) &&
                !format::has_reached(format::Room::full, recording_.header())) {
                constexpr char label[] = "signal"; // As in the collector.
                recording_.append(format::MarkRecord{{}, now}, bytes_of(label));
                usage_.take_snapshots();
            }
        } else if (signal.si_signo == SIGCONT) {
            if (is_still_stopped_)
                signals_.forward_continue(signal, target_);
        } else if (signal.si_signo != SIGCHLD) {
            signals_.forward(signal, target_);
        }
    }

    const pid_t target_;
    const Request &request_;
    RecordingFile &recording_;
    SampleKeeper &keeper_;
    Signals &signals_;
    format::Shared &shared_;
    UsageWatcher usage_;
    const int64_t start_;
    int64_t next_snapshot_;
    int64_t next_tick_ = 4 * millisecond; ///< The shortest runs are over before it.
    bool is_still_stopped_ = false, has_warned_of_size_ = false;
};

} // namespace

int supervise(pid_t target, const Request &request, RecordingFile &recording, SampleKeeper &keeper,
              Signals &signals) {
    Supervisor supervisor(target, request, recording, keeper, signals);
    if (request.pids.empty())
        return supervisor.run();
    supervisor.run_attached();
    return 0;
}

} // namespace prof::launch
