#include "query/costs.hpp"

#include <algorithm>

namespace prof {
namespace {

/// The stack nodes that lead to a value, linked for a depth-first walk.
struct UsedStacks {
    struct Links {
        StackId first_child, next_sibling;
        uint32_t slot = StackId::none; ///< In the `StackValues`.
    };
    IdVector<StackNode, Links> links;
    StackId first_root;

    UsedStacks(const Profile &profile, const StackValues &sums) : links(profile.stacks.size()) {
        for (uint32_t slot = 0; slot < sums.stacks.size(); slot++)
            links[sums.stacks[slot]].slot = slot;
        for (auto index = static_cast<uint32_t>(links.size()); index-- > 0;) {
            const StackId stack{index}, parent = profile.stacks[stack].parent;
            if (links[stack].slot != StackId::none || links[stack].first_child)
                links[stack].next_sibling =
                    std::exchange(parent ? links[parent].first_child : first_root, stack);
        }
    }
};

/// Keeps the sum of each open subtree, and gives it to a key as the walk leaves the key's frame.
class CostWalk {
public:
    CostWalk(const Profile &profile, const FrameKey &key_of)
        : profile_(profile), key_of_(key_of), key_ranges_(profile.locations.size()),
          subtrees_(profile.metrics, 0), costs_{subtrees_, subtrees_, subtrees_} {}

    void enter(StackId stack, Values own) {
        const std::span<const uint32_t> keys = keys_of(stack);
        for (const uint32_t key : keys)
            open_frames_[key]++;
        subtrees_.resize(subtrees_.size() + 1);
        if (!own.empty()) {
            costs_.self.add(keys.front(), own);
            subtrees_.add_sums(subtrees_.size() - 1, own);
        }
    }

    void leave(StackId stack) {
        const size_t depth = subtrees_.size() - 1;
        for (const uint32_t key : keys_of(stack)) {
            costs_.total_over_calls.add_sums(key, subtrees_[depth]);
            if (--open_frames_[key] == 0)
                costs_.total.add_sums(key, subtrees_[depth]);
        }
        if (depth > 0)
            subtrees_.add_sums(depth - 1, subtrees_[depth]);
        subtrees_.resize(depth);
    }

    Costs finish() { return std::move(costs_); }

private:
    struct KeyRange {
        uint32_t first = 0, count = 0;
    };

    std::span<const uint32_t> keys_of(StackId stack) {
        const LocationId location = profile_.stacks[stack].location;
        KeyRange &range = key_ranges_[location];
        if (range.count == 0) {
            range = {static_cast<uint32_t>(keys_.size()),
                     static_cast<uint32_t>(profile_.locations[location].lines.size())};
            for (size_t frame = 0; frame < range.count; frame++)
                add_key(key_of_(location, frame));
        }
        return {&keys_[range.first], range.count};
    }

    void add_key(uint32_t key) {
        keys_.push_back(key);
        if (key < open_frames_.size())
            return;
        open_frames_.resize(size_t{key} + 1);
        for (ValueGrid *grid : {&costs_.self, &costs_.total, &costs_.total_over_calls})
            grid->resize(open_frames_.size());
    }

    const Profile &profile_;
    const FrameKey &key_of_;
    IdVector<Location, KeyRange> key_ranges_;
    std::vector<uint32_t> keys_, open_frames_;
    ValueGrid subtrees_;
    Costs costs_;
};

} // namespace

Costs costs_by_key(const Profile &profile, const StackValues &sums, const FrameKey &key_of) {
    const UsedStacks used(profile, sums);
    CostWalk walk(profile, key_of);
    for (StackId stack = used.first_root; stack;) {
        const UsedStacks::Links &links = used.links[stack];
        walk.enter(stack, links.slot == StackId::none ? Values{} : sums.values[links.slot]);
        StackId next = links.first_child;
        for (; stack && !next; stack = profile.stacks[stack].parent) {
            walk.leave(stack);
            next = used.links[stack].next_sibling;
        }
        stack = next;
    }
    return walk.finish();
}

FunctionCosts function_costs(const Profile &profile, const StackValues &sums) {
    IdVector<Function, bool> only_inlined(profile.functions.size(), true);
    Costs costs = costs_by_key(profile, sums, [&](LocationId location, size_t frame) {
        const std::vector<SourceLine> &lines = profile.locations[location].lines;
        if (frame + 1 == lines.size())
            only_inlined[lines[frame].function] = false;
        return lines[frame].function.index;
    });
    for (ValueGrid *grid : {&costs.self, &costs.total, &costs.total_over_calls})
        grid->resize(profile.functions.size());
    return {std::move(costs), std::move(only_inlined)};
}

FunctionCosts function_costs(const Profile &profile) {
    return function_costs(profile, sum_by_stack(profile, profile.tables));
}

} // namespace prof
