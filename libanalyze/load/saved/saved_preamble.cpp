#include "load/saved/saved_preamble.hpp"

#include "base/wording.hpp"
#include "model/attached.hpp"
#include "store/metrics.hpp"

#include <cmath>
#include <utility>

namespace prof {
namespace {

/// Each option with its value, which is quoted as for a shell. Their order has no effect.
std::set<std::string> split_filters(const std::string &typed) {
    std::set<std::string> filters;
    std::string filter;
    bool is_quoted = false;
    int words = 0;
    for (const char character : typed + ' ') {
        if (character == '\'' && (is_quoted || !filter.ends_with('\\')))
            is_quoted = !is_quoted;
        if (character == ' ' && !is_quoted && ++words % 2 == 0)
            filters.insert(std::exchange(filter, ""));
        else
            filter += character;
    }
    if (!without_blanks(filter).empty())
        filters.insert(filter);
    return filters;
}

/// A report may lack some traits, and the metric then has those that prof would record.
Metric saved_metric(const std::string &name, const Json &listed, const Json &detailed) {
    const format::MetricDescription *known = experiment::builtin_metric(name);
    Metric metric = experiment::described_metric(known ? *known : format::counter_metric);
    metric.name = name;
    const std::string unit = listed.is_null() ? "ns" : text_at(listed, "unit");
    metric.unit = unit == "ns" ? Unit::nanoseconds : unit == "bytes" ? Unit::bytes : Unit::count;
    const std::string fold = text_at(detailed, "fold");
    metric.fold = fold == "minimum"   ? Metric::Fold::minimum
                  : fold == "maximum" ? Metric::Fold::maximum
                                      : Metric::Fold::sum;
    for (const auto &[key, trait] : {std::pair("exact", &Metric::exact),
                                     {"measured", &Metric::is_measured},
                                     {"estimated", &Metric::is_estimate},
                                     {"wait", &Metric::is_wait},
                                     {"follows_cpu_speed", &Metric::follows_cpu_speed},
                                     {"clocked", &Metric::is_clocked},
                                     {"on_cpu_clock", &Metric::is_on_cpu_clock}})
        if (const Json &saved = member(detailed.is_null() ? listed : detailed, key);
            !saved.is_null())
            metric.*trait = saved == true;
    if (metric.is_estimate)
        metric.period = std::llround(checked_number(
            member(detailed.is_null() ? listed : detailed, "period"), "period", 1, 1e15));
    return metric;
}

} // namespace

void read_saved_metric(const Json &listed_metrics, const Json &traits, const std::string &name,
                       Measurement &side) {
    IdVector<Metric> metrics;
    for (const Json &listed : listed_metrics)
        metrics.add(
            saved_metric(text_at(listed, "name"), listed, member(traits, text_at(listed, "name"))));
    if (!member(traits, name).is_null()) // Those that do not add up are not listed.
        metrics.add(saved_metric(name, {}, member(traits, name)));
    side.kinds = recording_kinds(metrics);
    side.metric = metrics[measured_metric(metrics, name)];
    if (traits.is_object())
        for (const auto &[other, detailed] : traits.items())
            metrics.add(saved_metric(other, {}, detailed));
    side.is_about_leaves = describes_leaf(metrics, side.metric);
}

void read_circumstances(const Json &report, Measurement &side) {
    const Json &experiment = member(report, "experiment"), &quality = member(report, "quality");
    side.runs = static_cast<size_t>(std::max(1.0, number_at(experiment, "runs")));
    for (const Json &word : list_at(experiment, "command"))
        side.command.push_back(word.get<std::string>());
    if (const Json &status = member(experiment, "exit_status"); !status.is_null())
        side.exit_status = static_cast<int>(checked_number(status, "exit_status", -255, 255));
    else if (experiment.contains("exit_status"))
        side.exit_status.reset();
    side.directory = text_at(experiment, "directory");
    side.harness = text_at(experiment, "harness");
    side.host = text_at(experiment, "host");
    side.cpu_model = text_at(experiment, "cpu_model");
    side.cpu_count = static_cast<int64_t>(number_at(experiment, "cpu_count"));
    side.interval_ns = static_cast<int64_t>(number_at(experiment, "interval_ns"));
    side.ranks = static_cast<size_t>(number_at(experiment, "ranks"));
    side.run_wall_ns = number_at(experiment, "wall_ns") / static_cast<double>(side.runs);
    side.filters = split_filters(text_at(report, "filters"));
    if (member(report, "inlines") == false)
        side.filters.insert("--no-inlines");
    side.quality = {text_at(quality, "clock"), number_at(quality, "cpu_sampled", 1),
                    number_at(quality, "complete_stacks", 1),
                    static_cast<uint64_t>(number_at(quality, "lost_events"))};
    for (const Json &warning : list_at(quality, "warnings"))
        side.quality.warnings.push_back({text_at(warning, "code"), text_at(warning, "message")});
    side.engine = text_at(experiment, "engine");
    side.exit_status = judged_exit_status(side.exit_status, side.engine, side.quality.warnings);
}

} // namespace prof
