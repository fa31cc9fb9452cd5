// One launch's recording in memory, in the compact form.
#pragma once

#include "base/progress.hpp"
#include "format/launcher.hpp"
#include "model/execution.hpp"
#include "store/history.hpp"
#include "store/records.hpp"

#include <memory>
#include <string_view>

namespace prof::experiment {

/// Known before the target starts. They are the tail of the launcher's `FactsRecord`.
struct LaunchFacts {
    Launch launch; ///< But for what the settings and the outcome give.
    std::string program;
    uint32_t rank_count = 0; ///< 0 when unknown.
    uint32_t user = 0;
    std::string boot_id;
    int64_t suspended_ns = 0; ///< CLOCK_BOOTTIME minus CLOCK_MONOTONIC.
    int64_t window_start = 0;
    std::optional<int64_t> window_end;
    std::vector<Warning> warnings;
};

std::string encode_facts(const LaunchFacts &facts);

/// As a shell reports it.
int exit_status_of(int wait_status);

template <class Coder>
void fields(Coder &coder, Warning &warning) {
    coder(warning.code, warning.message);
}

/// What one image wrote.
struct ImageData {
    /// Counters, spans and events, among the other records. There can be millions.
    std::string_view rows;
    std::string_view records; ///< All but those, stacks and samples, as they were written.
    std::string_view tree;    ///< See frame_tree.hpp.
    std::string_view samples; ///< Those that are not in the history; see samples.hpp.
    uint32_t number = 0;
    const History *history = nullptr; ///< Of the launch, if it has one.
};

enum class SampleOrder {
    by_lane,   ///< Each lane comes in at most two runs.
    as_stored, ///< Samples that are near in time mostly come together.
};

/// Visits those of CPU time and those of counters.
template <class Visit>
void each_sample_of_any_metric(const ImageData &image, Visit &&visit,
                               SampleOrder order = SampleOrder::by_lane) {
    decode_samples(image.samples, visit);
    if (image.history == nullptr)
        return;
    const std::span own = image.history->segments_of(image.number);
    std::vector<History::Segment> segments(own.begin(), own.end());
    if (order == SampleOrder::as_stored)
        std::ranges::sort(segments, {}, &History::Segment::offset);
    for (const History::Segment &segment : segments)
        decode_samples(image.history->read(segment), visit);
}

/// Visits those of CPU time.
template <class Visit>
void each_sample(const ImageData &image, Visit visit, SampleOrder order = SampleOrder::by_lane) {
    each_sample_of_any_metric(
        image,
        [&](const Sample &sample) {
            if (metric_set_of(sample) == 0)
                visit(sample);
        },
        order);
}

struct Recording {
    format::FileHeader header{};
    LaunchFacts facts;
    format::OutcomeRecord outcome{};
    std::string_view notes; ///< The launcher's records.
    std::vector<ImageData> images;
    bool is_damaged = false;
    std::unique_ptr<const std::string> bytes, records; ///< What the views point into.
    std::unique_ptr<const History> history;            ///< May be null.

    /// In ns since the start of the launch.
    int64_t elapsed(uint64_t time) const { return plausible(time - header.settings.start_time); }
};

/// Whether a chunk starts with it.
bool is_sound(const format::ChunkHeader &chunk);

/// The only form that is decoded. It has three sections, so that a cut loses samples before stacks,
/// and stacks before processes:
///  1. the file's header, whether it was damaged, and each image's number and other records;
///  2. each image's `FrameTree`;
///  3. each image's samples, by thread.
struct CompactRecording {
    std::string bytes;
    size_t trees_start = 0, samples_start = 0;

    std::vector<std::string_view> sections() const;
};

/// From a raw recording. The samples in the queue before `drained` are left to the history. Throws
/// `Error` if the file is no recording.
CompactRecording compact_recording(const std::string &path, const Progress &progress,
                                   uint64_t drained = 0);

/// From the bytes of a `CompactRecording`. `name` is for the message of an `Error`.
Recording parse_recording(std::string bytes, const std::string &name,
                          std::unique_ptr<const History> history = nullptr);

/// From a launch's folder, finalized or not. Throws `Error` if nothing can be read.
Recording read_recording(const std::string &folder, const Progress &progress);

} // namespace prof::experiment
