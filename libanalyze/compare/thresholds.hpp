// From an estimate to a verdict.
#pragma once

#include "compare/comparison.hpp"

namespace prof::compare {

struct Thresholds {
    double relative = 0; ///< Of the cost itself.
    double absolute = 0;

    /// The largest growth that is no regression.
    double allowed(double base) const { return std::max(relative * base, absolute); }
    Finding judge(const Estimate &estimate) const;
};

/// The same margins around another base and growth, for a cost that is part of the one estimated.
Estimate recentered(Estimate estimate, double base, double growth);

} // namespace prof::compare
