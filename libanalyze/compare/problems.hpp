// What makes two measurements poor, or unfit to be compared with each other.
#pragma once

#include "compare/comparison.hpp"

namespace prof::compare {

std::vector<Problem> find_problems(const Measurement &base, const Measurement &next,
                                   const Settings &settings);

} // namespace prof::compare
