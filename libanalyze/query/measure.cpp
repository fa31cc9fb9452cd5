#include "query/measure.hpp"

#include "base/error.hpp"
#include "base/escape.hpp"
#include "base/key_index.hpp"
#include "base/wording.hpp"
#include "model/attached.hpp"
#include "query/figures.hpp"
#include "query/own_code.hpp"
#include "query/quality.hpp"
#include "query/resources.hpp"

#include <cmath>

namespace prof {
namespace {

constexpr size_t saved_paths = 3000, saved_library_calls = 1000;

using RunOfLaunch = IdVector<Launch, uint32_t>;

/// Adds one run's costs, for the functions that have any.
void add_run_costs(const Profile &profile, size_t run, size_t runs, const Costs &costs,
                   std::map<FunctionId, RunDetails::Costs> &functions) {
    const ValueGrid zeros(profile.metrics, runs);
    const RunDetails::Costs no_costs{zeros, zeros};
    for (const FunctionId id : profile.functions.ids()) {
        if (is_zero(costs.total[id.index]) && is_zero(costs.self[id.index]))
            continue;
        RunDetails::Costs &by_run = functions.try_emplace(id, no_costs).first->second;
        by_run.self.add(run, costs.self[id.index]);
        by_run.total.add(run, costs.total[id.index]);
    }
}

/// Charging changes no own function's total, and leaves a library only the stacks without one.
Costs charged_costs(const Profile &profile, const StackValues &sums, const Costs &plain,
                    const CallTree &charged, const IdVector<Function, Origin> &origins) {
    const ValueGrid zeros(profile.metrics, profile.functions.size());
    Costs costs{zeros, zeros};
    StackValues ownerless{{}, ValueGrid(profile.metrics, 0)};
    for (size_t slot = 0; slot < sums.stacks.size(); slot++) {
        const CallNodeId node = charged.node_of_stack[sums.stacks[slot]];
        if (!node)
            continue;
        const FunctionId function = charged.nodes[node].function;
        costs.self.add_sums(function.index, sums.values[slot]);
        if (origins[function] != Origin::library)
            continue;
        ownerless.stacks.push_back(sums.stacks[slot]);
        ownerless.values.resize(ownerless.stacks.size());
        ownerless.values.add_sums(ownerless.stacks.size() - 1, sums.values[slot]);
    }
    const ValueGrid of_libraries =
        ownerless.stacks.empty() ? zeros : function_costs(profile, ownerless).total;
    for (const FunctionId id : profile.functions.ids())
        costs.total.add_sums(id.index, origins[id] == Origin::library ? of_libraries[id.index]
                                                                      : plain.total[id.index]);
    return costs;
}

/// `sums` and `costs` are those of all runs together.
void add_function_runs(const Profile &profile, const RunOfLaunch &run_of, const StackValues &sums,
                       const FunctionCosts &costs, const CallTree &charged, RunDetails &details) {
    size_t run = 0;
    const auto add_run = [&](const StackValues &of_run, const FunctionCosts &plain) {
        add_run_costs(profile, run, details.runs, plain, details.functions);
        if (details.charged)
            add_run_costs(profile, run, details.runs,
                          charged_costs(profile, of_run, plain, charged, details.origins),
                          details.charged->functions);
        run++;
    };
    if (details.runs == 1)
        return add_run(sums, costs);
    const auto run_of_row = [&](const Table &table, size_t row) {
        const Thread &thread = profile.threads[profile.contexts[table.contexts[row]].thread];
        return run_of[profile.processes[thread.process].launch];
    };
    for (const StackValues &of_run : sum_by_group_and_stack(profile, run_of_row))
        add_run(of_run, function_costs(profile, of_run));
}

RunDetails::Charged bounded_charges(const Profile &profile, const ChargedTree &full,
                                    Values totals) {
    RunDetails::Charged charged{.tree = bounded_tree(profile, full.tree, totals, saved_paths),
                                .library_costs = ValueGrid(profile.metrics, 0)};
    const std::vector<bool> kept = largest_slots(full.library_costs, totals, saved_library_calls);
    for (size_t call = 0; call < full.library_calls.size(); call++)
        if (kept[call]) {
            charged.library_calls.push_back(full.library_calls[call]);
            charged.library_costs.resize(charged.library_calls.size());
            charged.library_costs.add(charged.library_calls.size() - 1, full.library_costs[call]);
        }
    return charged;
}

using MergedHistogram = std::map<int64_t, Region::Bucket>; ///< By `shortest_ns`.

/// The duration at a rank from 0 to the count, taking a bucket to be evenly filled.
double duration_at_rank(const MergedHistogram &histogram, double rank) {
    for (const auto &[shortest_ns, bucket] : histogram) {
        const auto count = static_cast<double>(bucket.count);
        if (rank <= count)
            return std::lerp(static_cast<double>(shortest_ns),
                             static_cast<double>(bucket.longest_ns), std::max(rank, 0.0) / count);
        rank -= count;
    }
    return histogram.empty() ? 0 : static_cast<double>(histogram.rbegin()->second.longest_ns);
}

/// Its standard error comes from that of the rank, which is binomial whatever the durations are.
RunDetails::Quantile quantile_by_run(const std::vector<MergedHistogram> &runs, double share) {
    RunDetails::Quantile quantile;
    for (const MergedHistogram &histogram : runs) {
        double count = 0;
        for (const auto &entry : histogram)
            count += static_cast<double>(entry.second.count);
        const double rank = share * count, two_errors = 2 * std::sqrt(rank * (1 - share));
        const double four_errors_ns = duration_at_rank(histogram, rank + two_errors) -
                                      duration_at_rank(histogram, rank - two_errors);
        quantile.ns.push_back(std::llround(duration_at_rank(histogram, rank)));
        quantile.error_ns.push_back(std::llround(four_errors_ns / 4));
    }
    return quantile;
}

void add_region_runs(const Profile &profile, const RunOfLaunch &run_of, RunDetails &details) {
    std::map<std::string, std::vector<MergedHistogram>> merged;
    for (const Region &region : profile.regions) {
        auto &by_run = merged.try_emplace(region.name, details.runs).first->second;
        details.region_counts.try_emplace(region.name, details.runs)
            .first->second[run_of[profile.processes[region.process].launch]] +=
            static_cast<int64_t>(region.count);
        for (const Region::Bucket &bucket : region.histogram) {
            Region::Bucket &sum =
                by_run[run_of[profile.processes[region.process].launch]][bucket.shortest_ns];
            sum = {bucket.shortest_ns, std::max(sum.longest_ns, bucket.longest_ns),
                   sum.count + bucket.count};
        }
    }
    for (const auto &[name, by_run] : merged)
        details.regions[name] = {{"median", quantile_by_run(by_run, 0.5)},
                                 {"p95", quantile_by_run(by_run, 0.95)}};
}

// Text is made valid UTF-8 here, as it is in a saved report, or the two would not match.
Measurement circumstances_of(const Profile &profile) {
    const Launch &first = profile.launches.front();
    std::vector<std::string> command;
    std::ranges::transform(first.command, std::back_inserter(command), valid_utf8);
    return {.command = command,
            .directory = valid_utf8(first.directory),
            .engine = first.engine,
            .host = valid_utf8(distinct_values(profile, &Launch::host)),
            .cpu_model = distinct_values(profile, &Launch::cpu_model),
            .cpu_count = first.cpu_count,
            .interval_ns = first.interval_ns,
            .exit_status =
                judged_exit_status(overall_exit_status(profile), first.engine, profile.warnings),
            .ranks = rank_count(profile),
            .run_wall_ns = static_cast<double>(total_wall_ns(profile)) /
                           static_cast<double>(run_count(profile)),
            .kinds = recording_kinds(profile.metrics),
            .quality = quality_of(profile)};
}

FunctionName measured_name(const Profile &profile, const Function &function) {
    return {valid_utf8(function.name), valid_utf8(function.longest_name()),
            function.module ? valid_utf8(profile.modules[function.module].name) : "",
            function.file ? valid_utf8(profile.files[function.file].path) : "", function.line};
}

/// As a report lists them, since the order settles ties between findings.
std::vector<FunctionId> hottest_first(const Profile &profile, const FunctionCosts &costs) {
    std::vector<FunctionId> order;
    for (const FunctionId id : profile.functions.ids())
        if (!is_zero(costs.total[id.index]))
            order.push_back(id);
    std::ranges::stable_sort(order, {}, [&, shown = default_metric(profile)](FunctionId id) {
        return std::tuple(-costs.self.at(id.index, shown), -costs.total.at(id.index, shown),
                          std::string_view(profile.functions[id].name));
    });
    return order;
}

CostSums sums_in(Values values, MetricId metric, MetricId on_tick, MetricId variance) {
    const auto at = [&](MetricId id) { return id ? static_cast<double>(values[id.index]) : 0; };
    return {at(metric), at(cpu_metric), at(cpu_system_metric), at(on_tick), at(variance)};
}

/// Takes one metric out of the details. Both of its results list the same functions.
struct CodeMeasurer {
    const Profile &profile;
    MetricId metric;
    const FunctionCosts &costs;
    const RunDetails &details;
    SamplingModel sampling;
    std::vector<FunctionId> order = hottest_first(profile, costs);
    MetricId on_tick = profile.find_metric(cpu_on_tick_name);
    MetricId variance = profile.find_metric(variance_name(profile.metrics[metric].name));

