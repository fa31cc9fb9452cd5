#include "output/html/line_tree.hpp"

#include "base/child_index.hpp"
#include "output/exports/common.hpp"

#include <algorithm>
#include <cmath>

namespace prof {
namespace {

struct LineNode {
    Id<LineNode> parent;
    uint32_t frame = 0;
};
using LineNodeId = Id<LineNode>;

class LineNodes {
public:
    LineNodes(const IdVector<Location> &locations, PageFrames &frames)
        : locations_(locations), frames_(frames), frames_of_(locations.size()) {
        nodes.emplace_back();
    }

    LineNodeId merged_below(LineNodeId node) { return child(node, frames_.number({})); }

    LineNodeId below(LineNodeId node, LocationId location) {
        for (const uint32_t frame : frames_of(location))
            node = child(node, frame);
        return node;
    }

    IdVector<LineNode> nodes;

private:
    LineNodeId child(LineNodeId parent, uint32_t frame) {
        const LineNodeId found{children_.number(parent.index, frame) + 1};
        return found.index < nodes.size() ? found : nodes.add({parent, frame});
    }

    /// Outermost first.
    const std::vector<uint32_t> &frames_of(LocationId id) {
        std::vector<uint32_t> &numbers = frames_of_[id];
        if (!numbers.empty())
            return numbers;
        const Location &location = locations_[id];
        PageFrame::Mark mark = location.is_tail_call ? PageFrame::tail_call : PageFrame::called;
        for (auto line = location.lines.rbegin(); line != location.lines.rend(); ++line)
            numbers.push_back(frames_.number({*line, std::exchange(mark, PageFrame::inlined)}));
        return numbers;
    }

    const IdVector<Location> &locations_;
    PageFrames &frames_;
    IdVector<Location, std::vector<uint32_t>> frames_of_;
    ChildIndex children_;
};

/// Adds to each stack its rows' share of each metric.
void weigh_rows(const Table &table, Values totals, IdVector<StackNode, double> &weights) {
    for (size_t column = 0; column < table.metrics.size(); column++) {
        const auto total = static_cast<double>(totals[table.metrics[column].index]);
        for (size_t row = 0; total != 0 && row < table.size(); row++)
            weights[table.stacks[row]] +=
                std::abs(static_cast<double>(table.values[column][row]) / total);
    }
}

} // namespace

uint32_t PageFrames::number(PageFrame frame) {
    const uint32_t place = places_.number(frame.place.function.index, frame.place.file.index);
    const uint32_t found = marked_.number(place << 2 | frame.mark, frame.place.line);
    if (found == frames_.size())
        frames_.push_back(frame);
    return found;
}

LineTreeCutter::LineTreeCutter(const Profile &profile, size_t most_nodes)
    : profile_(profile), ends_rows_(profile.stacks.size()) {
    const auto mark_ends = [&](const Table &table) {
        for (const StackId stack : table.stacks)
            ends_rows_[stack] = true;
    };
    std::ranges::for_each(profile.tables, mark_ends);
    for (const Region &region : profile.regions)
        for (const RegionInstance &instance : region.instances)
            std::ranges::for_each(instance.detail, mark_ends);

    const std::vector<int64_t> totals = totals_of(profile);
    IdVector<StackNode, double> weights(profile.stacks.size());
    for (const Table &table : profile.tables)
        weigh_rows(table, totals, weights);
    IdVector<StackNode, bool> is_used = ends_rows_;
    for (auto index = static_cast<uint32_t>(profile.stacks.size()); index-- > 0;) {
        const StackId stack{index}, parent = profile.stacks[stack].parent;
        if (!is_used[stack])
            continue;
        heaviest_.push_back(stack);
        if (parent) {
            is_used[parent] = true;
            weights[parent] += weights[stack];
        }
    }
    const auto rank = [&](StackId stack) { return std::pair(-weights[stack], stack.index); };
    const auto ranked = static_cast<ptrdiff_t>(std::min(most_nodes, heaviest_.size()));
    std::ranges::nth_element(heaviest_, heaviest_.begin() + ranked, {}, rank);
    heaviest_.resize(static_cast<size_t>(ranked));
    std::ranges::sort(heaviest_, {}, rank);
    for (const StackId stack : heaviest_)
        is_used[stack] = false;
    for (const StackId stack : profile.stacks.ids())
        if (is_used[stack])
            heaviest_.push_back(stack);
}

LineTree LineTreeCutter::cut(size_t most_nodes, PageFrames &frames) const {
    for (size_t whole = std::min(most_nodes, heaviest_.size());; whole = whole * 2 / 3) {
        PageFrames with_new = frames;
        if (auto tree = build(whole, whole != 0 ? most_nodes : SIZE_MAX, with_new)) {
            frames = std::move(with_new);
            return std::move(*tree);
        }
    }
}

std::optional<LineTree> LineTreeCutter::build(size_t whole_stacks, size_t most_nodes,
                                              PageFrames &frames) const {
    LineTree tree;
    LineNodes lines(profile_.locations, frames);
    // A stack's own node if it is whole, and otherwise that of its nearest whole ancestor.
    IdVector<StackNode, LineNodeId> anchors(profile_.stacks.size()), ends = anchors;
    for (size_t rank = 0; rank < heaviest_.size(); rank++) {
        const StackId stack = heaviest_[rank];
        const auto [parent, location] = profile_.stacks[stack];
        const LineNodeId above = anchors[stack] = parent ? anchors[parent] : LineNodeId{0};
        if (rank < whole_stacks) {
            ends[stack] = anchors[stack] = lines.below(above, location);
        } else if (ends_rows_[stack]) {
            const bool has_gap = parent && ends[parent] != above;
            tree.has_merged |= has_gap;
            ends[stack] = lines.below(has_gap ? lines.merged_below(above) : above, location);
        }
        if (lines.nodes.size() > most_nodes)
            return {};
    }

    const DepthFirst<LineNode> walk(lines.nodes);
    IdVector<LineNode, uint32_t> place_of(lines.nodes.size());
    for (const LineNodeId id : walk.order) {
        const LineNode &node = lines.nodes[id];
        place_of[id] = static_cast<uint32_t>(tree.parents.size());
        tree.parents.push_back(node.parent ? place_of[node.parent] : 0);
        tree.frames.push_back(node.frame);
    }
    tree.node_of_stack.reserve(ends.size());
    for (const LineNodeId end : ends)
        tree.node_of_stack.push_back(end ? place_of[end] : 0);
    return tree;
}

} // namespace prof
