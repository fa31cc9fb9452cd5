// Moves the samples of a launch from its queue to its history. A sample keeps its slot until it is
// in that file, so the launcher can be killed at any point.
#pragma once

#include "store/history.hpp"

namespace prof::experiment {

/// In whole pages.
uint32_t queue_bytes_for(const format::FileHeader &file);

/// The default of --max-size, where pages have 4 KiB.
inline constexpr uint64_t usual_size = 1'000'000'000;

/// Each process takes whole pages, so larger ones need more room for as many.
inline uint64_t default_size(uint64_t page_bytes) {
    return usual_size * std::max<uint64_t>(page_bytes / format::block_bytes, 1);
}

/// How many times its size a launch without --max-size may take beyond it, to keep its stacks.
inline constexpr uint64_t default_overflow_factor = 7;

class QueueDrain {
public:
    /// Sees each sample once, as soon as it is read.
    using Observer = std::function<void(const format::QueuedSample &)>;

    QueueDrain(const std::string &folder, format::FileHeader &file, format::SampleQueue &queue,
               Observer observer = {});

    /// Reads what has come, and empties the queue if it is a quarter full. A position before
    /// `settled` that is still unwritten is given up.
    void drain(uint64_t settled = 0);
    /// See `HistoryWriter::shrink`.
    bool shrink_history(const std::function<void()> &meanwhile);
    uint64_t head() const { return __atomic_load_n(&queue_.head, __ATOMIC_RELAXED); }
    uint64_t capacity() const { return capacity_; }

private:
    bool store_pending();

    format::FileHeader &file_;
    format::SampleQueue &queue_;
    const uint64_t capacity_;
    const Observer observer_;
    HistoryWriter history_;
    uint64_t stored_ = 0, read_ = 0; ///< Positions in the queue, with `pending_` between them.
    std::vector<format::QueuedSample> pending_;
    int64_t next_try_ = 0;
};

} // namespace prof::experiment
