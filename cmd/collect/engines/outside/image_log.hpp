// Writes the stacks of one image of another process, and the modules that they lie in.
#pragma once

#include "collect/engines/outside/kernel_frames.hpp"
#include "collect/engines/outside/process_space.hpp"
#include "collect/engines/outside/remote_python.hpp"
#include "collect/recording_file.hpp"

namespace prof::outside {

class ImageLog {
public:
    /// Ends the image before, so one object can serve many.
    void begin(launch::RecordingFile &recording, uint32_t pid);

    /// Walks the sample's stack. `kernel` is null to leave out the kernel's frames.
    uint32_t stack_id(const PerfRecord &record, const PerfSample &sample, const ProcessSpace &space,
                      bool is_live, KernelFrames *kernel);
    bool reads_python() const { return python_ && python_->is_reading(); }

    collector::ImageWriter writer;
    uint32_t number = 0; ///< In the recording.
    CopyWalk last_walk;  ///< Of the user's part of the latest stack.

private:
    bool is_new_module(uint32_t id);
    void log_modules_without_frames(const ProcessSpace &space);
    void log_module(const LoadedModule &module);
    size_t walk(const PerfRecord &record, const PerfSample &sample, const ProcessSpace &space,
                bool is_live, format::Frame *frames);

    format::Unwind method_ = format::Unwind::cfi;
    std::vector<bool> logged_modules_; ///< By id.
    uint64_t stack_count_ = 0;
    std::optional<RemotePython> python_;
};

} // namespace prof::outside
