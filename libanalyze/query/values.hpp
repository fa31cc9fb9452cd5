// The values of all metrics, for one thing or for many.
#pragma once

#include "model/profile.hpp"

#include <algorithm>
#include <span>

namespace prof {

/// One value for each metric of a profile, at `MetricId::index`.
using Values = std::span<const int64_t>;

bool is_zero(Values values);
bool holds_metric(std::span<const Table> tables, MetricId metric);
/// The innermost function, inlined or not.
FunctionId leaf_function(const Profile &profile, StackId stack);

/// `Values` for each of a number of slots, all zero at first.
class ValueGrid {
public:
    ValueGrid() = default;
    ValueGrid(const IdVector<Metric> &metrics, size_t slots);

    size_t size() const { return slots_; }
    void resize(size_t slots) {
        slots_ = slots;
        cells_.resize(slots * folds_.size());
    }
    void reserve(size_t slots) { cells_.reserve(slots * folds_.size()); }
    Values operator[](size_t slot) const { return {&cells_[slot * folds_.size()], folds_.size()}; }
    int64_t at(size_t slot, MetricId metric) const { return (*this)[slot][metric.index]; }

    /// Folds in every metric.
    void add(size_t slot, Values values) {
        for (uint32_t metric = 0; metric < values.size(); metric++)
            add(slot, MetricId{metric}, values[metric]);
    }
    void add(size_t slot, const Table &table, size_t row);
    void add(size_t slot, MetricId metric, int64_t value) {
        fold_value(folds_[metric.index], cells_[slot * folds_.size() + metric.index], value);
    }
    /// Adds only the metrics that sum, which is what a caller inherits.
    void add_sums(size_t slot, Values values) {
        int64_t *const sums = &cells_[slot * folds_.size()];
        for (size_t metric = 0; metric < values.size(); metric++)
            if (folds_[metric] == Metric::Fold::sum)
                sums[metric] += values[metric];
    }

    static constexpr uint32_t no_slot = UINT32_MAX;
    /// Adds each row of the table to the slot that `slot_of` gives for it, unless that is
    /// `no_slot`.
    template <class SlotOf>
    void add_table(const Table &table, SlotOf slot_of) {
        // A block stays in the cache while its columns are added one after the other.
        constexpr size_t block_size = 512;
        uint32_t slots[block_size];
        for (size_t first = 0; first < table.size(); first += block_size) {
            const size_t count = std::min(block_size, table.size() - first);
            for (size_t index = 0; index < count; index++)
                slots[index] = slot_of(first + index);
            add_block(table, first, {slots, count});
        }
    }

private:
    void add_block(const Table &table, size_t first, std::span<const uint32_t> slots);

    std::vector<Metric::Fold> folds_;
    std::vector<int64_t> cells_;
    size_t slots_ = 0;
};

/// `Values` for each node of a tree, where most have none or share them with a child.
class NodeValues {
public:
    NodeValues() = default;
    NodeValues(const IdVector<Metric> &metrics, size_t nodes) : rows_(metrics, 1), row_of_(nodes) {}

    size_t size() const { return row_of_.size(); }
    Values operator[](size_t node) const { return rows_[row_of_[node]]; }
    int64_t at(size_t node, MetricId metric) const { return rows_.at(row_of_[node], metric); }
    /// False is quick to find out, and means that all its values are zero.
    bool has(size_t node) const { return row_of_[node] != 0; }

    /// Room for so many nodes with values.
    void reserve(size_t nodes) { rows_.reserve(nodes + 1); }
    void add(size_t node, Values values) { rows_.add(own_row(node), values); }
    void add_sums(size_t node, Values values) { rows_.add_sums(own_row(node), values); }

    /// For each node, the sum over it and all below it. `tree` has parents before children.
    template <class Node>
    NodeValues subtree_sums(const IdVector<Metric> &metrics, const IdVector<Node> &tree) const {
        std::vector<uint32_t> parents;
        parents.reserve(tree.size());
        for (const Node &node : tree)
            parents.push_back(node.parent.index);
        return subtree_sums_by_parents(metrics, parents);
    }

private:
    uint32_t own_row(size_t node) {
        if (!has(node)) {
            row_of_[node] = static_cast<uint32_t>(rows_.size());
            rows_.resize(rows_.size() + 1);
        }
        return row_of_[node];
    }
    NodeValues subtree_sums_by_parents(const IdVector<Metric> &metrics,
                                       std::span<const uint32_t> parents) const;

    ValueGrid rows_; ///< The first is all zero.
    std::vector<uint32_t> row_of_;
};

/// The sum of every row; 0 for a metric that does not sum.
int64_t total_of(const Profile &profile, MetricId metric);
std::vector<int64_t> totals_of(const Profile &profile);

/// Marks the `count` largest. Earlier ones win ties.
std::vector<bool> largest_shares(std::span<const double> shares, size_t count);
/// The same for the slots that hold the largest share of any metric.
std::vector<bool> largest_slots(const ValueGrid &slots, Values totals, size_t count);

/// The rows of the tables, summed by stack.
struct StackValues {
    std::vector<StackId> stacks; ///< Each once, and only those that have a value.
    ValueGrid values;            ///< `values[i]` belongs to `stacks[i]`.
};
StackValues sum_by_stack(const Profile &profile);

/// Numbers from 0, with few gaps; none for a row that belongs to no group.
using GroupOfRow = std::function<std::optional<uint32_t>(const Table &table, size_t row)>;
std::vector<StackValues> sum_by_group_and_stack(const Profile &profile, const GroupOfRow &group_of);

/// All rows, summed into `groups` by the number that `group_of` gives their context.
ValueGrid sum_by_context(const Profile &profile, size_t groups,
                         const std::function<uint32_t(const Context &)> &group_of);

/// Slots are at `ThreadId::index`.
ValueGrid sum_by_thread(const Profile &profile);

/// The metric that CPU time and the waits are parts of; none if it was not recorded.
inline MetricId elapsed_metric(const Profile &profile) {
    return profile.find_metric(profile.metrics[cpu_metric].part_of);
}

/// The metric to show first: a `primary` one that is not all zero, or else `cpu`.
MetricId default_metric(const Profile &profile);

} // namespace prof
