#include "query/growth.hpp"

#include <algorithm>
#include <span>
#include <utility>

namespace prof {
namespace {

struct LevelChange {
    ProcessId process;
    StackId stack;
    int64_t time;
    int64_t *value;
};

void cancel_falls_of_stack(std::span<const LevelChange> changes) {
    std::vector<int64_t *> rises;
    int64_t depth = 0; // How far the level is below its start.
    for (const LevelChange &change : changes) {
        depth -= std::exchange(*change.value, 0);
        if (depth < 0) {
            *change.value = -std::exchange(depth, 0);
            rises.push_back(change.value);
        }
        while (depth > 0 && !rises.empty()) {
            const int64_t part = std::min(depth, *rises.back());
            depth -= part;
            if ((*rises.back() -= part) == 0)
                rises.pop_back();
        }
    }
}

} // namespace

void cancel_falls(Profile &profile) {
    const MetricId metric = change_metric(profile);
    std::vector<LevelChange> changes;
    for (Table &table : profile.tables) {
        auto *column = metric_column(table, metric);
        for (size_t row = 0; column != nullptr && row < table.times.size(); row++)
            changes.push_back(
                {profile.threads[profile.contexts[table.contexts[row]].thread].process,
                 table.stacks[row], table.times[row], &(*column)[row]});
    }
    const auto owner = [](const LevelChange &change) {
        return std::pair(change.process, change.stack);
    };
    std::ranges::stable_sort(changes, {}, [&](const LevelChange &change) {
        return std::pair(owner(change), change.time);
    });
    for (auto first = changes.begin(); first != changes.end();) {
        const auto end = std::find_if(first, changes.end(), [&](const LevelChange &change) {
            return owner(change) != owner(*first);
        });
        cancel_falls_of_stack({std::exchange(first, end), end});
    }
}

MetricId change_metric(const Profile &profile) {
    for (const MetricId id : profile.metrics.ids())
        if (profile.metrics[id].is_change)
            return id;
    return {};
}

} // namespace prof
