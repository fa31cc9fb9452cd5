// What makes two measurements unfit to be compared with each other.
#include "base/wording.hpp"
#include "compare/comparison.hpp"
#include "compare/gaps.hpp"
#include "compare/work.hpp"
#include "model/imports.hpp"
#include "model/run_figures.hpp"

#include <algorithm>
#include <cmath>
#include <fmt/format.h>
#include <fmt/ranges.h>

namespace prof::compare {
namespace {

using Weight = Problem::Weight;

std::string option_list(std::set<std::string> options) {
    options.erase("");
    return options.empty() ? "none" : fmt::format("{}", fmt::join(options, " "));
}

void add_filters(const Measurement &base, const Measurement &next, const Settings &settings,
                 std::vector<Problem> &problems) {
    std::set<std::string> left = base.filters, right = next.filters;
    if (base.may_lack_inlines || next.may_lack_inlines) {
        left.erase("--no-inlines");
        right.erase("--no-inlines");
    }
    if (left != right) {
        problems.push_back({"different-filters",
                            fmt::format("the filters differ: {} for base, {} for new; save both "
                                        "with the same, or with none",
                                        option_list(base.filters), option_list(next.filters)),
                            Weight::bars_verdict});
        return;
    }
    if (!left.empty() && !next.figure) // Which no filter narrows.
        problems.push_back({"filtered", fmt::format("both sides were saved with {}, and what that "
                                                    "leaves out is not judged",
                                                    option_list(left))});
    const auto [shorter, longer] = std::minmax(base.run_wall_ns, next.run_wall_ns);
    if (longer > shorter * (1 + settings.fail_above) &&
        std::ranges::any_of(
            left, [](const std::string &filter) { return filter.starts_with("--time "); }))
        problems.push_back(
            {"different-lengths",
             fmt::format("a run takes {} for base and {} for new, so the same --time holds other "
                         "work; filter by --mark or --region instead",
                         format_duration(std::llround(base.run_wall_ns)),
                         format_duration(std::llround(next.run_wall_ns))),
             Weight::bars_verdict});
}

/// For a report that does not say whether it was saved with `--no-inlines`. A change in the program
/// may well add an inlined function or two, but hardly the first of many.
void add_missing_inlines(const Measurement &side, const char *name, const Measurement &other,
                         std::vector<Problem> &problems) {
    if (!side.may_lack_inlines || side.is_cut)
        return;
    std::set<std::string_view> names;
    for (const MeasuredFunction &function : side.functions)
        names.insert({function.name, function.full_name});
    // A few samples are luck.
    const double least = std::max(0.01 * other.whole.mean(), 5 * other.whole.sample_weight);
    const auto missing =
        std::ranges::count_if(other.functions, [&](const MeasuredFunction &function) {
            return function.is_inlined && function.total.mean() > least &&
                   !names.contains(function.name) && !names.contains(function.full_name);
        });
    if (missing > 0)
        problems.push_back({"missing-inlines",
                            fmt::format("{}: it has no inlined function, unlike the other side; it "
                                        "may have been saved with --no-inlines",
                                        name),
                            missing > 2 ? Weight::bars_verdict : Weight::remark});
}

/// One side may have been allowed to sample the kernel, and so charges that time to functions.
void add_moved_system_time(const Measurement &side, const char *name, const Measurement &other,
                           std::vector<Problem> &problems) {
    const auto stackless = [](const Measurement &measured) {
        const auto row =
            std::ranges::find(measured.functions, stand_in::kernel, &FunctionName::name);
        return row == measured.functions.end() ? 0 : row->self.mean();
    };
    constexpr double least_share = 0.02;
    if (const double cost = stackless(side); cost > least_share * side.whole.mean() &&
                                             stackless(other) == 0 &&
                                             side.whole.mean() - other.whole.mean() < cost / 2)
        problems.push_back({"different-permissions",
                            fmt::format("{}: its system time is {}, where the other side's is in "
                                        "its functions; record both as the same user",
                                        name, stand_in::kernel),
                            Weight::bars_verdict});
}

void add_mismatches(const Measurement &base, const Measurement &next,
                    std::vector<Problem> &problems) {
    const auto differ = [&](const char *code, const char *what, const std::string &left,
                            const std::string &right, Weight weight) {
        const bool is_different = !left.empty() && !right.empty() && left != right;
        if (is_different)
            problems.push_back(
                {code, fmt::format("the {} differ: {} for base, {} for new", what, left, right),
                 weight});
        return is_different;
    };
    const auto arguments = [](const Measurement &side) {
        return side.command.empty()
                   ? ""
                   : '[' + shell_command({side.command.begin() + 1, side.command.end()}) + ']';
    };
    differ("different-arguments", "arguments", arguments(base), arguments(next), Weight::remark);
    const auto ranks = [](const Measurement &side) {
        return std::to_string(std::max<size_t>(side.ranks, 1));
    };
    differ("different-ranks", "numbers of ranks", ranks(base), ranks(next), Weight::bars_verdict);
    const auto source = [](const Measurement &side) {
        return is_imported(side.quality.warnings) ? "another profiler" : "prof collect";
    };
    if (differ("different-sources", "sources", source(base), source(next), Weight::bars_verdict) ||
        base.judged_metric().is_counted())
        return;
    // Only the first engine's reports lack it.
    const auto engine = [](const Measurement &side) {
        return side.engine.empty() ? "inside" : side.engine;
    };
    if (!differ("different-engines", "engines", engine(base), engine(next), Weight::bars_verdict)) {
        add_moved_system_time(base, "base", next, problems);
        add_moved_system_time(next, "new", base, problems);
    }
    // What is recorded beside a time adds its own cost to it.
    differ("different-kinds", "kinds of data recorded", option_list(base.kinds),
           option_list(next.kinds), Weight::bars_verdict);
    if (differ("different-clocks", "clocks", base.quality.clock, next.quality.clock,
               Weight::bars_verdict) &&
        base.quality.clock != "mixed" && base.quality.clock != "off")
        problems.back().message += fmt::format(
            "; record the base again{}, or the new side with --clock {}",
            base.quality.clock == "timer" ? " to get the full rate" : "", base.quality.clock);
    const auto machine = [](const Measurement &side) {
        return side.cpu_model.empty() ? "" : fmt::format("{} x {}", side.cpu_count, side.cpu_model);
    };
    if (!differ("different-machines", "machines", machine(base), machine(next),
                Weight::bars_verdict))
        differ("different-hosts", "hosts", base.host, next.host, Weight::remark);
    const auto interval = [](const Measurement &side) {
        return side.interval_ns > 0 ? format_duration(side.interval_ns) : "";
    };
    // Sampling has a cost of its own, which is part of the total. A count of samples has no
    // clock to scale it.
    differ("different-intervals", "sampling intervals", interval(base), interval(next),
           base.metric.is_on_cpu_clock && !base.metric.is_clocked ? Weight::bars_verdict
                                                                  : Weight::bars_pass);
}

/// The threads' times add up to the same when they stop overlapping.
void add_longer_run(const Measurement &base, const Measurement &next, const Settings &settings,
                    std::vector<Problem> &problems) {
    constexpr double least_growth = 0.2, late_wake_up_ns = 2e6;
    const bool adds_up_threads = next.metric.is_clocked && !next.metric.is_on_cpu_clock;
    if (!adds_up_threads || next.figure || !settings.regions.empty() || !settings.only.empty() ||
        !next.filters.empty() || base.run_wall_ns == 0)
        return;
    const double growth = next.run_wall_ns - base.run_wall_ns,
                 judged_growth = std::max(0.0, next.whole.mean() / base.whole.mean() - 1);
    if (growth > base.run_wall_ns * std::max(least_growth, settings.fail_above) &&
        growth * next.work > late_wake_up_ns &&
        judged_growth < std::max(settings.fail_above, growth / base.run_wall_ns / 2))
        problems.push_back(
            {.code = "longer-run",
             .message =
                 fmt::format("{} adds up the threads' times, and does not show that the "
                             "elapsed time went from {} to {}",
                             next.metric.name, format_duration(std::llround(base.run_wall_ns)),
                             format_duration(std::llround(next.run_wall_ns))),
             .weight = Weight::bars_pass,
             .summary = fmt::format("a run takes {} longer",
                                    format_change(growth / base.run_wall_ns).substr(1)),
             .remedy = "Judge that with --metric elapsed."});
}

/// A side that samples the heap more coarsely finds the moment of its peak less surely, and so
/// reads lower, by up to about the error of one run. More runs do not make up for that.
bool may_differ_by_interval(const Measurement &base, const Measurement &next,
                            const Settings &settings) {
    const Measurement &coarser = base.metric.period > next.metric.period ? base : next;
    const double error =
        std::sqrt(coarser.whole.sampling_variance * static_cast<double>(coarser.runs));
    return is_level(base.metric.name) && base.metric.period != next.metric.period &&
           2 * error > settings.fail_above * base.whole.mean() &&
           std::abs(next.whole.mean() - base.whole.mean()) < 4 * error;
}

void add_estimates(const Measurement &base, const Measurement &next, const Settings &settings,
                   std::vector<Problem> &problems) {
    if ((!base.judged_metric().is_estimate && !next.judged_metric().is_estimate) ||
        !settings.regions.empty())
        return;
    const auto way = [](const Measurement &side) {
        return side.metric.is_estimate ? "estimated with " + heap_interval_option(side) : "exact";
    };
    const std::string &name = next.metric.name;
    problems.push_back(
        {"estimated",
         fmt::format("{} is {}; a smaller --heap-interval narrows the sampling error", name,
                     way(base) == way(next)
                         ? way(base)
                         : fmt::format("{} for base, and {} for new", way(base), way(next)))});
    const auto is_empty = [](const Measurement &side) {
        return side.metric.is_estimate && side.metric.is_measured && side.whole.mean() == 0;
    };
    if (is_empty(base) || is_empty(next))
        problems.push_back(
            {"no-sampled-block",
             fmt::format("{}: no sampled block adds to {}, which may yet be a few intervals",
                         is_empty(next) ? "new" : "base", name),
             Weight::bars_pass, "there is too little of it to estimate",
             "Record with a smaller --heap-interval, or without one."});
    else if (may_differ_by_interval(base, next, settings))
        problems.push_back({"different-heap-intervals",
                            "the heap is small beside its interval, so its peak reads lower on the "
                            "side that has the larger one",
                            Weight::bars_verdict, "the sides sample the heap differently",
                            "Record both with the same --heap-interval."});
}

} // namespace

std::vector<Problem> find_problems(const Measurement &base, const Measurement &next,
                                   const Settings &settings) {
    std::vector<Problem> problems;
    add_gaps(base, "base", Weight::bars_verdict, settings.regions.empty(), problems);
    add_gaps(next, "new", Weight::bars_pass, settings.regions.empty(), problems);
    add_filters(base, next, settings, problems);
    add_missing_inlines(base, "base", next, problems);
    add_missing_inlines(next, "new", base, problems);
    add_mismatches(base, next, problems);
    if (settings.schedule !=
        Schedule::separate) // The user has just typed both commands, which were recorded alike.
        std::erase_if(problems, [](const Problem &problem) {
            return problem.code == "different-arguments" || problem.code == "different-kinds";
        });
    // A tool that fails by design does so on both sides. One that fails early only looks fast.
    if (settings.schedule != Schedule::separate && base.exit_status != next.exit_status)
        problems.push_back({"different-statuses",
                            fmt::format("the exit statuses differ: {} for base, {} for new",
                                        base.exit_status.value_or(0), next.exit_status.value_or(0)),
                            Weight::bars_verdict});
    // That is the schedule's own doing, and a lone thread that meets every tick is sampled evenly.
    if (settings.schedule == Schedule::together)
        std::erase_if(problems,
                      [](const Problem &problem) { return problem.code == "tick-preempted"; });
    if (const std::optional<Problem> problem = self_timed_problem(base, next, settings))
        problems.push_back(*problem);
    add_longer_run(base, next, settings, problems);
    add_estimates(base, next, settings, problems);
    if (const RunFigure *figure = find_run_figure(next.judged_metric().name);
        figure && settings.schedule == Schedule::separate &&
        next.metric.name != figure->explained_by)
        problems.push_back(
            {"unexplained",
             figure->is_level ? "record with --heap to see which functions hold the memory"
                              : "only CPU time explains it; record with --wall to see the waits"});
    if (!base.judged_metric().is_counted() && base.judged_series().runs.size() == 1 &&
        next.judged_series().runs.size() == 1)
        problems.push_back({"single-run",
                            "with one run a side, run-to-run noise is unknown: the intervals hold "
                            "the sampling error and an allowance for drift"});
    return problems;
}

} // namespace prof::compare
