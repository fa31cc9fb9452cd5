#include "output/comparison/wording.hpp"

#include "base/wording.hpp"
#include "output/comparison/suite_wording.hpp"

#include <algorithm>
#include <cmath>
#include <fmt/format.h>
#include <fmt/ranges.h>

namespace prof::compare {
namespace {

/// From `main` on, since the start-up code is the same for every path.
std::string short_path(std::vector<std::string> path) {
    constexpr ptrdiff_t head = 2, tail = 7;
    if (const auto main = std::ranges::find(path, "main"); main != path.end())
        path.erase(path.begin(), main);
    if (std::ssize(path) > head + tail + 1)
        path.insert(path.erase(path.begin() + head, path.end() - tail), "...");
    return fmt::format("{}", fmt::join(path, " > "));
}

/// The cost of one iteration may well be a fraction.
std::string amount_text(double amount, Unit unit, const Comparison &comparison) {
    if (comparison.settings.per.empty() || amount >= 100)
        return format_quantity(std::llround(amount), unit);
    return fmt::format("{:.3g}{}", amount,
                       unit == Unit::count   ? ""
                       : unit == Unit::bytes ? " B"
                                             : " ns");
}

Line line_of(const Finding &finding, std::string name, Unit unit, bool decides,
             const Comparison &comparison) {
    const Estimate &estimate = finding.estimate;
    Line line{&finding,
              nullptr,
              std::string(word_for(finding.verdict, unit)),
              std::move(name),
              amount_text(estimate.base, unit, comparison),
              amount_text(estimate.next(), unit, comparison)};
    line.decides = decides;
    line.whole = comparison.total.estimate.base;
    if (estimate.base > 0) {
        line.change = format_change(estimate.change());
        line.interval = estimate.margin == 0
                            ? "exact"
                            : format_change(estimate.low) + " to " + format_change(estimate.high);
    }
    return line;
}

/// `in string::append, 12 ms to 41 ms, above all in _int_free`
std::string library_detail(const LibraryChange &call, const Comparison &comparison) {
    const Unit unit = comparison.metric.unit;
    return fmt::format("in {}, {} to {}{}", call.name, amount_text(call.base, unit, comparison),
                       amount_text(call.next, unit, comparison),
                       call.leaf == call.name ? "" : ", above all in " + call.leaf);
}

Line line_of_function(const FunctionFinding &function, const Comparison &comparison) {
    Line line = line_of(function, function.name, comparison.metric.unit, comparison.regions.empty(),
                        comparison);
    line.function = &function;
    line.where = function.file.empty() ? function.module : base_name(function.file);
    if (!function.file.empty() && function.line > 0)
        line.where += fmt::format(":{}", function.line);
    if (function.is_regression() && function.path.size() > 1)
        line.details.push_back(short_path(function.path));
    if (function.is_by_total && function.is_regression())
        line.details.push_back(function.now_calls.empty() ? "spread over its callees"
                                                          : "now calls " + function.now_calls);
    if (function.is_regression())
        for (const LibraryChange &call : function.library)
            line.details.push_back(library_detail(call, comparison));
    if (!function.within.empty())
        line.details.push_back(fmt::format("moved within {}, which did not grow", function.within));
    line.cost = function.is_by_total ? "total" : "self";
    if (!function.traded_with.empty())
        line.details.push_back(
            fmt::format("{} {}", function.self.growth > 0 ? "took over cost from" : "gave cost to",
                        fmt::join(function.traded_with, ", ")));
    return line;
}

Line line_of_total(const Comparison &comparison) {
    const Unit unit = comparison.metric.unit;
    Line line = line_of(comparison.total, "<total>", unit, comparison.regions.empty(), comparison);
    const Estimate &total = comparison.total.estimate;
    if (!total.is_significant() || comparison.total.verdict == Verdict::same)
        return line;
    for (const auto &[kind, time] : changed_parts(comparison))
        if (std::abs(time.next - time.base) > 0.1 * std::abs(total.growth))
            line.details.push_back(fmt::format("{}: {} to {}", kind,
                                               amount_text(time.base, unit, comparison),
                                               amount_text(time.next, unit, comparison)));
    if (const Means &busy = comparison.busy_threads;
        std::abs(busy.next - busy.base) > 0.1 * busy.base)
        line.details.push_back(
            fmt::format("threads busy at once: {:.1f} to {:.1f}", busy.base, busy.next));
    return line;
}

std::string percent_text(double share) {
    return fmt::format("{:g}%", 100 * share);
}

bool is_worth_showing(const Line &line, const Comparison &comparison) {
    const Finding &finding = *line.finding;
    const double whole = comparison.total.estimate.base;
    if (finding.verdict == Verdict::added || finding.verdict == Verdict::gone)
        return finding.gate != Gate::clear ||
               std::abs(line.function->total.growth) > comparison.settings.min_effect * whole;
    if (finding.verdict != Verdict::unsure)
        return finding.verdict != Verdict::same;
    // `main` and the start-up code would only repeat the total.
    const bool repeats_total = line.function && line.function->is_by_total &&
                               comparison.total.gate == Gate::open &&
                               finding.estimate.base > 0.95 * whole;
    return line.decides && comparison.outcome == Outcome::inconclusive && !repeats_total &&
           !comparison.is_by_figure;
}

/// `checksum +10.3%, encode +7.0% and 2 more`. The total is named only if no function is.
std::string names_at_gate(const Comparison &comparison, bool regressions) {
    std::vector<std::string> names;
    std::string total;
    for (const Line &line : all_lines(comparison)) {
        if (!line.decides ||
            (regressions ? !line.finding->is_regression()
                         : line.finding->gate != Gate::open || !is_worth_showing(line, comparison)))
            continue;
        const bool is_total = line.finding == &comparison.total;
        std::string name = is_total ? "the total" : line.name;
        if (regressions)
            name += ' ' + (line.change.empty() ? fmt::format("(new, {})", line.next) : line.change);
        if (is_total && regressions)
            total = name;
        else
            names.push_back(name);
    }
    return names.empty() ? total : total + (total.empty() ? "" : "; ") + list_of(names, 3);
}

/// What an inconclusive comparison did find, with the word that leads on to what it did not.
std::string known_part(const Comparison &comparison) {
    const Estimate &total = comparison.total.estimate;
    if (!comparison.regions.empty() || comparison.metric.fold != Metric::Fold::sum ||
        total.base <= 0 ||
        std::ranges::count(comparison.problems, Problem::Weight::bars_verdict, &Problem::weight) >
            0)
        return "";
    const std::string change = format_change(total.change());
    if (const Verdict verdict = comparison.total.verdict; verdict != Verdict::unsure)
        return fmt::format("the total is {} ({}), but ",
                           verdict == Verdict::same ? "the same"
                                                    : word_for(verdict, comparison.metric.unit),
                           change);
    return fmt::format("the total changed by {} to {}; ", format_change(total.low),
                       format_change(total.high));
}

} // namespace

std::string_view name_of(Verdict verdict) {
    constexpr std::string_view names[] = {"same",  "unsure", "slower", "faster",
                                          "moved", "new",    "gone"};
    return names[static_cast<int>(verdict)];
}

std::string_view word_for(Verdict verdict, Unit unit) {
    if (unit == Unit::nanoseconds || (verdict != Verdict::slower && verdict != Verdict::faster))
        return name_of(verdict);
    return verdict == Verdict::slower ? "larger" : "smaller";
}

std::vector<std::pair<std::string, Means>> changed_parts(const Comparison &comparison) {
    std::vector<std::pair<std::string, Means>> parts(comparison.parts.begin(),
                                                     comparison.parts.end());
    std::ranges::stable_sort(parts, {},
                             [](const auto &part) { return part.second.base - part.second.next; });
    return parts;
}

std::string_view name_of(Outcome outcome) {
    constexpr std::string_view names[] = {"pass", "regression", "inconclusive"};
    return names[static_cast<int>(outcome)];
}

std::string_view name_of(Schedule schedule) {
    constexpr std::string_view names[] = {"separate", "turns", "together"};
    return names[static_cast<int>(schedule)];
}

std::string json_fraction(double value) {
    return std::isfinite(value) ? fmt::format("{:.6f}", value) : "null";
}

std::string Line::sentence() const {
    const std::string amount = change.empty() ? "" : fmt::format(" {} ({}),", change, interval);
    const std::string subject = function && !benchmark.empty() ? name + " in " + benchmark : name;
    return base.empty() ? fmt::format("{}: {}", subject, verdict)
                        : fmt::format("{}: {},{} {} to {}", subject, verdict, amount, base, next);
}

std::vector<Line> all_lines(const Comparison &comparison) {
    if (!comparison.benchmarks.empty())
        return suite_lines(comparison);
    std::vector<Line> lines;
    for (const RegionFinding &region : comparison.regions)
        lines.push_back(line_of(region, fmt::format("{} {}", region.name, region.statistic),
                                Unit::nanoseconds, true, comparison));
    lines.push_back(line_of_total(comparison));
    for (const FunctionFinding &function : comparison.functions)
        lines.push_back(line_of_function(function, comparison));
    return lines;
}

Excerpt excerpt(const Comparison &comparison, size_t most_functions) {
    if (!comparison.benchmarks.empty())
        return suite_excerpt(comparison, most_functions);
    Excerpt result;
    std::map<std::string, size_t> left_out;
    size_t shown = 0;
    for (Line &line : all_lines(comparison)) {
        if (!line.function || (is_worth_showing(line, comparison) && shown++ < most_functions))
            result.lines.push_back(std::move(line));
        else
            left_out[line.verdict]++;
    }
    std::vector<std::string> counts;
    for (const auto &[verdict, count] : left_out)
        counts.push_back(fmt::format("{} {}", format_count(static_cast<int64_t>(count)), verdict));
    if (!counts.empty())
        result.rest =
            fmt::format("{}functions: {}", shown > 0 ? "other " : "", fmt::join(counts, ", "));
    return result;
}

std::string reason(const Comparison &comparison) {
    for (const Problem &problem : comparison.problems)
        if (comparison.outcome == Outcome::inconclusive &&
            problem.weight != Problem::Weight::remark && !problem.summary.empty())
            return problem.summary;
    if (!comparison.benchmarks.empty())
        return suite_reason(comparison);
    if (comparison.outcome == Outcome::regression)
        return names_at_gate(comparison, true);
    if (comparison.outcome == Outcome::pass)
        return (comparison.is_by_figure ? "the total did not grow by more than "
                                        : "nothing grew by more than ") +
               percent_text(comparison.settings.fail_above);
    if (const std::vector<std::string> codes = barring_codes(comparison); !codes.empty())
        return fmt::format("{}the data is poor or mismatched ({})", known_part(comparison),
                           fmt::join(codes, ", "));
    return known_part(comparison) + "there is too much noise to judge " +
           names_at_gate(comparison, false);
}

std::string circumstances(const Comparison &comparison) {
    const Settings &settings = comparison.settings;
    constexpr const char *schedules[] = {"", " in turns", " sharing one CPU"};
    const std::string runs =
        comparison.base.runs == comparison.next.runs
            ? format_counted(comparison.base.runs, "run", "runs") + " a side"
            : fmt::format("{} + {} runs", comparison.base.runs, comparison.next.runs);
    const bool has_min_effect = comparison.regions.empty() &&
                                comparison.metric.fold == Metric::Fold::sum &&
                                !comparison.is_by_figure;
    const bool is_suite = !comparison.benchmarks.empty();
    return fmt::format(
        "{}{}, {}; fails above {}{}", comparison.metric.name,
        settings.per.empty() ? "" : " per " + settings.per,
        is_suite ? suite_runs(comparison) : runs + schedules[static_cast<int>(settings.schedule)],
        percent_text(settings.fail_above),
        has_min_effect ? fmt::format(" and {} of {}", percent_text(settings.min_effect),
                                     is_suite ? "a benchmark" : "the run")
                       : "");
}

std::string own_code_line(const Comparison &comparison) {
    return comparison.own_code.empty() ? "" : "own code: " + comparison.own_code;
}

} // namespace prof::compare
