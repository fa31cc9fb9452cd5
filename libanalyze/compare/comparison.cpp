#include "compare/comparison.hpp"

#include "base/error.hpp"
#include "base/pattern.hpp"
#include "compare/attribution.hpp"
#include "compare/figure.hpp"
#include "compare/judged_code.hpp"
#include "query/function_lookup.hpp"

#include <algorithm>
#include <cmath>
#include <fmt/format.h>

namespace prof::compare {
namespace {

/// The part of the intervals' risk that goes to the total; the functions share the rest.
constexpr double risk_of_total = 0.25;

/// Small counts often agree by chance, but the lengths of two runs do not.
bool is_same_recording(const Measurement &base, const Measurement &next, const Matched &matched) {
    return base.run_wall_ns == next.run_wall_ns &&
           std::ranges::all_of(matched.functions, [](const MatchedFunction &function) {
               return function.self.base.runs == function.self.next.runs &&
                      function.total.base.runs == function.total.next.runs;
           });
}

Design design_of(const Metric &metric, const Matched &matched, bool is_same,
                 const Settings &settings) {
    const bool is_paired = settings.schedule != Schedule::separate &&
                           matched.whole.base.runs.size() == matched.whole.next.runs.size();
    if (metric.exact)
        return {.is_paired = is_paired, .is_exact = true};
    if (metric.is_estimate)
        return {.is_paired = is_paired, .is_estimate = true};
    if (settings.schedule == Schedule::separate && is_same)
        return {.is_paired = true, .is_exact = true};
    return {.is_paired = is_paired,
            .shares_cpu = settings.schedule == Schedule::together,
            .follows_cpu_speed = metric.follows_cpu_speed,
            .is_clocked = metric.is_clocked};
}

double least_effect(const Measurement &side, const SeriesPair &whole, const Settings &settings) {
    const Metric &metric = side.metric;
    if (metric.fold != Metric::Fold::sum)
        return 0;
    // One late wake-up adds this much to a wait, and a lone run has no scatter to show it.
    const bool is_lone_wait =
        metric.is_wait && whole.base.runs.size() + whole.next.runs.size() == 2;
    return std::max({settings.min_effect * whole.base.mean(), is_lone_wait ? 1e6 / side.work : 0,
                     settings.least_growth});
}

/// By function: whether one of the patterns matches it on either side, or is its name.
std::vector<bool> chosen_by(const std::vector<std::string> &patterns, const char *option,
                            const std::vector<MatchedFunction> &functions) {
    std::vector<bool> is_chosen(functions.size());
    for (const std::string &pattern : patterns) {
        const auto choose = [&](const std::function<bool(size_t)> &passes) {
            bool has_any = false;
            for (size_t index = 0; index < functions.size(); index++)
                if (passes(index))
                    is_chosen[index] = has_any = true;
            return has_any;
        };
        const bool is_a_name = choose([&](size_t index) {
            const MatchedFunction &function = functions[index];
            return function.full_name == pattern || function.name == pattern ||
                   is_printed_as(function.name, pattern);
        });
        std::vector<const char *> names;
        for (const MatchedFunction &function : functions)
            names.insert(names.end(), {function.name.c_str(), function.base_name.c_str()});
        try {
            const std::vector<bool> matches = match_pattern(pattern, names);
            choose([&](size_t index) { return matches[2 * index] || matches[2 * index + 1]; });
        } catch (const Error &error) {
            if (!is_a_name)
                throw Error(fmt::format("{}: {}", option, error.what()));
        }
    }
    return is_chosen;
}

/// The full names of the functions that `--only` and `--ignore` choose.
std::set<std::string> named_functions(const Measurement &base, const Measurement &next,
                                      const Settings &settings) {
    std::set<std::string> names;
    if (settings.only.empty() && settings.ignore.empty())
        return names;
    const std::vector<MatchedFunction> functions = match(base, next).functions;
    const std::vector<bool> is_ignored = chosen_by(settings.ignore, "--ignore", functions),
                            is_wanted = chosen_by(settings.only, "--only", functions);
    for (size_t index = 0; index < functions.size(); index++)
        if (is_ignored[index] || is_wanted[index])
            names.insert(functions[index].full_name);
    return names;
}

/// A leaf's two costs are one.
size_t count_intervals(const Matched &matched) {
    size_t count = 0;
    for (const MatchedFunction &function : matched.functions)
        count += function.self.base.runs == function.total.base.runs &&
                         function.self.next.runs == function.total.next.runs
                     ? 1
                     : 2;
    return std::max<size_t>(count, 1);
}

std::vector<FunctionFinding> judge_functions(const Evidence &evidence, const Metric &metric) {
    const Matched &matched = evidence.matched;
    std::vector<FunctionFinding> findings;
    for (uint32_t function = 0; function < matched.functions.size(); function++) {
        const Estimate self = evidence.model.of_self(function);
        findings.push_back({evidence.thresholds.judge(self), matched.functions[function], self,
                            evidence.model.of_total(function)});
    }
    if (metric.fold == Metric::Fold::sum) {
        find_moves(evidence, findings);
        blame_totals(evidence, findings);
        if (evidence.is_own_code) {
            excuse_moves_within(evidence, findings);
            blame_new_calls(evidence, findings);
        }
    }
    for (uint32_t function = 0; function < findings.size(); function++) {
        FunctionFinding &finding = findings[function];
        const bool is_lone =
            matched.functions[function].is_on_one_side() && finding.total.is_significant();
        // A function that took over from another and costs more than that did is slower.
        if (is_lone && finding.verdict != Verdict::moved && finding.traded_with.empty())
            finding.verdict = finding.total.growth > 0 ? Verdict::added : Verdict::gone;
        if (finding.is_stand_in())
            static_cast<Finding &>(finding) = {finding.self};
        if (finding.verdict == Verdict::same)
            continue;
        finding.path = call_path(matched, function, finding);
        finding.library = library_changes(matched.functions[function], finding.estimate);
    }
    return findings;
}

/// A baseline sums the functions that are under `least_share`, and a sum gets no verdict.
std::optional<Problem> unlisted_growth(const Matched &matched, double least_share,
                                       const Settings &settings) {
    const auto other =
        std::ranges::find(matched.functions, stand_in::other, &MatchedFunction::name);
    if (least_share <= settings.min_effect || other == matched.functions.end())
        return {};
    const double growth = other->self.next.mean() - other->self.base.mean();
    if (growth <= settings.min_effect * matched.whole.base.mean())
        return {};
    return Problem{
        .code = "coarse-baseline",
        .message = fmt::format("the baseline lists no function under {:g}% of the run, and "
                               "together those grew by more than --min-effect",
                               100 * least_share),
        .weight = Problem::Weight::bars_pass,
        .summary = "functions that the baseline does not list have grown",
        .remedy =
            fmt::format("Compare two experiments, or give --min-effect {:g}.", 100 * least_share)};
}

Comparison::Side side_of(const Measurement &measured) {
    Comparison::Side side{
        .runs = measured.runs, .command = measured.command, .directory = measured.directory};
    for (const std::string &flag : measured.kinds)
        if (!flag.empty() && flag != "--counter")
            side.recording_options.push_back(flag);
    if (std::string counter = measured.metric.name; measured.metric.flag == "--counter") {
        std::ranges::replace(counter, '_', '-');
        side.recording_options.push_back("--counter=" + counter);
    }
    if (measured.interval_ns > 0 && measured.interval_ns != 1'000'000)
        side.recording_options.push_back(
            fmt::format("--interval={}us", measured.interval_ns / 1000));
    return side;
}

void decide(Comparison &comparison, const Thresholds &thresholds) {
    Problem::Weight worst = Problem::Weight::remark;
    for (const Problem &problem : comparison.problems)
        worst = std::max(worst, problem.weight);
    Gate gate = Gate::clear;
    // A pass needs every finding settled, but a regression only one.
    double needed = 0, needed_to_fail = HUGE_VAL;
    for (const Finding *finding : comparison.deciding()) {
        gate = std::max(gate, finding->gate);
        if (finding->gate != Gate::open)
            continue;
        needed = std::max(needed, finding->data_needed);
        if (const Estimate &estimate = finding->estimate;
            estimate.growth > estimate.bound && estimate.growth > thresholds.allowed(estimate.base))
            needed_to_fail = std::min(needed_to_fail, finding->data_needed);
    }
    needed = std::min(needed, needed_to_fail);
    if (gate >= Gate::regression && worst != Problem::Weight::bars_verdict)
        comparison.outcome = Outcome::regression;
    else if (gate == Gate::clear && worst == Problem::Weight::remark)
        comparison.outcome = Outcome::pass;
    else
        comparison.outcome = Outcome::inconclusive;
    if (comparison.outcome == Outcome::inconclusive && worst == Problem::Weight::remark &&
        std::isfinite(needed))
        comparison.data_needed = needed;
}

} // namespace

std::vector<const Finding *> Comparison::deciding() const {
    std::vector<const Finding *> findings;
    for (const RegionFinding &region : regions)
        findings.push_back(&region);
    if (!regions.empty())
        return findings;
    findings.push_back(&total);
    for (const FunctionFinding &function : functions)
        findings.push_back(&function);
    return findings;
}

Comparison compare(const Measurement &base, const Measurement &next, const Settings &settings) {
    Comparison result{.metric = base.metric.is_estimate ? base.metric : next.metric,
                      .settings = settings,
                      .base = side_of(base),
                      .next = side_of(next),
                      .directory = next.directory};
    const JudgedCode judged =
        judged_code(base, next, settings, named_functions(base, next, settings));
    result.own_code = judged.own_code;
    const Matched matched =
        match(judged.base ? *judged.base : base, judged.next ? *judged.next : next);
    const Design design =
        design_of(result.metric, matched, is_same_recording(base, next, matched), settings);
    const bool sums = result.metric.fold == Metric::Fold::sum;
    result.problems = find_problems(base, next, settings);
    result.problems.insert(result.problems.end(), judged.problems.begin(), judged.problems.end());
    if (const auto problem =
            unlisted_growth(matched, std::max(base.baseline_share, next.baseline_share), settings))
        result.problems.push_back(*problem);
    for (Problem &problem : result.problems)
        if (std::ranges::count(settings.accepted_problems, problem.code) > 0)
            problem.weight = Problem::Weight::remark;
    if (design.is_exact && !result.metric.exact && !matched.functions.empty() &&
        matched.whole.base.mean() > 0)
        result.problems.push_back(
            {"same-recording",
             "both sides hold the same values, so they are taken to be one recording"});

    const std::vector<bool> is_ignored = chosen_by(settings.ignore, "--ignore", matched.functions),
                            is_wanted = chosen_by(settings.only, "--only", matched.functions);
    std::vector<Scope> scopes;
    SeriesPair chosen = matched.whole;
    for (const MatchedFunction &function : matched.functions) {
        scopes.push_back(is_ignored[scopes.size()]                           ? Scope::ignored
                         : settings.only.empty() || is_wanted[scopes.size()] ? Scope::judged
                                                                             : Scope::left_out);
        if (scopes.back() != Scope::judged && sums)
            chosen.add(function.self, -1);
    }
    if (!scopes.empty() && std::ranges::count(scopes, Scope::judged) == 0 &&
        !settings.may_choose_nothing)
        throw Error("--only and --ignore leave no function to compare");

    const Thresholds thresholds{settings.fail_above, least_effect(next, matched.whole, settings)};
    const Estimator of_functions(settings.risk.interval * (1 - risk_of_total) /
                                     static_cast<double>(count_intervals(matched)),
                                 settings.risk.pass);
    const DriftModel model(matched, design, of_functions);
    std::vector<FunctionFinding> findings = judge_functions(
        {matched, model, thresholds, scopes, !judged.own_code.empty()}, result.metric);

    Noise noise = noise_of_whole(matched.whole, design);
    if (!design.is_exact && chosen.base.runs != matched.whole.base.runs)
        noise.sampling_factor = 1;
    result.total =
        thresholds.judge(Estimator(settings.risk.interval * risk_of_total, settings.risk.pass)
                             .estimate(chosen, noise));
    // The functions that --only names are judged more finely than their sum could be.
    if (!settings.only.empty() || !sums)
        result.total.gate = Gate::clear;

    result.calls = matched.calls;
    std::vector<std::tuple<bool, bool, double, size_t>> order;
    for (size_t function = 0; const FunctionFinding &finding : findings) {
        const bool is_judged = scopes[function] == Scope::judged;
        result.call_names.push_back(finding.name);
        if (is_judged)
            order.emplace_back(!finding.is_regression(), finding.verdict == Verdict::same,
                               -std::abs(finding.estimate.growth - finding.explained), function);
        function++;
    }
    std::ranges::sort(order);
    for (const auto &key : order)
        result.functions.push_back(std::move(findings[std::get<3>(key)]));
    result.regions = judge_regions(base, next, settings);
    if (base.figure && next.figure)
        judge_figure(*base.figure, *next.figure, result);
    decide(result, settings.regions.empty() && !result.is_by_figure
                       ? thresholds
                       : Thresholds{settings.fail_above});
    return result;
}

Finding Thresholds::judge(const Estimate &estimate) const {
    Finding finding{estimate};
    // Exactly at a threshold is not above it, however the two were rounded.
    const double limit = allowed(estimate.base) + 1e-13 * estimate.base, growth = estimate.growth;
    if (estimate.is_significant() && growth > limit) {
        finding.verdict = Verdict::slower;
        finding.gate = growth - estimate.bound > limit ? Gate::established : Gate::regression;
    } else if (estimate.is_significant() && -growth > limit) {
        finding.verdict = Verdict::faster;
    } else if (growth + estimate.bound > limit) {
        finding.verdict = Verdict::unsure;
        finding.gate = Gate::open;
        // Margins shrink with the root of the data; the third is room for the estimate to move.
        const double to_pass = estimate.bound / std::max(limit - growth, limit / 3);
        const double shrinkage =
            1.3 * (growth > limit ? std::max(1.0, estimate.margin / growth) : to_pass);
        finding.data_needed =
            limit > 0 || growth > 0 ? std::max(1.5, shrinkage * shrinkage) : HUGE_VAL;
    }
    return finding;
}

Estimate recentered(Estimate estimate, double base, double growth) {
    estimate.base = base;
    estimate.growth = growth;
    estimate.low = base > 0 ? std::max(-1.0, (growth - estimate.margin) / base) : HUGE_VAL;
    estimate.high = base > 0 ? (growth + estimate.margin) / base : HUGE_VAL;
    return estimate;
}

} // namespace prof::compare
