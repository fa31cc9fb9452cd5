// Depth-first walks over a call tree, downwards or upwards, which a visitor can prune.
#pragma once

#include "query/call_tree.hpp"

namespace prof {

enum class SortKey { self, total, name };

struct TreeOrder {
    MetricId metric;
    SortKey key = SortKey::total;
};

struct TreeStep {
    CallNode node; ///< Without its parent, which is the last step that is one less deep.
    uint32_t depth = 0;
    Values self, total;
};

/// Returns whether to go on to the step's children.
using TreeVisitor = std::function<bool(const TreeStep &)>;

/// From the outermost functions to those that they call.
void walk_callees(const Profile &profile, const CallTree &tree, TreeOrder order,
                  const TreeVisitor &visit);

/// From the functions that have cost of their own to their callers. Only roots have `self`. The
/// inverted tree is never stored, as it can be many times larger.
void walk_callers(const Profile &profile, const CallTree &tree, TreeOrder order,
                  const TreeVisitor &visit);

} // namespace prof
