// The launcher's thread that moves samples from the queue to the history while the target runs.
#pragma once

#include "collect/background_thread.hpp"
#include "collect/recording_file.hpp"
#include "store/queue_drain.hpp"
#include "store/stretch_reader.hpp"

namespace prof::launch {

class SampleKeeper {
public:
    /// Before the target starts. `gathers_stretches` is for `take_stretch`.
    SampleKeeper(std::string folder, RecordingFile &recording, bool gathers_stretches);

    /// Call it often once the target runs. A short run with much room never needs the thread.
    void start_if_needed();
    /// What is still in the queue stays there, where readers find it.
    void stop() { thread_.stop(); }

    /// The samples that have been queued since the last call. For any one thread.
    experiment::StretchSamples take_stretch();

private:
    void create_queue();
    void keep_draining();
    void drain();

    const std::string folder_;
    RecordingFile &recording_;
    const bool gathers_stretches_;
    bool has_tried_queue_ = false;
    std::optional<experiment::QueueDrain> drain_;
    /// The head of the queue at the last two looks, which are a while apart.
    uint64_t settled_ = 0, settling_ = 0;
    int64_t next_settling_ = 0;

    bool is_running_ = false, wants_stretch_ = false;
    experiment::StretchSamples gathered_, taken_;
    BackgroundThread thread_; ///< Last, so that it ends first.
};

} // namespace prof::launch
