#include "model/stacks.hpp"

#include <algorithm>

namespace prof {

std::vector<LocationId> locations_of(const IdVector<StackNode> &stacks, StackId stack) {
    std::vector<LocationId> locations;
    for (; stack; stack = stacks[stack].parent)
        locations.push_back(stacks[stack].location);
    std::ranges::reverse(locations);
    return locations;
}

} // namespace prof
