#include "query/values.hpp"

#include "model/key_index.hpp"

#include <algorithm>
#include <numeric>

namespace prof {

bool is_zero(Values values) {
    return std::ranges::all_of(values, [](int64_t value) { return value == 0; });
}

const std::vector<int64_t> *metric_column(const Table &table, MetricId metric) {
    const auto found = std::ranges::find(table.metrics, metric);
    return found == table.metrics.end()
               ? nullptr
               : &table.values[static_cast<size_t>(found - table.metrics.begin())];
}

bool holds_metric(std::span<const Table> tables, MetricId metric) {
    return std::ranges::any_of(
        tables, [&](const Table &table) { return metric_column(table, metric) != nullptr; });
}

FunctionId leaf_function(const Profile &profile, StackId stack) {
    return profile.locations[profile.stacks[stack].location].lines.front().function;
}

ValueGrid::ValueGrid(const IdVector<Metric> &metrics, size_t rows) {
    for (const Metric &metric : metrics)
        folds_.push_back(metric.fold);
    resize(rows);
}

void ValueGrid::resize(size_t rows) {
    rows_ = rows;
    cells_.resize(rows * folds_.size());
}

void ValueGrid::add(size_t row, Values values) {
    for (uint32_t metric = 0; metric < folds_.size(); metric++)
        add(row, MetricId{metric}, values[metric]);
}

void ValueGrid::add(size_t row, const Table &table, size_t table_row) {
    for (size_t column = 0; column < table.metrics.size(); column++)
        add(row, table.metrics[column], table.values[column][table_row]);
}

void ValueGrid::add_sums(size_t row, Values values) {
    for (size_t metric = 0; metric < folds_.size(); metric++)
        if (folds_[metric] == Metric::Fold::sum)
            cells_[row * folds_.size() + metric] += values[metric];
}

std::vector<int64_t> totals_of(const Profile &profile) {
    std::vector<int64_t> totals(profile.metrics.size());
    for (const Table &table : profile.tables)
        for (size_t column = 0; column < table.metrics.size(); column++)
            if (const MetricId metric = table.metrics[column];
                profile.metrics[metric].fold == Metric::Fold::sum)
                totals[metric.index] += std::accumulate(table.values[column].begin(),
                                                        table.values[column].end(), int64_t{0});
    return totals;
}

StackValues sum_by_stack(const Profile &profile, std::span<const Table> tables) {
    StackValues sums;
    IdVector<StackNode, uint32_t> slots(profile.stacks.size(), StackId::none);
    for (const Table &table : tables)
        for (size_t row = 0; row < table.size(); row++)
            if (uint32_t &slot = slots[table.stacks[row]];
                slot == StackId::none &&
                std::ranges::any_of(table.values, [&](auto &column) { return column[row] != 0; })) {
                slot = static_cast<uint32_t>(sums.stacks.size());
                sums.stacks.push_back(table.stacks[row]);
            }
    sums.values = ValueGrid(profile.metrics, sums.stacks.size());
    for (const Table &table : tables)
        for (size_t row = 0; row < table.size(); row++)
            if (const uint32_t slot = slots[table.stacks[row]]; slot != StackId::none)
                sums.values.add(slot, table, row);
    return sums;
}

std::vector<StackValues> sum_by_group_and_stack(const Profile &profile,
                                                const GroupOfRow &group_of) {
    std::vector<StackValues> groups;
    KeyIndex pairs;
    std::vector<uint32_t> slot_of_pair;
    for (const Table &table : profile.tables)
        for (size_t row = 0; row < table.size(); row++) {
            const std::optional<uint32_t> group = group_of(table, row);
            if (!group)
                continue;
            if (*group >= groups.size())
                groups.resize(size_t{*group} + 1, {{}, ValueGrid(profile.metrics, 0)});
            StackValues &sums = groups[*group];
            const uint32_t pair = pairs.number(*group, table.stacks[row].index);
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
        for (size_t row = 0; row < table.size(); row++)
            sums.add(group[table.contexts[row]], table, row);
    return sums;
}

MetricId default_metric(const Profile &profile) {
    const std::vector<int64_t> totals = totals_of(profile);
    const auto is_fit = [&](MetricId id) {
        return id != cpu_metric && profile.metrics[id].primary && totals[id.index] != 0;
    };
    // Elapsed time contains the other kinds of waiting.
    if (const MetricId wall = profile.find_metric("wall"); wall && is_fit(wall))
        return wall;
    for (const MetricId metric : profile.metrics.ids())
        if (is_fit(metric))
            return metric;
    return cpu_metric;
}

} // namespace prof
