#include "query/tree_walks.hpp"

#include <algorithm>

namespace prof {
namespace {

struct Sibling {
    FunctionId function;
    int64_t self, total;
};

bool comes_before(const Profile &profile, SortKey key, const Sibling &left, const Sibling &right) {
    if (key == SortKey::self && left.self != right.self)
        return left.self > right.self;
    if (key != SortKey::name && left.total != right.total)
        return left.total > right.total;
    return std::tie(profile.functions[left.function].name, left.function) <
           std::tie(profile.functions[right.function].name, right.function);
}

/// A node with cost of its own, and how far up its path the walk has come.
struct Climber {
    CallNodeId leaf, at;
};

/// Climbers that have passed the same functions.
struct CallerGroup {
    std::span<Climber> climbers;
    CallNode node;
    uint32_t depth;
    int64_t weight;
};

void push_caller_groups(const Profile &profile, const CallTree &tree, TreeOrder order,
                        std::span<Climber> climbers, uint32_t depth,
                        std::vector<CallerGroup> &pending) {
    std::ranges::sort(climbers, {},
                      [&](Climber climber) { return tree.nodes[climber.at].function; });
    const size_t first = pending.size();
    for (Climber &climber : climbers) {
        const CallNode &node = tree.nodes[climber.at];
        if (pending.size() == first || pending.back().node.function != node.function)
            pending.push_back({{&climber, size_t{0}}, {{}, node.function, true}, depth, 0});
        CallerGroup &group = pending.back();
        group.climbers = {group.climbers.data(), group.climbers.size() + 1};
        group.node.inlined &= node.inlined;
        group.node.recursive |= node.recursive;
        group.weight += tree.self.at(climber.leaf.index, order.metric);
    }
    std::sort(pending.begin() + static_cast<ptrdiff_t>(first), pending.end(),
              [&](const CallerGroup &later, const CallerGroup &earlier) {
                  return comes_before(profile, order.key,
                                      {earlier.node.function, 0, earlier.weight},
                                      {later.node.function, 0, later.weight});
              });
}

} // namespace

void walk_callees(const Profile &profile, const CallTree &tree, TreeOrder order,
                  const TreeVisitor &visit) {
    IdVector<CallNode, CallNodeId> first_child(tree.nodes.size()), next_sibling(tree.nodes.size());
    CallNodeId first_root;
    for (const CallNodeId node : tree.nodes.ids()) {
        const CallNodeId parent = tree.nodes[node].parent;
        next_sibling[node] = std::exchange(parent ? first_child[parent] : first_root, node);
    }
    using Pending = std::pair<CallNodeId, uint32_t>;
    std::vector<Pending> pending;
    const auto sibling = [&](CallNodeId node) {
        return Sibling{tree.nodes[node].function, tree.self.at(node.index, order.metric),
                       tree.total.at(node.index, order.metric)};
    };
    const auto push_siblings = [&](CallNodeId node, uint32_t depth) {
        const auto first = static_cast<ptrdiff_t>(pending.size());
        for (; node; node = next_sibling[node])
            pending.emplace_back(node, depth);
        std::sort(pending.begin() + first, pending.end(), [&](Pending later, Pending earlier) {
            return comes_before(profile, order.key, sibling(earlier.first), sibling(later.first));
        });
    };
    for (push_siblings(first_root, 0); !pending.empty();) {
        const auto [node, depth] = pending.back();
        pending.pop_back();
        if (visit({tree.nodes[node], depth, tree.self[node.index], tree.total[node.index]}))
            push_siblings(first_child[node], depth + 1);
    }
}

void walk_callers(const Profile &profile, const CallTree &tree, TreeOrder order,
                  const TreeVisitor &visit) {
    std::vector<Climber> climbers;
    for (const CallNodeId node : tree.nodes.ids())
        if (!is_zero(tree.self[node.index]))
            climbers.push_back({node, node});
    std::vector<CallerGroup> pending;
    push_caller_groups(profile, tree, order, climbers, 0, pending);
    ValueGrid sums(profile.metrics, 0);
    while (!pending.empty()) {
        const CallerGroup group = pending.back();
        pending.pop_back();
        sums.resize(0);
        sums.resize(2);
        for (const Climber climber : group.climbers)
            sums.add(0, tree.self[climber.leaf.index]);
        if (!visit({group.node, group.depth, sums[group.depth == 0 ? 0 : 1], sums[0]}))
            continue;
        size_t left = 0;
        for (const Climber climber : group.climbers)
            if (const CallNodeId caller = tree.nodes[climber.at].parent)
                group.climbers[left++] = {climber.leaf, caller};
        push_caller_groups(profile, tree, order, group.climbers.first(left), group.depth + 1,
                           pending);
    }
}

} // namespace prof
