#include "output/html/condensed.hpp"

#include "base/child_index.hpp"
#include "model/spans.hpp"

#include <algorithm>

namespace prof {
namespace {

struct Resolution {
    int64_t buckets;
    size_t instances, nodes;
    size_t steps; ///< Of one table's spans. Each takes a cell, and says little.
    size_t lanes = SIZE_MAX;
};

/// Time gives way first, then light call paths and the threads' own lanes. The last one is taken
/// whether or not it fits.
constexpr Resolution resolutions[] = {
    {100'000, 20'000, SIZE_MAX, 20'000},
    {20'000, 20'000, SIZE_MAX, 20'000},
    {5'000, 20'000, SIZE_MAX, 100'000},
    {1'000, 20'000, SIZE_MAX, 200'000},
    {1'000, 2'000, SIZE_MAX, 1'000'000},
    {200, 200, SIZE_MAX, 4'000'000},
    {50, 200, SIZE_MAX, SIZE_MAX},
    {100, 200, 50'000, 4'000'000},
    {50, 200, 50'000, 4'000'000, 16},
    {50, 200, 50'000, 4'000'000, 1},
    {100, 100, 5'000, 4'000'000},
    {50, 100, 5'000, 4'000'000, 16},
    {10, 100, 5'000, SIZE_MAX, 1},
    {50, 50, 500, SIZE_MAX},
    {10, 20, 0, SIZE_MAX},
    {10, 20, 0, SIZE_MAX, 1},
};

/// How many whole steps a table's spans last.
size_t count_steps(const Table &table, int64_t step) {
    size_t steps = 0;
    for (size_t row = 0; row < table.ends.size(); row++)
        steps += static_cast<size_t>((table.ends[row] - table.times[row]) / step);
    return steps;
}

/// No resolution in time can do with fewer cells.
size_t least_cells(const Profile &profile, const LineTree &tree) {
    size_t most_by_kind[2] = {};
    for (const Table &table : profile.tables) {
        std::vector<bool> has_cell(tree.parents.size());
        for (size_t column = 0; column < table.metrics.size(); column++)
            if (profile.metrics[table.metrics[column]].fold == Metric::Fold::sum)
                for (size_t row = 0; row < table.size(); row++)
                    if (table.values[column][row] != 0)
                        has_cell[tree.node_of_stack[table.stacks[row]]] = true;
        size_t &most = most_by_kind[table.times.empty()];
        most = std::max(most, static_cast<size_t>(std::ranges::count(has_cell, true)));
    }
    return most_by_kind[0] + most_by_kind[1];
}

/// Finds the innermost of some instances at a moment of a thread.
class InstanceFinder {
public:
    InstanceFinder(std::span<const NamedInstance> instances, size_t threads)
        : instances_(instances), of_thread_(threads), outer_(1) {
        for (const NamedInstance &instance : instances) {
            outer_.push_back(at(instance.pass->thread, instance.pass->start));
            of_thread_[instance.pass->thread].push_back(static_cast<uint32_t>(outer_.size() - 1));
        }
    }

    /// Counted from 1; 0 for none.
    uint32_t at(ThreadId thread, int64_t time) const {
        const std::vector<uint32_t> &own = of_thread_[thread];
        const auto next = std::ranges::upper_bound(
            own, time, {}, [&](uint32_t number) { return instances_[number - 1].pass->start; });
        uint32_t number = next == own.begin() ? 0 : next[-1];
        while (number != 0 && instances_[number - 1].pass->end <= time)
            number = outer_[number];
        return number;
    }

private:
    std::span<const NamedInstance> instances_;
    IdVector<Thread, std::vector<uint32_t>> of_thread_;
    std::vector<uint32_t> outer_;
};

/// Sums rows into the cells of a profile whose other parts are chosen.
class CellFiller {
public:
    CellFiller(std::span<const Profile *const> variants, CondensedProfile &result, size_t room)
        : variants_(variants), profile_(*variants[0]), result_(result), room_(room),
          finder_(result.instances, profile_.threads.size()), last_node_(profile_.stacks.size()) {}

    /// Gives up as soon as there are too many, so that a resolution that fails costs little.
    bool fill() {
        result_.tables.clear();
        const Profile &last = *variants_.back();
        for (size_t index = 0; index < profile_.tables.size(); index++)
            if (!add_table(profile_.tables[index], last.tables[index], 0))
                return false;
        for (uint32_t number = 1; number <= result_.instances.size(); number++) {
            const auto [region, pass] = result_.instances[number - 1];
            const RegionInstance &twin =
                last.regions[static_cast<size_t>(region - profile_.regions.data())]
                    .instances[static_cast<size_t>(pass - region->instances.data())];
            for (size_t index = 0; index < pass->detail.size(); index++)
                if (!add_table(pass->detail[index], twin.detail[index], number))
                    return false;
        }
        return true;
    }

private:
    /// `twin` has the same rows in the last variant. `instance` is the one whose detail it is.
    bool add_table(const Table &whole, const Table &twin, uint32_t instance) {
        const int64_t step = result_.axis.bucket_ns();
        for (size_t row = 0; row < whole.size(); row++)
            last_node_[whole.stacks[row]] = result_.trees.back().node_of_stack[twin.stacks[row]];
        const Table cut =
            whole.ends.empty() ? Table{} : cut_spans(profile_, whole, edges_every(step));
        const Table &table = whole.ends.empty() ? whole : cut;
        const size_t index = cells_for(table, instance != 0         ? Cells::Kind::detail
                                              : table.times.empty() ? Cells::Kind::summed
                                                                    : Cells::Kind::timed);
        Cells &cells = result_.tables[index];
        std::vector<const std::vector<int64_t> *> columns;
        for (const MetricId metric : cells.metrics)
            columns.push_back(metric_column(table, metric));
        for (size_t row = 0; row < table.size(); row++) {
            if (std::ranges::all_of(columns, [&](auto *values) { return (*values)[row] == 0; }))
                continue;
            const size_t before = cells.lanes.size();
            const uint32_t cell = find_cell(table, row, instance, index);
            if (cell == before && room_-- == 0)
                return false;
            for (size_t column = 0; column < columns.size(); column++)
                fold_value(Metric::Fold::sum, cells.values[column][cell], (*columns[column])[row]);
        }
        return true;
    }

    /// Tables of the same shape share their cells.
    size_t cells_for(const Table &table, Cells::Kind kind) {
        Cells shape{.kind = kind};
        for (const MetricId metric : table.metrics)
            if (profile_.metrics[metric].fold == Metric::Fold::sum)
                shape.metrics.push_back(metric);
        const auto found = std::ranges::find_if(result_.tables, [&](const Cells &known) {
            return known.metrics == shape.metrics && known.kind == kind;
        });
        if (found != result_.tables.end())
            return static_cast<size_t>(found - result_.tables.begin());
        shape.nodes.resize(variants_.size());
        shape.values.resize(shape.metrics.size());
        result_.tables.push_back(std::move(shape));
        cell_numbers_.emplace_back();
        return result_.tables.size() - 1;
    }

    uint32_t find_cell(const Table &table, size_t row, uint32_t instance, size_t index) {
        Cells &cells = result_.tables[index];
        const ThreadId thread = profile_.contexts[table.contexts[row]].thread;
        const uint32_t nodes[] = {result_.trees[0].node_of_stack[table.stacks[row]],
                                  last_node_[table.stacks[row]]};
        const uint32_t lane = result_.lane_of[thread].index;
        const uint32_t subject = result_.subjects.of_context[table.contexts[row]];
        uint32_t bucket = 0;
        if (cells.kind == Cells::Kind::timed) {
            bucket = result_.axis.bucket_of(profile_.threads[thread].process, table.times[row]);
            instance = finder_.at(thread, table.times[row]);
        }
        const uint32_t place =
            places_.number(node_pairs_.number(nodes[0], nodes[1]), pairs_.number(lane, subject));
        const uint32_t cell = cell_numbers_[index].number(place, pairs_.number(bucket, instance));
        if (cell < cells.lanes.size())
            return cell;
        for (size_t tree = 0; tree < cells.nodes.size(); tree++)
            cells.nodes[tree].push_back(nodes[tree]);
        cells.lanes.push_back(lane);
        cells.subjects.push_back(subject);
        cells.buckets.push_back(bucket);
        cells.instances.push_back(instance);
        for (std::vector<int64_t> &values : cells.values)
            values.push_back(0);
        return cell;
    }

    std::span<const Profile *const> variants_;
    const Profile &profile_;
    CondensedProfile &result_;
    size_t room_;
    const InstanceFinder finder_;
    IdVector<StackNode, uint32_t> last_node_; ///< In the last tree, for the table at hand.
    KeyIndex pairs_;                          ///< Makes one number of two, to build longer keys.
    ChildIndex node_pairs_, places_;
    std::vector<ChildIndex> cell_numbers_;
};

void choose_lanes(const Profile &profile, const std::vector<bool> &has_own,
                  CondensedProfile &result) {
    result.lanes.clear();
    result.lane_of.resize(profile.threads.size());
    Lane others;
    for (const ThreadId thread : profile.threads.ids()) {
        if (has_own[thread.index])
            result.lane_of[thread] = result.lanes.add({{thread}});
        else
            others.threads.push_back(thread);
    }
    if (others.threads.empty())
        return;
    const Id<Lane> shared = result.lanes.add(others);
    for (const ThreadId thread : others.threads)
        result.lane_of[thread] = shared;
}

void choose_instances(const Profile &profile, size_t most, CondensedProfile &result) {
    std::vector<NamedInstance> &instances = result.instances = region_instances(profile);
    // Those of several threads would overlap in the lane that they share.
    std::erase_if(instances, [&](const NamedInstance &instance) {
        return result.lanes[result.lane_of[instance.pass->thread]].threads.size() > 1;
    });
    if (instances.size() <= most)
        return;
    std::ranges::stable_sort(instances, {}, [](const NamedInstance &instance) {
        return instance.pass->start - instance.pass->end;
    });
    instances.resize(most);
    std::ranges::stable_sort(instances, {},
                             [](const NamedInstance &instance) { return instance.pass->start; });
}

} // namespace

CondensedProfile condense(std::span<const Profile *const> variants, PageLimits limits) {
    const Profile &profile = *variants[0];
    CondensedProfile result{TimeAxis(profile), find_subjects(profile)};
    const ValueGrid by_thread = sum_by_thread(profile);
    const std::vector<int64_t> totals = totals_of(profile);
    std::vector<LineTreeCutter> cutters;
    for (const Profile *variant : variants)
        cutters.emplace_back(*variant, limits.nodes);

    std::optional<size_t> nodes;
    bool may_fit = false;
    for (const Resolution &resolution : resolutions) {
        if (const size_t most = std::min(limits.nodes, resolution.nodes); nodes != most) {
            nodes = most;
            result.frames = {};
            result.trees = {cutters[0].cut(most, result.frames)};
            may_fit = most == 0 || least_cells(profile, result.trees[0]) <= limits.cells;
            for (size_t variant = 1; may_fit && variant < cutters.size(); variant++)
                result.trees.push_back(cutters[variant].cut(most, result.frames));
        }
        if (!may_fit)
            continue;
        result.axis.divide(resolution.buckets);
        if (std::ranges::any_of(profile.tables, [&](const Table &table) {
                return count_steps(table, result.axis.bucket_ns()) > resolution.steps;
            }))
            continue;
        choose_lanes(profile,
                     largest_slots(by_thread, totals, std::min(limits.lanes, resolution.lanes)),
                     result);
        choose_instances(profile, resolution.instances, result);
        const bool is_last = &resolution == std::end(resolutions) - 1;
        if (CellFiller(variants, result, is_last ? SIZE_MAX : limits.cells).fill())
            break;
    }
    return result;
}

} // namespace prof
