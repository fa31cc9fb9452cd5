// A made-up launch that goes through the real writer, queue and history, for the tests and the
// benchmark.
#pragma once

#include "base/error.hpp"
#include "experiment/synthetic.hpp"
#include "format/launcher.hpp"
#include "store/queue_drain.hpp"
#include "writer/image_writer.hpp"

namespace prof::synthetic {

class BoundedLaunch {
public:
    /// It has one process, whose module 1 is `program`.
    BoundedLaunch(const std::string &experiment, uint64_t max_bytes, uint32_t thread_count,
                  const std::string &program = "/no/app", uint64_t interval_ns = millisecond)
        : folder(experiment + "/" + LaunchName{}.text()), interval_ns_(interval_ns) {
        if (mkdir(experiment.c_str(), 0777) == 0)
            write_marker(experiment);
        mkdir(folder.c_str(), 0777);
        file_ = Descriptor(folder + raw_file, O_RDWR | O_CREAT | O_EXCL | O_APPEND);
        format::Settings settings{origin, interval_ns, 0, format::Clock::perf};
        settings.max_bytes = max_bytes;
        if (!file_ || mapped_.create(file_.number(), settings, format::inside_engine) != 0)
            throw Error("cannot create " + folder + raw_file);
        notes_.begin(mapped_, 0);
        append(notes_, format::FactsRecord{}, encode_facts({{{"app"}}, program}));
        outcome_ = append(notes_, format::OutcomeRecord{.pid = root_pid});
        drain_.emplace(folder, header(), *mapped_.create_queue(queue_bytes_for(header())));

        writer.begin(mapped_, root_pid);
        process_ = append(writer, format::ProcessRecord{.start_time = origin, .pid = root_pid},
                          texts({program}));
        append(writer, format::ModuleRecord{.id = 1, .flags = format::ModuleRecord::main_program},
               texts({program}));
        for (uint32_t id = 1; id <= thread_count; id++)
            threads_.push_back(append(
                writer, format::ThreadRecord{{}, origin, 0, 0, 0, id, root_pid + id, "work"}));
    }

    format::FileHeader &header() { return *mapped_.header(); }

    /// Threads count from 1. The launcher, while it lives, looks at the queue now and then.
    void sample(uint64_t time, uint32_t thread, uint32_t stack) {
        writer.log_sample({{}, origin + time, thread, stack, static_cast<uint32_t>(interval_ns_)});
        threads_[thread - 1]->recorded_cpu_ns += interval_ns_;
        cpu_ns_ += interval_ns_;
        if (has_launcher && ++unseen_ >= drain_->capacity() / 8) {
            unseen_ = 0;
            drain_->drain();
            drain_->shrink_history(while_shrinking);
        }
    }

    void finish(uint64_t end) {
        process_->end_time = outcome_->end_time = origin + end;
        process_->end_cpu_ns = outcome_->user_ns = cpu_ns_;
        process_->ending = format::Ending::exit;
    }

    /// Of all its files.
    uint64_t disk_bytes() const {
        uint64_t bytes = 0;
        for (const std::string &name : list_folder(folder))
            bytes += Descriptor(folder + "/" + name, O_RDONLY).size().value_or(0);
        return bytes;
    }

    const std::string folder;
    collector::ImageWriter writer;
    bool has_launcher = true;
    std::function<void()> while_shrinking = [] {};

private:
    template <class Record>
    static Record *append(collector::ImageWriter &to, Record fields, std::string_view tail = {}) {
        auto *record = to.begin_record<Record>(tail.size());
        fields.header = record->header;
        *record = fields;
        tail.copy(format::tail<char>(record), tail.size());
        collector::commit(record);
        return record;
    }

    const uint64_t interval_ns_;
    Descriptor file_;
    collector::MappedRecording mapped_;
    collector::ImageWriter notes_;
    std::optional<QueueDrain> drain_;
    format::OutcomeRecord *outcome_ = nullptr;
    format::ProcessRecord *process_ = nullptr;
    std::vector<format::ThreadRecord *> threads_;
    uint64_t cpu_ns_ = 0, unseen_ = 0;
};

} // namespace prof::synthetic
