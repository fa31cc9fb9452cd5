#include "query/quality.hpp"

#include "query/values.hpp"

namespace prof {
namespace {

enum class StackState : uint8_t { whole, broken, missing, unsampled };

/// A stack is as good as its root.
IdVector<StackNode, StackState> stack_states(const Profile &profile) {
    IdVector<StackNode, StackState> states(profile.stacks.size());
    for (const StackId stack : profile.stacks.ids()) {
        const StackNode &node = profile.stacks[stack];
        if (node.parent) {
            states[stack] = states[node.parent];
            continue;
        }
        const Function &root =
            profile.functions[profile.locations[node.location].lines.back().function];
        if (root.name == stand_in::truncated)
            states[stack] = StackState::broken;
        else if (root.name == stand_in::lost)
            states[stack] = StackState::missing;
        else if (root.name == stand_in::unsampled)
            states[stack] = StackState::unsampled;
    }
    return states;
}

double share_left(int64_t whole, int64_t taken) {
    return whole > 0 ? static_cast<double>(whole - taken) / static_cast<double>(whole) : 1;
}

} // namespace

Quality quality_of(const Profile &profile) {
    const IdVector<StackNode, StackState> states = stack_states(profile);
    ValueGrid by_state(profile.metrics, 4);
    for (const Table &table : profile.tables)
        for (size_t row = 0; row < table.size(); row++)
            by_state.add(static_cast<size_t>(states[table.stacks[row]]), table, row);
    const auto sum = [&](MetricId metric, StackState one, StackState another) {
        return by_state.at(static_cast<size_t>(one), metric) +
               by_state.at(static_cast<size_t>(another), metric);
    };
    const std::vector<int64_t> totals = totals_of(profile);

    Quality quality{.lost_events = profile.lost_events, .warnings = profile.warnings};
    quality.cpu_sampled = share_left(totals[cpu_metric.index],
                                     sum(cpu_metric, StackState::unsampled, StackState::missing));
    quality.complete_stacks = share_left(
        totals[samples_metric.index], sum(samples_metric, StackState::broken, StackState::missing));
    for (const Launch &launch : profile.launches)
        quality.clock =
            quality.clock.empty() || quality.clock == launch.clock ? launch.clock : "mixed";
    return quality;
}

} // namespace prof
