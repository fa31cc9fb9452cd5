#include "query/costs.hpp"

#include <algorithm>

namespace prof {
namespace {

struct UsedStack {
    LocationId location;
    uint32_t depth;
    uint32_t slot; ///< In the `StackValues`; `no_slot` for one that only leads to values.
};

/// The stack nodes that lead to a value, in depth-first order. Two passes in the order of the table
/// find it with far fewer waits for memory than a walk from link to link.
std::vector<UsedStack> used_stacks(const Profile &profile, const StackValues &sums) {
    struct Subtree {
        uint32_t slot = ValueGrid::no_slot;
        uint32_t size = 0;
        uint32_t next_place = 0, child_depth = 0;
    };
    IdVector<StackNode, Subtree> subtrees(profile.stacks.size());
    Subtree whole;
    const auto above = [&](StackId stack) -> Subtree & {
        const StackId parent = profile.stacks[stack].parent;
        return parent ? subtrees[parent] : whole;
    };
    for (uint32_t slot = 0; slot < sums.stacks.size(); slot++)
        subtrees[sums.stacks[slot]].slot = slot;
    for (auto index = static_cast<uint32_t>(subtrees.size()); index-- > 0;)
        if (Subtree &own = subtrees[{index}]; own.size > 0 || own.slot != ValueGrid::no_slot)
            above({index}).size += ++own.size;

    std::vector<UsedStack> order(whole.size);
    for (const StackId stack : profile.stacks.ids()) {
        Subtree &own = subtrees[stack];
        if (own.size == 0)
            continue;
        Subtree &parent = above(stack);
        order[parent.next_place] = {profile.stacks[stack].location, parent.child_depth, own.slot};
        own.next_place = parent.next_place + 1;
        own.child_depth = parent.child_depth + 1;
        parent.next_place += own.size;
    }
    return order;
}

/// The metrics that sum, but for those that are zero throughout.
std::vector<MetricId> metrics_to_sum(const Profile &profile, const ValueGrid &values) {
    std::vector<int64_t> any(profile.metrics.size());
    for (size_t slot = 0; slot < values.size(); slot++)
        std::ranges::transform(any, values[slot], any.begin(), std::bit_or());
    std::vector<MetricId> metrics;
    for (const MetricId id : profile.metrics.ids())
        if (any[id.index] != 0 && profile.metrics[id].fold == Metric::Fold::sum)
            metrics.push_back(id);
    return metrics;
}

/// Keeps a running sum of all that it has passed. A frame's total is what that gains while the
/// frame is open.
class CostWalk {
public:
    CostWalk(const Profile &profile, std::vector<MetricId> summed, const FrameKey &key_of)
        : profile_(profile), key_of_(key_of), summed_(std::move(summed)),
          key_ranges_(profile.locations.size()), passed_(summed_.size()),
          self_(profile.metrics, 0) {}

    void enter(LocationId location, Values own) {
        const std::span<const uint32_t> keys = keys_of(location);
        for (const uint32_t key : keys) {
            add_passed(over_calls_, key, -1);
            if (open_frames_[key]++ == 0)
                add_passed(totals_, key, -1);
        }
        path_.push_back(key_ranges_[location]);
        if (own.empty())
            return;
        self_.add(keys.front(), own);
        for (size_t i = 0; i < summed_.size(); i++)
            passed_[i] += own[summed_[i].index];
    }

    /// Leaves frames until only `depth` are open.
    void leave_to(size_t depth) {
        for (; path_.size() > depth; path_.pop_back())
            for (const uint32_t key : keys_in(path_.back())) {
                add_passed(over_calls_, key, 1);
                if (--open_frames_[key] == 0)
                    add_passed(totals_, key, 1);
            }
    }

    Costs finish() {
        leave_to(0);
        return {std::move(self_), as_grid(totals_), as_grid(over_calls_)};
    }

private:
    struct KeyRange {
        uint32_t first = 0, count = 0;
    };

    /// A value for each key and each of `summed_`. On the way they may wrap around.
    using Sums = std::vector<uint64_t>;

    void add_passed(Sums &sums, uint32_t key, int sign) const {
        uint64_t *sum = sums.data() + key * passed_.size();
        for (const int64_t value : passed_)
            *sum++ += static_cast<uint64_t>(value) * static_cast<uint64_t>(sign);
    }

    ValueGrid as_grid(const Sums &sums) const {
        ValueGrid grid(profile_.metrics, open_frames_.size());
        for (size_t i = 0; i < sums.size(); i++)
            grid.add(i / summed_.size(), summed_[i % summed_.size()],
                     static_cast<int64_t>(sums[i]));
        return grid;
    }

    std::span<const uint32_t> keys_in(KeyRange range) const {
        return {&keys_[range.first], range.count};
    }

    std::span<const uint32_t> keys_of(LocationId location) {
        KeyRange &range = key_ranges_[location];
        if (range.count == 0) {
            range = {static_cast<uint32_t>(keys_.size()),
                     static_cast<uint32_t>(profile_.locations[location].lines.size())};
            for (size_t frame = 0; frame < range.count; frame++)
                add_key(key_of_(location, frame));
        }
        return keys_in(range);
    }

    void add_key(uint32_t key) {
        keys_.push_back(key);
        if (key < open_frames_.size())
            return;
        open_frames_.resize(size_t{key} + 1);
        self_.resize(open_frames_.size());
        totals_.resize(open_frames_.size() * summed_.size());
        over_calls_.resize(totals_.size());
    }

    const Profile &profile_;
    const FrameKey &key_of_;
    const std::vector<MetricId> summed_;
    IdVector<Location, KeyRange> key_ranges_;
    std::vector<uint32_t> keys_, open_frames_;
    std::vector<KeyRange> path_;
    std::vector<int64_t> passed_;
    ValueGrid self_;
    Sums totals_, over_calls_;
};

} // namespace

Costs costs_by_key(const Profile &profile, const StackValues &sums, const FrameKey &key_of) {
    constexpr size_t lookahead = 16;
    const std::vector<UsedStack> order = used_stacks(profile, sums);
    const auto own_values = [&](const UsedStack &stack) {
        return stack.slot == ValueGrid::no_slot ? Values{} : sums.values[stack.slot];
    };
    CostWalk walk(profile, metrics_to_sum(profile, sums.values), key_of);
    for (size_t place = 0; place < order.size(); place++) {
        if (place + lookahead < order.size())
            __builtin_prefetch(own_values(order[place + lookahead]).data());
        walk.leave_to(order[place].depth);
        walk.enter(order[place].location, own_values(order[place]));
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
    return function_costs(profile, sum_by_stack(profile));
}

CallMetrics::CallMetrics(const Profile &profile) {
    const auto longest = std::ranges::find(profile.metrics, Metric::Fold::maximum, &Metric::fold);
    for (const MetricId id : profile.metrics.ids())
        if (const Metric &metric = profile.metrics[id];
            id > samples_metric && longest != profile.metrics.end() &&
            metric.flag == longest->flag && metric.fold == Metric::Fold::sum)
            (metric.unit == Unit::count ? count : time) = id;
}

std::optional<int64_t> CallMetrics::mean_ns(const Costs &costs, FunctionId function) const {
    const int64_t calls = count && time ? costs.self.at(function.index, count) : 0;
    return calls ? std::optional(costs.total_over_calls.at(function.index, time) / calls)
                 : std::nullopt;
}

} // namespace prof
