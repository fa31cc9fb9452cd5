// `--pprof-dir`: a pprof file for each stretch of time, written while the target runs.
#pragma once

#include "collect/request.hpp"
#include "collect/sample_keeper.hpp"
#include "model/profile.hpp"

#include <deque>

namespace prof::launch {

/// Creates it if need be. Throws if it cannot be written to.
void prepare_pprof_folder(const std::string &folder);

class PprofFiles {
public:
    /// Once the target has started. `held` must be safe in another thread until `stop`.
    PprofFiles(const Request &request, std::string launch_folder, RecordingFile &recording,
               SampleKeeper &keeper, experiment::HeldFiles held);

    void stop() { thread_.stop(); }
    /// Once the recording is whole and the keeper has stopped. The last file also gets the CPU time
    /// that no thread's clock covers, so that all add up to the experiment.
    void write_last() { write_stretch(true); }

private:
    struct WrittenFile {
        std::string path;
        uint64_t bytes;
    };

    void keep_writing();
    void write_stretch(bool is_last);
    void store(const Profile &profile);
    void warn_once(const char *code, const std::string &message);

    const Request &request_;
    const std::string launch_folder_;
    SampleKeeper &keeper_;
    const experiment::HeldFiles held_;
    experiment::StretchReader reader_;
    int64_t stretch_start_; ///< On CLOCK_MONOTONIC.
    int64_t given_cpu_ns_ = 0;
    uint64_t file_count_ = 0, kept_bytes_ = 0;
    std::deque<WrittenFile> kept_;
    std::vector<std::string> warned_;
    BackgroundThread thread_; ///< Last, so that it ends first.
};

} // namespace prof::launch
