#include "query/values.hpp"

#include "base/child_index.hpp"

#include <numeric>

namespace prof {

bool is_zero(Values values) {
    return std::ranges::all_of(values, [](int64_t value) { return value == 0; });
}

bool holds_metric(std::span<const Table> tables, MetricId metric) {
    return std::ranges::any_of(
        tables, [&](const Table &table) { return metric_column(table, metric) != nullptr; });
}

FunctionId leaf_function(const Profile &profile, StackId stack) {
    return profile.locations[profile.stacks[stack].location].lines.front().function;
}

ValueGrid::ValueGrid(const IdVector<Metric> &metrics, size_t slots) {
    for (const Metric &metric : metrics)
        folds_.push_back(metric.fold);
    resize(slots);
}

void ValueGrid::add(size_t slot, const Table &table, size_t row) {
    for (size_t column = 0; column < table.metrics.size(); column++)
        add(slot, table.metrics[column], table.values[column][row]);
}

void ValueGrid::add_block(const Table &table, size_t first, std::span<const uint32_t> slots) {
    const size_t width = folds_.size();
    for (size_t column = 0; column < table.metrics.size(); column++) {
        const uint32_t metric = table.metrics[column].index;
        const Metric::Fold fold = folds_[metric];
        const int64_t *const values = &table.values[column][first];
        int64_t *const cells = cells_.data();
        for (size_t index = 0; index < slots.size(); index++)
            if (slots[index] != no_slot)
                fold_value(fold, cells[slots[index] * width + metric], values[index]);
    }
}

NodeValues NodeValues::subtree_sums_by_parents(const IdVector<Metric> &metrics,
                                               std::span<const uint32_t> parents) const {
    // A node whose only source of values is one child takes that child's row.
    NodeValues sums(metrics, size());
    std::vector<bool> owns_row(size());
    uint32_t rows = 1;
    for (size_t node = size(); node-- > 0;) {
        uint32_t &row = sums.row_of_[node];
        if (has(node))
            owns_row[node] = true;
        if (owns_row[node])
            row = rows++;
        if (const uint32_t parent = parents[node]; row != 0 && parent != UINT32_MAX)
            owns_row[parent] = std::exchange(sums.row_of_[parent], row) != 0;
    }
    sums.rows_.resize(rows);
    for (size_t node = size(); node-- > 0;) {
        if (has(node))
            sums.add_sums(node, (*this)[node]);
        if (const uint32_t parent = parents[node]; parent != UINT32_MAX && owns_row[parent])
            sums.add_sums(parent, sums[node]);
    }
    return sums;
}

int64_t total_of(const Profile &profile, MetricId metric) {
    int64_t total = 0;
    if (profile.metrics[metric].fold == Metric::Fold::sum)
        for (const Table &table : profile.tables)
            for (size_t column = 0; column < table.metrics.size(); column++)
                if (table.metrics[column] == metric)
                    total = std::reduce(table.values[column].begin(), table.values[column].end(),
                                        total);
    return total;
}

std::vector<int64_t> totals_of(const Profile &profile) {
    std::vector<int64_t> totals;
    for (const MetricId metric : profile.metrics.ids())
        totals.push_back(total_of(profile, metric));
    return totals;
}

std::vector<bool> largest_shares(std::span<const double> shares, size_t count) {
    std::vector<bool> is_largest(shares.size(), shares.size() <= count);
    if (shares.size() <= count)
        return is_largest;
    std::vector<uint32_t> order(shares.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::nth_element(order, order.begin() + static_cast<ptrdiff_t>(count), {},
                             [&](uint32_t slot) { return std::pair(-shares[slot], slot); });
    for (size_t rank = 0; rank < count; rank++)
        is_largest[order[rank]] = true;
    return is_largest;
}

std::vector<bool> largest_slots(const ValueGrid &slots, Values totals, size_t count) {
    std::vector<double> shares(slots.size());
    for (size_t slot = 0; slot < slots.size(); slot++)
        for (size_t metric = 0; metric < totals.size(); metric++)
            if (totals[metric] != 0)
                shares[slot] = std::max(shares[slot], static_cast<double>(slots[slot][metric]) /
                                                          static_cast<double>(totals[metric]));
    return largest_shares(shares, count);
}

StackValues sum_by_stack(const Profile &profile) {
    StackValues sums;
    IdVector<StackNode, uint32_t> slots(profile.stacks.size(), ValueGrid::no_slot);
    for (const Table &table : profile.tables)
        for (size_t row = 0; row < table.size(); row++)
            if (uint32_t &slot = slots[table.stacks[row]];
                slot == ValueGrid::no_slot &&
                std::ranges::any_of(table.values, [&](auto &column) { return column[row] != 0; })) {
                slot = static_cast<uint32_t>(sums.stacks.size());
                sums.stacks.push_back(table.stacks[row]);
            }
    sums.values = ValueGrid(profile.metrics, sums.stacks.size());
    for (const Table &table : profile.tables)
        sums.values.add_table(table, [&](size_t row) { return slots[table.stacks[row]]; });
    return sums;
}

std::vector<StackValues> sum_by_group_and_stack(const Profile &profile,
                                                const GroupOfRow &group_of) {
    std::vector<StackValues> groups;
    ChildIndex pairs;
    std::vector<uint32_t> slot_of_pair;
    for (const Table &table : profile.tables)
        for (size_t row = 0; row < table.size(); row++) {
            const std::optional<uint32_t> group = group_of(table, row);
            if (!group)
                continue;
            if (*group >= groups.size())
                groups.resize(size_t{*group} + 1, {{}, ValueGrid(profile.metrics, 0)});
            StackValues &sums = groups[*group];
            const uint32_t pair = pairs.number(table.stacks[row].index, *group);
            if (pair == slot_of_pair.size()) {
                slot_of_pair.push_back(static_cast<uint32_t>(sums.stacks.size()));
                sums.stacks.push_back(table.stacks[row]);
                sums.values.resize(sums.stacks.size());
            }
            sums.values.add(slot_of_pair[pair], table, row);
        }
    return groups;
}

ValueGrid sum_by_context(const Profile &profile, size_t groups,
                         const std::function<uint32_t(const Context &)> &group_of) {
    IdVector<Context, uint32_t> group;
    for (const Context &context : profile.contexts)
        group.push_back(group_of(context));
    ValueGrid sums(profile.metrics, groups);
    for (const Table &table : profile.tables)
        sums.add_table(table, [&](size_t row) { return group[table.contexts[row]]; });
    return sums;
}

ValueGrid sum_by_thread(const Profile &profile) {
    return sum_by_context(profile, profile.threads.size(),
                          [](const Context &context) { return context.thread.index; });
}

MetricId default_metric(const Profile &profile) {
    const auto is_fit = [&](MetricId id) {
        return id != cpu_metric && profile.metrics[id].primary && total_of(profile, id) != 0;
    };
    // Elapsed time contains the other kinds of waiting.
    if (const MetricId wall = elapsed_metric(profile); wall && is_fit(wall))
        return wall;
    for (const MetricId metric : profile.metrics.ids())
        if (is_fit(metric))
            return metric;
    const bool has_only_samples =
        !profile.metrics[cpu_metric].is_measured && profile.metrics[samples_metric].is_measured;
    return has_only_samples ? samples_metric : cpu_metric;
}

} // namespace prof
