#include "compare/gaps.hpp"

#include "base/wording.hpp"
#include "model/imports.hpp"

#include <algorithm>
#include <fmt/format.h>

namespace prof::compare {
namespace {

using Weight = Problem::Weight;

constexpr double least_sampled_share = 0.9;
constexpr double least_complete_stacks = 0.8;

/// The warnings of a recording that leave its costs whole, by the start of their code. Any other
/// is taken to be a gap.
constexpr std::string_view harmless_warnings[] = {"api-",
                                                  "annotation-",
                                                  "region-frames-",
                                                  "region-not-",
                                                  "perf-refused",
                                                  "kernel-refused",
                                                  "kernel-unnamed",
                                                  "fell-back-to-tick",
                                                  "short-threads",
                                                  "missing-debug-",
                                                  "changed-debug-",
                                                  "unreadable-debug-",
                                                  "changed-source",
                                                  "coarse-lines",
                                                  "max-size",
                                                  "not-archived",
                                                  "imported",
                                                  "python-unsupported",
                                                  "python-unread",
                                                  "python-refused",
                                                  "python-out-of-step",
                                                  "hybrid-cpu",
                                                  "timer-interrupts",
                                                  "call-interrupted",
                                                  "steering-signal-taken"};
/// These are gaps in samples alone.
constexpr std::string_view sampling_warnings[] = {"perf-throttled", "counter-throttled",
                                                  "counter-multiplexed", "hybrid-counters"};

/// A warning of `--heap` that is a gap in some of its metrics alone.
struct MemoryGap {
    std::string_view code;
    std::string_view metric; ///< By the start of its name.
    bool spares_metric;      ///< It is a gap in all the others instead.
    bool lacks_values;       ///< Rather than being blind to growth.
    const char *summary, *remedy;

    bool concerns(const Metric &judged) const {
        return judged.flag == "--heap" && judged.name.starts_with(metric) != spares_metric;
    }
};
constexpr MemoryGap memory_gaps[] = {
    {"leaks-unsearched", "lost", false, true, "a process was not searched for lost blocks",
     "Let every process exit, or judge all that was never freed with --metric leaked."},
    {"memory-unexplained", "", false, false, "--heap does not see most of the memory",
     "Judge that with --metric max_rss."},
    {"heap-mostly-mapped", "mapped_peak", true, false, "most of the memory is not from malloc",
     "Judge that with --metric max_rss or mapped_peak."},
    {"mappings-untouched", "mapped_peak", false, false, "the mappings are partly unused",
     "Judge what is resident with --metric max_rss."}};

/// Its heap was sampled, and its metric is one of the heap's that cannot be estimated.
bool needs_every_block(const Measurement &side) {
    return side.metric.exact && side.metric.flag == "--heap" && !heap_interval_option(side).empty();
}

/// Those that the recording itself warns of.
void add_warned_gaps(const Measurement &side, const char *name, Weight weight, bool is_judged,
                     std::vector<Problem> &problems) {
    const auto add = [&](std::string code, const std::string &message, Weight of_this) {
        problems.push_back({std::move(code), fmt::format("{}: {}", name, message), of_this});
    };
    const Quality &quality = side.quality;
    std::set<std::string> seen{"unsampled-cpu"}; // `add_gaps` judges it, where it matters.
    if (quality.lost_events > 0)
        seen.insert("lost-events");
    if (!side.exit_status)
        seen.insert("cut-short");
    for (const Warning &warning : quality.warnings) {
        const auto is_it = [&](std::string_view start) { return warning.code.starts_with(start); };
        const bool is_harmless = std::ranges::any_of(harmless_warnings, is_it) ||
                                 ((side.metric.is_counted() || side.figure) &&
                                  std::ranges::any_of(sampling_warnings, is_it));
        const auto *gap = std::ranges::find(memory_gaps, warning.code, &MemoryGap::code);
        if (gap != std::end(memory_gaps)) {
            if (is_judged && gap->concerns(side.judged_metric()) &&
                seen.insert(warning.code).second)
                problems.push_back({warning.code, fmt::format("{}: {}", name, warning.message),
                                    gap->lacks_values ? weight : Weight::bars_pass, gap->summary,
                                    gap->remedy});
            continue;
        }
        // It can blame the wrong function on either side, but only where samples tell the shares.
        if (is_it("tick-") && seen.insert(warning.code).second)
            add(warning.code, warning.message,
                is_judged && !side.figure &&
                        (side.metric.is_on_cpu_clock || side.metric.is_clocked ||
                         side.metric.part_of == "cpu")
                    ? Weight::bars_verdict
                    : Weight::remark);
        else if (seen.insert(warning.code).second)
            add(warning.code, warning.message,
                is_harmless         ? Weight::remark
                : is_it("confined") ? weight
                                    : Weight::bars_pass);
    }
}

} // namespace

std::string heap_interval_option(const Measurement &side) {
    const auto found = std::ranges::find_if(
        side.kinds, [](const std::string &kind) { return kind.starts_with("--heap-interval"); });
    return found != side.kinds.end() ? *found : "";
}

void add_gaps(const Measurement &side, const char *name, Weight weight, bool is_judged,
              std::vector<Problem> &problems) {
    const auto add = [&](std::string code, const std::string &message, Weight of_this) {
        problems.push_back({std::move(code), fmt::format("{}: {}", name, message), of_this});
    };
    const Quality &quality = side.quality;
    const bool is_sampled = is_judged && side.judged_metric().is_on_cpu_clock && !side.figure;
    if (!side.exit_status && !is_imported(quality.warnings))
        add("cut-short", "a run was cut short", weight);
    else if (side.exit_status.value_or(0) != 0)
        add("failed-run",
            fmt::format("a run ended with exit status {}, so it may not have done all its work",
                        *side.exit_status),
            weight);
    if (quality.lost_events > 0)
        add("lost-events",
            fmt::format("{} events were lost",
                        format_count(static_cast<int64_t>(quality.lost_events))),
            weight);
    if (side.is_cut)
        add("cut-report",
            "some functions are missing from the report; save it without --limit and --min",
            weight);
    else if (side.is_edited)
        add("edited-report",
            "its functions disagree with its run details, so the details were not used",
            Weight::remark);
    if (is_sampled && quality.cpu_sampled < least_sampled_share)
        add("unsampled-cpu",
            fmt::format("only {} of the CPU time was sampled", format_share(quality.cpu_sampled)),
            Weight::bars_pass);
    if (is_sampled && quality.complete_stacks < least_complete_stacks)
        add("broken-stacks",
            fmt::format("only {} of the stacks are complete, so totals are too low",
                        format_share(quality.complete_stacks)),
            Weight::bars_pass);
    if (!side.metric.exact && side.whole.mean() == 0 && is_sampled)
        add("no-data", "it has no samples", Weight::bars_verdict);
    else if (!side.metric.is_measured && is_judged && needs_every_block(side))
        problems.push_back({"not-measured",
                            fmt::format("{}: nothing measured {}", name, side.metric.name),
                            Weight::bars_verdict, "a sampled heap is not searched for lost blocks",
                            "Record without --heap-interval, or judge all that was never freed "
                            "with --metric leaked."});
    else if (!side.judged_metric().is_measured && is_judged)
        add("not-measured", fmt::format("nothing measured {}", side.judged_metric().name),
            Weight::bars_verdict);
    add_warned_gaps(side, name, weight, is_judged, problems);
}

} // namespace prof::compare
