// Works out from a launch's records which programs ran in which processes, and who started them.
#pragma once

#include "store/recording.hpp"

namespace prof::experiment {

struct ProcessNode;
using ProcessNodeId = Id<ProcessNode>;

/// One program in one process, whether or not the collector got into it.
struct ImageNode {
    ProcessNodeId process;
    Id<ImageNode> parent;            ///< An earlier one; after an exec, the same process's.
    const ImageData *data = nullptr; ///< Null if the collector never started in it.
    format::ProcessRecord record{};  ///< Zeros without data.
    format::Obstacle obstacle = format::Obstacle::none;
    std::string_view program;              ///< Empty for a fork, which runs its parent's.
    std::vector<std::string_view> command; ///< Empty likewise, and without data.
    int64_t start = 0;
    bool is_included = true; ///< False for what `--follow` leaves out.
};
using ImageId = Id<ImageNode>;

/// One process, from its fork to its end.
struct ProcessNode {
    /// What its parent learned from the kernel.
    struct Reaping {
        int64_t time = 0;
        int64_t cpu_ns = 0; ///< With the children that it reaped itself; 0 if unknown.
        int wait_status = 0;
    };

    uint32_t pid = 0;
    ProcessNodeId parent;        ///< An earlier one.
    std::vector<ImageId> images; ///< Never empty.
    std::optional<Reaping> reaping;
    bool is_running = false; ///< Right now, on this machine.
};

/// The first process is the target's. It points into its recording.
struct Lineage {
    IdVector<ProcessNode> processes;
    IdVector<ImageNode> images;
};

Lineage trace_lineage(const Recording &recording);

/// Whether a process that is running now may still add to the recording.
bool has_running_writer(const Lineage &lineage);

} // namespace prof::experiment
