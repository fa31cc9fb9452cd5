// Runs commands under this same `prof collect`, into a temporary folder.
#pragma once

#include "command.hpp"

#include <csignal>
#include <functional>
#include <optional>
#include <sys/types.h>

namespace prof::compare {

/// The user asked `prof` to end. Whoever catches it raises the signal again.
struct Interrupted {
    int signal;
};

struct Recording {
    std::string side;    ///< `base` or `new`.
    std::string command; ///< As typed.
    Arguments words;     ///< What follows `prof collect -o EXPERIMENT`.
    std::string experiment;
    std::optional<size_t> cpu; ///< The only one that it may use.
};

/// Those that this process may use, starting with the one that it is on.
std::vector<size_t> usable_cpus();

/// While it lives, Ctrl-C and its like become `Interrupted`. When it dies, so do its children and
/// its folder.
class Recorder {
public:
    /// `on_wait` is called a few times a second.
    explicit Recorder(std::function<void()> on_wait);
    ~Recorder();
    Recorder(const Recorder &) = delete;
    Recorder &operator=(const Recorder &) = delete;

    std::string new_experiment_path();

    /// All at once. If one fails, its last output goes to standard error, and this
    /// throws.
    void record(const std::vector<Recording> &recordings);

private:
    pid_t start(const Recording &recording, const std::string &log) const;
    void pause_briefly() const;

    std::function<void()> on_wait_;
    std::string folder_;
    size_t experiments_ = 0;
    std::vector<pid_t> children_; ///< 0 once ended.
    sigset_t awaited_, original_mask_;
};

} // namespace prof::compare
