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

/// The share of a metric that is on stacks in neither of two states.
double share_outside(const Profile &profile, const IdVector<StackNode, StackState> &states,
                     MetricId metric, StackState one, StackState another) {
    int64_t all = 0, outside = 0;
    for (const Table &table : profile.tables) {
        const std::vector<int64_t> *values = metric_column(table, metric);
        for (size_t row = 0; values && row < table.size(); row++) {
            const StackState state = states[table.stacks[row]];
            all += (*values)[row];
            outside += state == one || state == another ? 0 : (*values)[row];
        }
    }
    return all > 0 ? static_cast<double>(outside) / static_cast<double>(all) : 1;
}

} // namespace

Quality quality_of(const Profile &profile) {
    const IdVector<StackNode, StackState> states = stack_states(profile);
    Quality quality{.lost_events = profile.lost_events, .warnings = profile.warnings};
    quality.cpu_sampled =
        share_outside(profile, states, cpu_metric, StackState::unsampled, StackState::missing);
    quality.complete_stacks =
        share_outside(profile, states, samples_metric, StackState::broken, StackState::missing);
    for (const Launch &launch : profile.launches)
        quality.clock =
            quality.clock.empty() || quality.clock == launch.clock ? launch.clock : "mixed";
    return quality;
}

} // namespace prof
