// The programs that ran under valgrind, from the files that they left in the temporary folder.
#pragma once

#include "preload/protocol/simulation.hpp"

#include <optional>
#include <string>
#include <vector>

namespace prof::launch {

struct SimulatedImage {
    std::string stem; ///< The path of its files, without their suffixes.
    uint32_t pid = 0, parent_pid = 0;
    bool has_run_another = false; ///< It ended in an exec.
    /// None if prof's library was not there to see it start, as in a static program.
    std::optional<format::simulation::Start> start;
    std::vector<std::string> command;
    std::string log; ///< Valgrind's.
};

/// The rest of the line that has `words` in it.
std::optional<std::string> logged_after(const std::string &log, std::string_view words);

/// A parent comes before its children, and the images of a process are in order.
std::vector<SimulatedImage> find_simulated_images(const std::string &folder);

/// The programs that left no image: valgrind forgets a static one when that runs another.
std::vector<std::string> find_forgotten_programs(const std::vector<SimulatedImage> &images,
                                                 uint32_t target_pid, const std::string &target);

/// `length` bytes of `path`, from `offset` on, were executable at `address`.
struct CodeMapping {
    uint64_t address = 0, length = 0, offset = 0;
    std::string path;
};
std::vector<CodeMapping> read_code_mappings(const SimulatedImage &image);

} // namespace prof::launch
