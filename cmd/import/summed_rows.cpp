#include "import/summed_rows.hpp"

namespace prof::importing {

// The pid 0 would begin the launcher's image.
SummedRows::SummedRows(Run &run, const Circumstances &circumstances)
    : writer(run.begin(circumstances).begin_image(std::max(circumstances.pid, 1U))),
      start_time_(circumstances.start_time) {
    launch::append_process(writer,
                           {.start_time = start_time_,
                            .end_time = start_time_ + circumstances.duration_ns,
                            .pid = circumstances.pid},
                           circumstances.facts.program, circumstances.facts.launch.command);
}

uint32_t SummedRows::add_metrics(std::span<const format::MetricDescription> metrics) {
    append_metric_set(writer, ++metric_sets_, metrics);
    return metric_sets_;
}

uint32_t SummedRows::thread_id(uint32_t tid, std::string_view name) {
    constexpr size_t most_threads = 100'000;
    const auto [found, is_new] =
        threads_.try_emplace({tid, std::string(name.substr(0, 256))}, threads_.size() + 1);
    if (is_new) {
        check_limit(threads_.size(), most_threads, "threads");
        format::ThreadRecord record{.start_time = start_time_, .id = found->second, .tid = tid};
        name.copy(record.name, sizeof record.name - 1);
        launch::append_record(writer, record);
    }
    return found->second;
}

uint32_t SummedRows::stack_id(std::span<const format::Frame> frames, format::WalkEnd end) {
    constexpr ptrdiff_t kept = frames_kept_at_each_end;
    if (frames.empty())
        return format::other_stack;
    if (std::ssize(frames) <= 2 * kept + 1)
        return writer.stack_id(frames, end);
    shortened_.assign(frames.begin(), frames.begin() + kept);
    shortened_.push_back(format::elided_frame);
    shortened_.insert(shortened_.end(), frames.end() - kept, frames.end());
    return writer.stack_id(shortened_, end);
}

void SummedRows::add(const format::CountersRecord &row, std::span<const uint64_t> values) {
    launch::append_record(writer, row,
                          {reinterpret_cast<const char *>(values.data()), values.size_bytes()});
}

} // namespace prof::importing
