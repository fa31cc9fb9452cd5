#include "collect/sample_keeper.hpp"

#include "base/system.hpp"
#include "base/typed_values.hpp"
#include "format/room.hpp"

#include <malloc.h>

namespace prof::launch {
namespace {

/// Up to here, a recording that may grow far larger holds its samples itself.
constexpr uint64_t most_bytes_without_queue = 32 << 20;

} // namespace

SampleKeeper::SampleKeeper(std::string folder, RecordingFile &recording, bool gathers_stretches)
    : folder_(std::move(folder)), recording_(recording), gathers_stretches_(gathers_stretches) {
    if (gathers_stretches || format::start_of(format::Room::good, recording.header().settings) <
                                 most_bytes_without_queue)
        create_queue();
}

void SampleKeeper::create_queue() {
    has_tried_queue_ = true;
    format::SampleQueue *queue =
        recording_.create_queue(experiment::queue_bytes_for(recording_.header()));
    if (queue == nullptr)
        return;
    experiment::QueueDrain::Observer gather;
    if (gathers_stretches_)
        gather = [this](const format::QueuedSample &queued) {
            gathered_[queued.image].add(experiment::as_sample(queued.sample));
        };
    drain_.emplace(folder_, recording_.header(), *queue, gather);
}

void SampleKeeper::start_if_needed() {
    const format::FileHeader &file = recording_.header();
    if (!has_tried_queue_ && file.settings.max_bytes != 0 &&
        format::used_bytes(file) >= most_bytes_without_queue)
        create_queue();
    if (!drain_ || thread_.is_started())
        return;
    const std::lock_guard lock(thread_.mutex);
    is_running_ = thread_.start([this] { keep_draining(); });
}

experiment::StretchSamples SampleKeeper::take_stretch() {
    std::unique_lock lock(thread_.mutex);
    wants_stretch_ = true;
    thread_.change.notify_all();
    thread_.change.wait(lock, [this] { return !wants_stretch_ || !is_running_; });
    return std::exchange(std::exchange(wants_stretch_, false) ? gathered_ : taken_, {});
}

void SampleKeeper::drain() {
    // A writer that takes longer than this over one sample was stopped or killed.
    constexpr int64_t patience = 250 * millisecond;
    if (const int64_t now = clock_ns(); now >= next_settling_) {
        settled_ = std::exchange(settling_, drain_->head());
        next_settling_ = now + patience;
    }
    const std::lock_guard lock(thread_.mutex);
    drain_->drain(settled_);
    if (std::exchange(wants_stretch_, false)) {
        taken_ = std::exchange(gathered_, {});
        thread_.change.notify_all();
    }
}

void SampleKeeper::keep_draining() {
    std::unique_lock lock(thread_.mutex);
    try {
        // Often enough even if every processor is being sampled.
        const auto interval = static_cast<int64_t>(recording_.header().settings.interval_ns);
        const int64_t fill_ns = static_cast<int64_t>(drain_->capacity()) *
                                (interval != 0 ? interval : millisecond) /
                                std::max(1U, std::thread::hardware_concurrency());
        const std::chrono::nanoseconds pause(
            std::clamp(fill_ns / 4, millisecond, 50 * millisecond));
        while (!thread_.must_stop()) {
            lock.unlock();
            drain();
            if (drain_->shrink_history([this] { drain(); }))
                malloc_trim(0);
            lock.lock();
            thread_.change.wait_for(lock, pause,
                                    [this] { return thread_.must_stop() || wants_stretch_; });
        }
        drain_->drain(drain_->head());
    } catch (const std::exception &) {
        // Out of memory. The writers go on as they do without a launcher.
        if (!lock)
            lock.lock();
    }
    is_running_ = false;
    thread_.change.notify_all();
}

} // namespace prof::launch
