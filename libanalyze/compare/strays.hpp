// Pairs of runs that are unlike all the others.
#pragma once

#include "compare/matching.hpp"

namespace prof::compare {

struct Stray {
    size_t pair;
    std::string cost; ///< The function that gave it away, or empty for the total.
    double change;    ///< Of that cost, in that pair.
};

/// The pairs, ascending, in which the total or a function differs far more than in the others:
/// from five pairs on, and about one in eight at most. An unlucky address layout can slow a
/// function for a whole run, and one such run would swamp the scatter of all the rest.
std::vector<Stray> stray_pairs(const Matched &matched);

} // namespace prof::compare
