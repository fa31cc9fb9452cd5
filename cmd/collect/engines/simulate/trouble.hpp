#pragma once

#include "collect/engines/simulate/images.hpp"
#include "model/execution.hpp"

namespace prof::launch {

/// What valgrind says went wrong, if anything did.
struct ValgrindTrouble {
    Warning warning;
    bool is_fatal = false; ///< The program did not run to its end.
};
std::optional<ValgrindTrouble> find_trouble(const SimulatedImage &image);

} // namespace prof::launch