    MeasuredCode as_recorded() const { return code(details.functions, details.tree); }

    MeasuredCode charged() const {
        const RunDetails::Charged &charges = *details.charged;
        MeasuredCode result = code(charges.functions, charges.tree);
        const IdVector<Function, uint32_t> place_of = places();
        const auto name = [&](FunctionId id) { return valid_utf8(profile.functions[id].name); };
        for (size_t call = 0; call < charges.library_calls.size(); call++)
            if (const auto cost = static_cast<double>(charges.library_costs.at(call, metric));
                cost > 0) {
                const auto [owner, entry, leaf] = charges.library_calls[call];
                result.functions[place_of[owner]].add_library(name(entry), name(leaf), cost);
            }
        return result;
    }

    IdVector<Function, uint32_t> places() const {
        IdVector<Function, uint32_t> place_of(profile.functions.size(), nobody);
        for (uint32_t place = 0; place < order.size(); place++)
            if (costs.total.at(order[place].index, metric) > 0)
                place_of[order[place]] = place;
        return place_of;
    }

    Series series(const ValueGrid &by_run) const {
        std::vector<double> values(details.runs);
        CostSums sums;
        for (size_t run = 0; run < by_run.size(); run++) {
            const CostSums of_run = sums_in(by_run[run], metric, on_tick, variance);
            values[run] = of_run.value;
            sums = {sums.value + of_run.value, sums.cpu + of_run.cpu,
                    sums.cpu_system + of_run.cpu_system, sums.cpu_on_tick + of_run.cpu_on_tick,
                    sums.variance + of_run.variance};
        }
        return sampling.series(sums, std::move(values));
    }

