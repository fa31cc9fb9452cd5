#include "query/waits.hpp"

namespace prof {

const std::vector<int64_t> *waited_column(const Profile &profile, const Table &table) {
    if (table.ends.empty())
        return nullptr;
    // A wait that is no part of the row's elapsed time is another thread's.
    for (size_t column = 0; column < table.metrics.size(); column++)
        if (const Metric &metric = profile.metrics[table.metrics[column]];
            metric.is_wait && !metric.part_of.empty())
            return &table.values[column];
    return table.is_unbroken ? metric_column(table, elapsed_metric(profile)) : nullptr;
}

StackId caller_stack(const Profile &profile, const Table &table, size_t row) {
    const StackNode &leaf = profile.stacks[table.stacks[row]];
    const bool is_in_callee = leaf.location == profile.contexts[table.contexts[row]].callee;
    return is_in_callee && leaf.parent ? leaf.parent : table.stacks[row];
}

} // namespace prof
