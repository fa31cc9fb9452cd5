#pragma once

#include "model/code.hpp"

namespace prof {

/// The locations of a stack, root first.
std::vector<LocationId> locations_of(const IdVector<StackNode> &stacks, StackId stack);

} // namespace prof
