#include "query/bounded_tree.hpp"

#include "model/key_index.hpp"

#include <algorithm>
#include <numeric>

namespace prof {
namespace {

/// Marks the rows with the largest share of any metric. Ties go to the earlier row, so a kept
/// node's parent is kept.
std::vector<bool> heaviest_rows(const ValueGrid &grid, Values totals, size_t limit) {
    std::vector<double> shares(grid.size());
    for (size_t row = 0; row < grid.size(); row++)
        for (size_t metric = 0; metric < totals.size(); metric++)
            if (totals[metric] > 0)
                shares[row] = std::max(shares[row], static_cast<double>(grid[row][metric]) /
                                                        static_cast<double>(totals[metric]));
    std::vector<uint32_t> order(grid.size());
    std::iota(order.begin(), order.end(), 0);
    limit = std::min(limit, order.size());
    std::nth_element(order.begin(), order.begin() + static_cast<ptrdiff_t>(limit), order.end(),
                     [&](uint32_t left, uint32_t right) {
                         return std::pair(-shares[left], left) < std::pair(-shares[right], right);
                     });
    std::vector<bool> kept(grid.size());
    for (size_t rank = 0; rank < limit; rank++)
        kept[order[rank]] = true;
    return kept;
}

} // namespace

BoundedTree bounded_tree(const Profile &profile, size_t limit) {
    const CallTree full = build_call_tree(profile);
    const std::vector<int64_t> totals = totals_of(profile);
    const std::vector<bool> kept = heaviest_rows(full.total, totals, limit);

    BoundedTree tree{{}, ValueGrid(profile.metrics, 0)};
    const auto add_node = [&](BoundedTree::Node node) {
        tree.nodes.push_back(node);
        tree.self.resize(tree.nodes.size());
        return static_cast<uint32_t>(tree.nodes.size() - 1);
    };
    KeyIndex lump_index;
    std::vector<BoundedTree::Node> lumps;
    ValueGrid lump_values(profile.metrics, 0);
    IdVector<CallNode, uint32_t> last_kept(full.nodes.size());
    for (const CallNodeId id : full.nodes.ids()) {
        const CallNode &node = full.nodes[id];
        const uint32_t above = node.parent ? last_kept[node.parent] : UINT32_MAX;
        last_kept[id] = above;
        if (kept[id.index]) {
            last_kept[id] = add_node(
                {above, node.function, node.inlined ? CallKind::inlined : CallKind::direct});
            tree.self.add_sums(last_kept[id], full.self[id.index]);
        } else if (!is_zero(full.self[id.index])) {
            const uint32_t lump = lump_index.number(above, node.function.index);
            if (lump == lumps.size()) {
                lumps.push_back({above, node.function, CallKind::indirect});
                lump_values.resize(lumps.size());
            }
            lump_values.add_sums(lump, full.self[id.index]);
        }
    }

    const std::vector<bool> named = heaviest_rows(lump_values, totals, limit);
    const size_t first_lump = tree.nodes.size();
    KeyIndex merged;
    for (size_t lump = 0; lump < lumps.size(); lump++) {
        BoundedTree::Node node = lumps[lump];
        if (!named[lump])
            node.function = {};
        const size_t row = first_lump + merged.number(node.parent, node.function.index);
        if (row == tree.nodes.size())
            add_node(node);
        tree.self.add_sums(row, lump_values[lump]);
    }
    return tree;
}

} // namespace prof
