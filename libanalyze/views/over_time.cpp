#include "views/over_time.hpp"

#include "model/key_index.hpp"

#include <algorithm>
#include <fmt/core.h>

namespace prof::report {

bool has_times(const Profile &profile, MetricId metric) {
    return std::ranges::any_of(profile.tables, [&](const Table &table) {
        return !table.times.empty() && metric_column(table, metric);
    });
}

ViewInput with_timed_metric(const ViewInput &input, Report &report) {
    ViewInput timed = input;
    if (input.metric == cpu_metric || has_times(input.profile, input.metric))
        return timed;
    timed.metric = cpu_metric;
    if (input.options.metric && input.totals[input.metric.index] != 0)
        report.warnings.push_back(
            {"untimed-metrics",
             fmt::format("{} was summed over the whole run, so cpu is shown over time instead",
                         input.profile.metrics[input.metric].name)});
    return timed;
}

Stretches sum_by_stretch(const ViewInput &input, size_t count, const StretchOfRow &stretch_of) {
    const Profile &profile = input.profile;
    Stretches stretches{ValueGrid(profile.metrics, count), std::vector<FunctionId>(count)};
    KeyIndex pairs;
    std::vector<int64_t> weights, highest(count);
    for (const Table &table : profile.tables) {
        const std::vector<int64_t> *column = metric_column(table, input.metric);
        for (size_t row = 0; row < table.times.size(); row++) {
            const size_t stretch =
                stretch_of(profile.contexts[table.contexts[row]], table.times[row]);
            stretches.costs.add(stretch, table, row);
            if (!column)
                continue;
            const FunctionId function = leaf_function(profile, table.stacks[row]);
            const uint32_t pair = pairs.number(static_cast<uint32_t>(stretch), function.index);
            weights.resize(pairs.size());
            if ((weights[pair] += (*column)[row]) > highest[stretch]) {
                highest[stretch] = weights[pair];
                stretches.hottest[stretch] = function;
            }
        }
    }
    return stretches;
}

void add_stretch_costs(Row &row, const Profile &profile, const Stretches &stretches, size_t index) {
    const FunctionId hottest = stretches.hottest[index];
    row.add("hottest", hottest ? Cell(profile.functions[hottest].name) : Cell());
    row.add("self", metric_values(stretches.costs[index]));
}

} // namespace prof::report
