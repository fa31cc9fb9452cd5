#include "compare/figure.hpp"

#include "base/error.hpp"
#include "base/wording.hpp"
#include "compare/drift.hpp"

#include <algorithm>
#include <fmt/format.h>
#include <functional>

namespace prof::compare {
namespace {

/// Separate sides that have the very same values are one recording.
Estimate estimate_of_figure(const SeriesPair &cost, Schedule schedule, Risk risk) {
    const bool is_separate = schedule == Schedule::separate,
               is_same = is_separate && cost.base.runs == cost.next.runs;
    const Design design{.is_paired = is_same || !is_separate, .is_exact = is_same};
    return Estimator(risk.interval, risk.pass).estimate(cost, noise_of_whole(cost, design));
}

const std::map<std::string, Series> &region_of(const Measurement &side, const char *side_name,
                                               const std::string &name) {
    const auto found = side.regions.find(name);
    if (found != side.regions.end())
        return found->second;
    std::vector<std::string> known;
    for (const auto &region : side.regions)
        known.push_back(region.first);
    throw Error(
        fmt::format("the {} side has no region '{}'; it has {}", side_name, name, list_of(known)));
}

} // namespace

std::vector<RegionFinding> judge_regions(const Measurement &base, const Measurement &next,
                                         const Settings &settings) {
    std::vector<std::pair<std::string, std::string>> wanted;
    for (const std::string &region : settings.regions) {
        const size_t colon = region.rfind(':');
        const std::string statistic = colon == std::string::npos ? "" : region.substr(colon + 1);
        if ((statistic == "median" || statistic == "p95") && !base.regions.contains(region))
            wanted.emplace_back(region.substr(0, colon), statistic);
        else
            wanted.insert(wanted.end(), {{region, "median"}, {region, "p95"}});
    }
    std::vector<RegionFinding> findings;
    for (const auto &[name, statistic] : wanted) {
        const SeriesPair cost{region_of(base, "base", name).at(statistic),
                              region_of(next, "new", name).at(statistic)};
        if (cost.base.mean() == 0 || cost.next.mean() == 0)
            throw Error(
                fmt::format("the region '{}' has no durations, as under --simulate; to "
                            "judge its counts, save both sides with prof display --region {}",
                            name, shell_word(name)));
        if (std::ranges::count(cost.base.runs, 0) + std::ranges::count(cost.next.runs, 0) > 0)
            throw Error(fmt::format("the region '{}' is missing from some of the runs", name));
        const Risk risk{settings.risk.interval / static_cast<double>(wanted.size()),
                        settings.risk.pass};
        findings.push_back({Thresholds{settings.fail_above}.judge(
                                estimate_of_figure(cost, settings.schedule, risk)),
                            name, statistic});
    }
    return findings;
}

void judge_figure(const Figure &base, const Figure &next, Comparison &comparison) {
    const Settings &settings = comparison.settings;
    comparison.metric = next.metric;
    comparison.total = Thresholds{settings.fail_above, settings.least_growth}.judge(
        estimate_of_figure({base.series, next.series}, settings.schedule, settings.risk));
    comparison.is_by_figure = true;
    for (const auto &[side, mean] : {std::pair(&base, &Means::base), {&next, &Means::next}}) {
        for (const auto &[kind, time] : side->parts)
            comparison.parts[kind].*mean = time;
        comparison.busy_threads.*mean = side->busy_threads;
    }
    constexpr double least_share_to_blame = 0.1;
    const Finding &total = comparison.total;
    for (FunctionFinding &function : comparison.functions)
        if (!total.is_regression() || function.estimate.growth + function.estimate.bound <
                                          least_share_to_blame * total.estimate.growth)
            function.gate = Gate::clear;
    std::stable_partition(comparison.functions.begin(), comparison.functions.end(),
                          std::mem_fn(&Finding::is_regression));
}

} // namespace prof::compare
