#include "collect/engines/outside/live/live_recorder.hpp"

#include "base/error.hpp"
#include "base/system.hpp"
#include "base/wording.hpp"
#include "collect/background_thread.hpp"
#include "collect/engines/outside/live/processes.hpp"
#include "collect/perf_events.hpp"

#include <fmt/format.h>
#include <set>
#include <sys/eventfd.h>
#include <sys/resource.h>

namespace prof::outside {
namespace {

uint64_t monotonic_ns() {
    return static_cast<uint64_t>(clock_ns());
}

void free_pattern(regex_t *pattern) {
    regfree(pattern);
    delete pattern;
}

std::string explain_failed_watch(uint32_t pid, int error) {
    if (error == EMFILE || error == ENFILE)
        return "each of its threads takes two descriptors for each CPU; raise `ulimit -Hn`";
    if (error != EACCES && error != EPERM)
        return fmt::format("perf_event_open failed: {}", std::strerror(error));
    const std::string status = read_file(fmt::format("/proc/{}/status", pid)).value_or("");
    if (const auto user = std::strtoul(listed_value(status, "Uid").c_str(), nullptr, 10);
        user != getuid())
        return fmt::format("it belongs to user {}; run prof as that user, or as root", user);
    return "it has changed its user or group, has capabilities, or has made itself undumpable; run "
           "prof as root";
}

} // namespace

LiveRecorder::RaisedFileLimit::RaisedFileLimit() {
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    before = std::exchange(limit.rlim_cur, limit.rlim_max);
    setrlimit(RLIMIT_NOFILE, &limit);
}

LiveRecorder::RaisedFileLimit::~RaisedFileLimit() {
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = before;
    setrlimit(RLIMIT_NOFILE, &limit);
}

LiveRecorder::LiveRecorder(const launch::Request &request, const SamplingPlan &plan,
                           launch::RecordingFile &recording, CodeFiles &files,
                           const KernelSymbols *kernel)
    : request_(request), recording_(recording), follow_pattern_(new regex_t{}, free_pattern),
      rings_(plan.period_ns), samplers_(plan, rings_),
      transcript_(recording, files, transcript_options(kernel)), clocks_(transcript_, plan),
      wake_up_(eventfd(0, EFD_CLOEXEC)) {
    regcomp(follow_pattern_.get(), request.settings.follow_pattern, REG_EXTENDED | REG_NOSUB);
}

Transcript::Options LiveRecorder::transcript_options(const KernelSymbols *kernel) {
    const auto is_followed = [this](uint32_t pid, const std::string &program) {
        const format::Follow follow = request_.settings.follow;
        return follow == format::Follow::all || std::ranges::count(roots_, pid) != 0 ||
               (follow == format::Follow::matching &&
                regexec(follow_pattern_.get(), program.c_str(), 0, nullptr, 0) == 0);
    };
    const auto arguments = [this](uint32_t pid, const std::string &path) {
        // By now it may run another program, or have ended.
        Program now = program_of(pid);
        if (now.path == path && !now.arguments.empty())
            return now.arguments;
        return pid == roots_.front() && first_thread_ == nullptr ? request_.command : Arguments();
    };
    return {kernel, is_followed, arguments};
}

void LiveRecorder::record_launch(uint32_t pid) {
    roots_ = {pid};
    if (const int error = samplers_.watch(pid, true))
        throw Error(fmt::format("cannot record {}: {}", request_.command[0],
                                explain_failed_watch(pid, error)));
    clocks_.note_new_thread(pid, monotonic_ns());
    // What the kernel gives as the total when the target ends includes the time before the window.
    transcript_.is_paused = request_.window.start > 0;
    start_reading();
}

/// Returns whether there were any.
bool LiveRecorder::watch_new_threads(std::unordered_set<uint32_t> &watched,
                                     std::vector<uint32_t> &processes) {
    const size_t count_before = watched.size();
    const bool follows = request_.settings.follow != format::Follow::none;
    processes.clear();
    for (const uint32_t pid : follows ? with_descendants(roots_) : roots_) {
        int refusal = 0;
        for (const uint32_t tid : threads_of(pid))
            if (const int error = watched.contains(tid) ? 0 : samplers_.watch(tid, false);
                error == 0)
                watched.insert(tid);
            else if (error != ESRCH && !is_past_exit(tid))
                refusal = error;
        if (refusal == 0) {
            processes.push_back(pid);
            continue;
        }
        const std::string message =
            fmt::format("cannot attach to process {}: {}", pid, explain_failed_watch(pid, refusal));
        if (std::ranges::count(roots_, pid) != 0 || (refusal != EACCES && refusal != EPERM))
            throw Error(message);
        transcript_.warn("unreachable-child", message);
    }
    return watched.size() != count_before;
}

void LiveRecorder::attach(const std::vector<uint32_t> &pids) {
    roots_ = pids;
    // A thread that is not watched yet may start another. One that is passes its events on.
    constexpr int most_rounds = 4;
    std::unordered_set<uint32_t> watched;
    std::vector<uint32_t> processes;
    for (int round = 0; round < most_rounds && watch_new_threads(watched, processes); round++)
        continue;
    const uint64_t start = recording_.header().settings.start_time = monotonic_ns();
    // The first listing opens the files, which takes longer than the buffers last. The second is
    // made with the events on, so that no mapping falls between the two sources.
    for (const uint32_t pid : processes)
        describe_process(pid, start, transcript_);
    first_thread_ = transcript_.log_of(pids.front()).second;
    samplers_.start();
    clocks_.read_all(monotonic_ns(), false);
    must_list_processes_ = true;
    start_reading();
}

void LiveRecorder::start_reading() {
    recording_.set_outcome({.pid = roots_.front()});
    const uint64_t start = recording_.header().settings.start_time;
    opens_ = request_.window.start > 0 ? start + static_cast<uint64_t>(*request_.window.start) : 0;
    if (request_.window.end)
        closes_ = start + static_cast<uint64_t>(*request_.window.end);
    reader_ = launch::start_deaf_thread([this] {
        try {
            read_until_stopped();
        } catch (...) {
            samplers_.stop();
            failure_ = std::current_exception();
        }
    });
    if (!reader_.joinable())
        throw Error("cannot start a thread to read the perf events; raise `ulimit -u`");
}

void LiveRecorder::read_until_stopped() {
    std::optional<PromptReaders> prompt_readers;
    std::unique_lock lock(reading_);
    for (bool is_open = opens_ == 0;;) {
        const uint64_t due = std::min(is_open ? closes_ : opens_, clocks_.next_reading());
        const bool is_prompt = prompt_samples_left_ != 0;
        lock.unlock();
        if (!is_prompt)
            prompt_readers.reset();
        // Every sample would wake this thread too.
        rings_.wait(wake_up_, static_cast<int64_t>(due) - clock_ns(),
                    !prompt_readers || !prompt_readers->covers(rings_));
        lock.lock();
        const bool is_last = is_stopping_;
        const uint64_t now = monotonic_ns();
        read_up_to(now);
        if (now >= due || is_last)
            clocks_.read_all(now, is_open);
        if (is_last || now >= closes_)
            return close(now, now >= closes_);
        if (!is_open && now >= opens_) {
            is_open = true;
            opens_ = 0;
            running_ns_before_window_ = samplers_.counts().running_ns;
        }
        samplers_.resize_copies();
        if (prompt_samples_left_ != 0 && !prompt_readers)
            prompt_readers.emplace(rings_, samplers_, reading_, [this] { read_promptly(); });
    }
}

void LiveRecorder::read_promptly() try {
    if (is_closed_ || failure_)
        return;
    read_up_to(std::min(monotonic_ns(), closes_));
    samplers_.resize_copies();
} catch (...) {
    samplers_.stop();
    failure_ = std::current_exception();
}

void LiveRecorder::read_up_to(uint64_t time) {
    rings_.drain(
        time, samplers_.format(), [this] { clocks_.note_gap(monotonic_ns()); },
        [this](const PerfRecord &record) { take(record); });
    if (!std::exchange(must_list_processes_, false))
        return;
    std::set<uint32_t> pids;
    for (const auto &[tid, thread] : transcript_.threads())
        pids.insert(thread.pid);
    for (const uint32_t pid : pids)
        describe_process(pid, time, transcript_);
}

void LiveRecorder::take(const PerfRecord &record) {
    if (const auto *sample = std::get_if<PerfSample>(&record.body))
        return take_sample(record, *sample);
    if (std::holds_alternative<PerfExit>(record.body))
        return take_exit(record);
    if (std::holds_alternative<PerfFork>(record.body))
        clocks_.note_new_thread(record.tid, record.time);
    if (std::holds_alternative<PerfThrottle>(record.body))
        clocks_.note_gap(monotonic_ns());
    if (const auto *loss = std::get_if<PerfLoss>(&record.body)) {
        told_losses_ += loss->records;
        must_list_processes_ = true;
    }
    transcript_.add(record);
    if (std::holds_alternative<PerfMapping>(record.body) && record.pid == roots_.front())
        first_thread_ = transcript_.log_of(record.tid).second;
}

void LiveRecorder::take_sample(const PerfRecord &record, const PerfSample &sample) {
    if (opens_ != 0 || samplers_.is_duplicate(record))
        return;
    // It has started while prof was attaching, or its first records were lost.
    if (!transcript_.has_process(record.pid))
        describe_process(record.pid, record.time, transcript_);
    const Transcript::Place place = transcript_.place_of(record, sample);
    if (place.image == nullptr)
        return;
    transcript_.add_sample(record, place, sample.period, sample.is_in_kernel);
    clocks_.note_sample(record, sample.period);
    // One helper script must not make the rest of a long build pay for prompt reading.
    constexpr uint32_t samples_after_python = 200;
    prompt_samples_left_ =
        place.image->reads_python() ? samples_after_python : std::max(prompt_samples_left_, 1U) - 1;
    const CopyWalk &walk = place.image->last_walk;
    samplers_.note_walk(walk.bytes_used,
                        sample.is_stack_cut && walk.end == format::WalkEnd::beyond_copy);
}

void LiveRecorder::take_exit(const PerfRecord &record) {
    const bool was_followed = transcript_.log_of(record.tid).first != nullptr;
    transcript_.add(record);
    clocks_.note_exit(record.tid, record.time);
    samplers_.forget(record.tid);
    // The kernel takes the events from a process that gains privileges, as if it had ended.
    if (was_followed && !transcript_.has_process(record.pid) && !is_past_exit(record.pid))
        transcript_.warn("setuid-child",
                         "a program that is setuid, setgid, unreadable or has capabilities was not "
                         "recorded, nor were its descendants; run a plain copy");
}

void LiveRecorder::close(uint64_t time, bool has_window_closed) {
    is_closed_ = true;
    samplers_.stop();
    const Samplers::Counts counts = samplers_.counts();
    // The kernel tells of a loss only with the next record that fits.
    if (counts.lost_records > told_losses_)
        transcript_.add({.body = PerfLoss{counts.lost_records - told_losses_}});
    const bool is_attached = request_.settings.attached != 0;
    if (!is_attached && has_window_closed)
        transcript_.is_paused = true;
    if (format::ThreadRecord *record = transcript_.log_of(roots_.front()).second)
        first_thread_ = record;
    // Without a total from `wait`, the events' own count covers the tasks that were too short to
    // read.
    if (const uint64_t ran = counts.running_ns - running_ns_before_window_;
        (is_attached || transcript_.is_paused) && opens_ == 0 && first_thread_ != nullptr &&
        request_.settings.follow == format::Follow::all && ran > clocks_.recorded_ns())
        first_thread_->recorded_cpu_ns +=
            std::min(ran - clocks_.recorded_ns(), clocks_.unread_ns());
    if (!is_attached && !has_window_closed)
        for (const auto &[tid, thread] : transcript_.threads())
            if (tid == thread.pid && transcript_.log_of(tid).first != nullptr && !is_past_exit(tid))
                transcript_.warn("left-running",
                                 fmt::format("{} outlived the program, and was recorded only until "
                                             "then; `prof collect --pid {}` records the rest",
                                             thread.name, tid));
    // With --kernel, that has been said already.
    if (const uint64_t ns = clocks_.kernel_ns();
        !request_.kernel && ns > clocks_.recorded_ns() / 10 && ns > 50 * millisecond)
        transcript_.warn("kernel-refused",
                         fmt::format("{}% of the CPU time is <kernel>, without stacks: {}",
                                     100 * ns / std::max(ns, clocks_.recorded_ns()),
                                     launch::kernel_sampling_refusal()));
    transcript_.finish(time);
}

void LiveRecorder::join() {
    is_stopping_ = true;
    eventfd_write(wake_up_.number(), 1);
    if (reader_.joinable())
        reader_.join();
}

void LiveRecorder::finish() {
    join();
    if (failure_)
        std::rethrow_exception(failure_);
}

} // namespace prof::outside
