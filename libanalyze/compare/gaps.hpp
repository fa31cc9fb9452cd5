// What one measurement lacks, whatever it is compared with.
#pragma once

#include "compare/comparison.hpp"

namespace prof::compare {

/// `weight` is that of missing values: what the base lacks looks like a regression, and what the
/// new side lacks can only hide one. `is_judged` is whether the metric decides, rather than a
/// region.
void add_gaps(const Measurement &side, const char *name, Problem::Weight weight, bool is_judged,
              std::vector<Problem> &problems);

/// Empty if its heap was not sampled.
std::string heap_interval_option(const Measurement &side);

} // namespace prof::compare
