#include "collect/engines/outside/transcript.hpp"

namespace prof::outside {
namespace {

void set_thread_name(format::ThreadRecord &record, const std::string &name) {
    std::ranges::fill(record.name, '\0');
    name.copy(record.name, sizeof record.name - 1);
}

} // namespace

Transcript::Transcript(launch::RecordingFile &recording, CodeFiles &files, Options options)
    : recording_(recording), files_(files), options_(std::move(options)) {
    if (options_.kernel != nullptr)
        kernel_.emplace(*options_.kernel, recording);
}

void Transcript::add(const PerfRecord &record) {
    std::visit([&](const auto &body) { see(record, body); }, record.body);
}

void Transcript::add_running_process(uint32_t pid, uint32_t parent_pid, uint64_t time,
                                     Program program) {
    Process &process = process_of({.pid = pid, .time = time});
    process.parent_pid = parent_pid;
    process.program = std::move(program);
    begin_image(pid, process);
}

Transcript::Process &Transcript::process_of(const PerfRecord &record) {
    const auto [process, is_new] = processes_.try_emplace(record.pid);
    if (is_new)
        process->second.start_time = record.time;
    return process->second;
}

Transcript::Thread &Transcript::thread_of(const PerfRecord &record) {
    if (const auto known = threads_.find(record.tid); known != threads_.end()) {
        if (known->second.pid == record.pid)
            return known->second;
        end_thread(record.tid, record.time); // Its end was lost, and another has its id.
    }
    process_of(record).tids.push_back(record.tid);
    return threads_[record.tid] = {record.pid, record.time};
}

void Transcript::begin_image(uint32_t pid, Process &process) {
    if (process.log)
        return;
    if (spare_logs_.empty())
        spare_logs_.push_back(std::make_unique<ImageLog>());
    process.log = std::move(spare_logs_.back());
    spare_logs_.pop_back();
    // The number 0 is the launcher's, and also the pid of the kernel's idle threads.
    process.log->begin(recording_, std::max(pid, 1U));
    Program &program = process.program;
    process.is_followed = !options_.is_followed || options_.is_followed(pid, program.path);
    if (program.arguments.empty() && options_.arguments && process.origin == format::Origin::exec)
        program.arguments = options_.arguments(pid, program.path);
    const auto named = threads_.find(pid);
    process.record = launch::append_process(
        process.log->writer,
        {.start_time = process.start_time,
         .start_cpu_ns = process.start_cpu_ns,
         .pid = pid,
         .parent_pid = process.parent_pid,
         .origin = process.origin,
         .excluded = !process.is_followed},
        program.path.empty() && named != threads_.end() ? named->second.name : program.path,
        program.arguments);
}

void Transcript::end_image(uint32_t pid, Process &process, uint64_t time, format::Ending ending) {
    begin_image(pid, process);
    process.start_cpu_ns += std::exchange(process.ended_threads_ns, 0);
    if (format::ProcessRecord *record = std::exchange(process.record, nullptr)) {
        record->end_time = time;
        record->end_cpu_ns = process.start_cpu_ns;
        record->ending = ending;
        record->ended_paused = is_paused;
    }
    process.thread_count = 0;
    // Each keeps mappings, and its last chunk resident. The target's records can still be changed.
    constexpr size_t most_ended_images = 16;
    if (pid != recording_.outcome().pid)
        ended_images_.push_back(process.log->number);
    spare_logs_.push_back(std::move(process.log));
    if (ended_images_.size() >= most_ended_images)
        recording_.unmap_images(std::exchange(ended_images_, {}));
}

Transcript::ThreadLog Transcript::log_of(uint32_t tid) {
    const auto known = threads_.find(tid);
    if (known == threads_.end())
        return {};
    Thread &thread = known->second;
    Process &process = processes_[thread.pid];
    if (process.is_in_exec)
        return {};
    begin_image(thread.pid, process);
    if (thread.record == nullptr && process.is_followed) {
        format::ThreadRecord record{
            .start_time = thread.start_time, .id = ++process.thread_count, .tid = tid};
        set_thread_name(record, thread.name);
        thread.record = launch::append_record(process.log->writer, record);
    }
    return {thread.record != nullptr ? process.log.get() : nullptr, thread.record};
}

void Transcript::end_thread(uint32_t tid, uint64_t time) {
    format::ThreadRecord *record = log_of(tid).second;
    Process &process = processes_[threads_[tid].pid];
    if (record != nullptr) {
        record->end_time = time;
        process.ended_threads_ns += record->recorded_cpu_ns + record->paused_cpu_ns;
    }
    std::erase(process.tids, tid);
    threads_.erase(tid);
}

void Transcript::end_process(uint32_t pid, uint64_t time, format::Ending ending) {
    Process &process = processes_[pid];
    for (const uint32_t tid : std::vector(process.tids))
        end_thread(tid, time);
    end_image(pid, process, time, ending);
    if (ending != format::Ending::exec)
        processes_.erase(pid);
}

Transcript::Place Transcript::place_of(const PerfRecord &record, const PerfSample &sample) {
    thread_of(record);
    processes_[record.pid].is_in_exec &= sample.is_in_kernel;
    const auto [image, thread] = log_of(record.tid);
    if (image == nullptr)
        return {};
    return {image, thread->id,
            image->stack_id(record, sample, processes_[record.pid].space,
                            files_.are_processes_live(), kernel_ ? &*kernel_ : nullptr)};
}

void Transcript::add_sample(const PerfRecord &record, const Place &place, uint64_t ns,
                            bool is_system) {
    if (place.image == nullptr)
        return;
    const auto weight = static_cast<uint32_t>(std::min<uint64_t>(ns, UINT32_MAX));
    place.image->writer.log_sample({.time = record.time,
                                    .thread = place.thread,
                                    .stack = place.stack,
                                    .cpu_ns = weight,
                                    .system_ns = is_system ? weight : 0});
    threads_[record.tid].record->recorded_cpu_ns += weight;
}

void Transcript::see(const PerfRecord &record, const PerfSample &sample) {
    add_sample(record, place_of(record, sample), sample.period, sample.is_in_kernel);
}

void Transcript::see(const PerfRecord &record, const PerfMapping &mapping) {
    // perf lists the kernel's own code as mappings of this process.
    if (!mapping.is_code || record.pid == UINT32_MAX)
        return;
    Process &process = process_of(record);
    const std::shared_ptr<CodeFile> code = files_.find(record.pid, mapping);
    if (code && !code->is_vdso() && process.program.path.empty())
        process.program.path = code->path;
    process.space.map(mapping, code, code && code->path == process.program.path);
    if (code) {
        process.is_in_exec = false;
        begin_image(record.pid, process);
    }
}

void Transcript::see(const PerfRecord &record, const PerfName &name) {
    // An image that has not begun has nothing to end.
    if (Process &process = process_of(record); name.is_exec && process.log) {
        end_process(record.pid, record.time, format::Ending::exec);
        process = {process.parent_pid, record.time, process.start_cpu_ns};
    }
    processes_[record.pid].is_in_exec |= name.is_exec;
    Thread &thread = thread_of(record);
    thread.name = name.name;
    if (thread.record != nullptr)
        set_thread_name(*thread.record, thread.name);
}

void Transcript::see(const PerfRecord &record, const PerfFork &fork) {
    // A process that ran before can be listed after its fork, which is then no news.
    if (const auto known = threads_.find(record.tid); known != threads_.end()) {
        constexpr uint64_t longest_listing_ns = 1'000'000'000;
        if (known->second.start_time + longest_listing_ns > record.time)
            return;
        end_thread(record.tid, record.time);
        if (record.pid == record.tid && has_process(record.pid))
            end_process(record.pid, record.time, format::Ending::unknown);
    }
    const bool is_new_process = !has_process(record.pid);
    Thread &thread = thread_of(record);
    if (const auto parent = threads_.find(fork.parent_tid); parent != threads_.end())
        thread.name = parent->second.name;
    if (!is_new_process || fork.parent_pid == record.pid)
        return;
    Process &process = processes_[record.pid];
    process.parent_pid = fork.parent_pid;
    if (const auto parent = processes_.find(fork.parent_pid); parent != processes_.end()) {
        process.origin = format::Origin::fork;
        process.program = parent->second.program;
        process.space = parent->second.space;
        begin_image(record.pid, process);
    }
}

void Transcript::see(const PerfRecord &record, const PerfExit &) {
    const auto thread = threads_.find(record.tid);
    if (thread == threads_.end())
        return;
    const uint32_t pid = thread->second.pid;
    end_thread(record.tid, record.time);
    // The record does not give its status.
    if (processes_[pid].tids.empty())
        end_process(pid, record.time, format::Ending::unknown);
}

void Transcript::see(const PerfRecord &, const PerfLoss &loss) {
    warn("lost-records",
         "the kernel's buffer filled faster than it was read, so samples are missing; sample less "
         "often, or raise `ulimit -l` for a larger buffer",
         loss.records);
}

void Transcript::see(const PerfRecord &, const PerfThrottle &) {
    warn("perf-throttled",
         "the kernel paused the sampling, so samples are missing; sample less often, or raise "
         "kernel.perf_event_max_sample_rate",
         1);
}

void Transcript::warn(const char *code, const std::string &message, uint64_t lost_events) {
    // An image without a process is read for its warnings alone.
    if (!warnings_)
        (warnings_ = std::make_unique<ImageLog>())->begin(recording_, UINT32_MAX);
    warnings_->writer.warn(code, message.c_str(), lost_events);
}

void Transcript::finish(uint64_t time) {
    std::vector<uint32_t> pids;
    for (const auto &[pid, process] : processes_)
        pids.push_back(pid);
    std::ranges::sort(pids);
    for (const uint32_t pid : pids)
        end_process(pid, time, format::Ending::running);
}

} // namespace prof::outside
