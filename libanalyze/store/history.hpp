// A launch's history: the samples that the launcher took from the queue. See man/prof-format.5.md.
#pragma once

#include "base/files.hpp"
#include "format/queue.hpp"
#include "store/samples.hpp"

#include <functional>
#include <span>

namespace prof::experiment {

/// Reads it a segment at a time. It stays as it was when it was opened.
class History {
public:
    /// Samples of one lane of one image.
    struct Segment {
        uint32_t image, lane, bytes;
        uint64_t offset;
    };

    /// Empty if the launch in `folder` has none.
    explicit History(const std::string &folder);

    /// What came before this position of the queue is here.
    uint64_t queue_position() const { return queue_position_; }
    /// By image, then by lane, then by age.
    std::span<const Segment> segments() const { return segments_; }
    std::span<const Segment> segments_of(uint32_t image) const;
    /// For `decode_samples`.
    std::string read(const Segment &segment) const;
    /// Whether a segment that has been read was.
    bool is_damaged() const { return is_damaged_; }

private:
    Descriptor file_;
    std::vector<Segment> segments_;
    uint64_t queue_position_ = 0;
    mutable bool is_damaged_ = false;
};

/// Keeps it near a size. With the file that replaces it, it never takes three times as much.
class HistoryWriter {
public:
    HistoryWriter(std::string folder, uint64_t most_bytes);

    /// For one call of `append`.
    size_t most_samples() const;
    /// `position` is the queue's after them. False if there is no room, here or on the disk.
    bool append(std::span<const format::QueuedSample> samples, uint64_t position);

    /// If it has outgrown its size, or has too many samples to be read quickly, sums it over longer
    /// steps from `start_time`, so that it takes about half. That can take seconds, so `meanwhile`
    /// is called often, and may append. Returns whether it did.
    bool shrink(uint64_t start_time, const std::function<void()> &meanwhile);

private:
    struct Extent {
        uint64_t bytes, count;
    };

    uint64_t most_count() const;
    bool replace_with_sums(const History &old, Extent old_extent, uint64_t start_time,
                           const std::function<void()> &meanwhile);

    const std::string folder_;
    const uint64_t most_bytes_;
    Descriptor file_;
    uint64_t bytes_ = 0, count_ = 0; ///< The count is of samples and sums.
    uint64_t least_count_ = 0; ///< What the last summing left. No step may be able to leave fewer.
    int64_t step_ = 0;
    double bytes_per_sum_ = 6; ///< A guess, until it has been measured.
    bool can_shrink_ = true;
};

} // namespace prof::experiment
