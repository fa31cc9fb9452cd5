// The verdict where one figure of each run decides, such as its length or a region's median.
#pragma once

#include "compare/comparison.hpp"

namespace prof::compare {

/// One for each statistic of `Settings::regions`. Throws an `Error` if a side or a run lacks one.
std::vector<RegionFinding> judge_regions(const Measurement &base, const Measurement &next,
                                         const Settings &settings);

/// Replaces the total's finding. A function stays a regression only if the figure is one, and
/// it holds a fair part of that.
void judge_figure(const Figure &base, const Figure &next, Comparison &comparison);

} // namespace prof::compare