    MeasuredCode code(const std::map<FunctionId, RunDetails::Costs> &functions,
                      const BoundedTree &tree) const {
        const bool adds_up = profile.metrics[metric].fold == Metric::Fold::sum;
        const RunDetails::Costs none;
        MeasuredCode result;
        for (const FunctionId id : order) {
            const auto found = functions.find(id);
            const RunDetails::Costs &by_run = found == functions.end() ? none : found->second;
            const Series self = series(by_run.self);
            result.functions.push_back({measured_name(profile, profile.functions[id]), self,
                                        adds_up ? series(by_run.total) : self,
                                        costs.only_inlined[id], details.origins[id]});
        }
        const IdVector<Function, uint32_t> place_of = places();
        for (size_t node = 0; adds_up && node < tree.nodes.size(); node++) {
            const auto &[parent, function, kind] = tree.nodes[node];
            result.calls.push_back({parent, function ? place_of[function] : nobody, kind,
                                    static_cast<double>(tree.self.at(node, metric)) /
                                        static_cast<double>(details.runs)});
        }
        return result;
    }
};

} // namespace

BoundedTree bounded_tree(const Profile &profile, const CallTree &full, Values totals,
                         size_t limit) {
    // Ties go to the earlier slot, so a kept node's parent is kept.
    const std::vector<bool> kept = heaviest_subtrees(full, totals, limit);

    BoundedTree tree{{}, ValueGrid(profile.metrics, 0)};
    const auto add_node = [&](BoundedTree::Node node) {
        tree.nodes.push_back(node);
        tree.self.resize(tree.nodes.size());
        return static_cast<uint32_t>(tree.nodes.size() - 1);
    };
    KeyIndex lump_index;
    std::vector<BoundedTree::Node> lumps;
    ValueGrid lump_values(profile.metrics, 0);
    IdVector<CallNode, uint32_t> last_kept(full.nodes.size());
    for (const CallNodeId id : full.nodes.ids()) {
        const CallNode &node = full.nodes[id];
        const uint32_t above = node.parent ? last_kept[node.parent] : UINT32_MAX;
        last_kept[id] = above;
        if (kept[id.index]) {
            last_kept[id] = add_node(
                {above, node.function, node.inlined ? CallKind::inlined : CallKind::direct});
            tree.self.add_sums(last_kept[id], full.self[id.index]);
        } else if (full.self.has(id.index) && !is_zero(full.self[id.index])) {
            const uint32_t lump = lump_index.number(above, node.function.index);
            if (lump == lumps.size()) {
                lumps.push_back({above, node.function, CallKind::indirect});
                lump_values.resize(lumps.size());
            }
            lump_values.add_sums(lump, full.self[id.index]);
        }
    }

    const std::vector<bool> named = largest_slots(lump_values, totals, limit);
    const size_t first_lump = tree.nodes.size();
    KeyIndex merged;
    for (size_t lump = 0; lump < lumps.size(); lump++) {
        BoundedTree::Node node = lumps[lump];
        if (!named[lump])
            node.function = {};
        const size_t slot = first_lump + merged.number(node.parent, node.function.index);
        if (slot == tree.nodes.size())
            add_node(node);
        tree.self.add_sums(slot, lump_values[lump]);
    }
    return tree;
}

RunDetails run_details(const Profile &profile, const StackValues &sums, const FunctionCosts &costs,
                       Values totals) {
    KeyIndex runs;
    RunOfLaunch run_of;
    for (const Launch &launch : profile.launches)
        run_of.add(runs.number(launch.experiment, launch.run));
    RunDetails details{runs.size()};
    details.origins = function_origins(profile);
    const CallTree full = build_call_tree(profile, sums);
    details.tree = bounded_tree(profile, full, totals, saved_paths);
    ChargedTree charged;
    if (std::ranges::any_of(full.nodes, [&](const CallNode &node) {
            return details.origins[node.function] == Origin::own;
        })) {
        charged = charge_tree(profile, full, details.origins);
        details.charged = bounded_charges(profile, charged, totals);
    }
    add_function_runs(profile, run_of, sums, costs, charged.tree, details);
    add_region_runs(profile, run_of, details);
    return details;
}

Measurer::Measurer(const Profile &profile) : profile_(profile), totals_(totals_of(profile)) {
    const StackValues sums = sum_by_stack(profile);
    costs_ = function_costs(profile, sums);
    details_ = run_details(profile, sums, costs_, totals_);
}

Measurement Measurer::measure(MetricId metric) const {
    Measurement side = circumstances_of(profile_);
    side.metric = profile_.metrics[metric];
    side.runs = details_.runs;

    side.own_code = profile_.own_code;
    side.is_about_leaves = describes_leaf(profile_.metrics, side.metric);

    const CodeMeasurer measurer{
        profile_,
        metric,
        costs_,
        details_,
        {side, sums_in(totals_, metric, {}, profile_.find_metric(variance_name(side.metric.name))),
         static_cast<double>(totals_[samples_metric.index]),
         static_cast<double>(profile_.launches.front().tick_ns)}};
    side.whole = measurer.sampling.series({}, std::vector<double>(side.runs));
    MeasuredCode code = measurer.as_recorded();
    for (MeasuredFunction &function : code.functions)
        side.add(std::move(function));
    side.calls = std::move(code.calls);
    if (details_.charged && !side.is_about_leaves)
        side.charged = measurer.charged();
    for (const auto &[region, quantiles] : details_.regions)
        for (const auto &[statistic, quantile] : quantiles)
            side.regions[valid_utf8(region)][statistic] =
                series_with_errors({quantile.ns.begin(), quantile.ns.end()},
                                   {quantile.error_ns.begin(), quantile.error_ns.end()});
    for (const auto &[region, counts] : details_.region_counts)
        side.region_counts[valid_utf8(region)].assign(counts.begin(), counts.end());
    return side;
}

Measurement measure(const Profile &profile, std::string_view name, const std::string &source) try {
    if (const RunFigure *figure = find_run_figure(name))
        return measure_figure(profile, *figure, source);
    const MetricId metric = measured_metric(profile.metrics, name);
    return Measurer(profile).measure(metric);
} catch (const Error &error) {
    throw Error(source + ": " + error.what());
}

} // namespace prof
