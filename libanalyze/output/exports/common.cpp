#include "output/exports/common.hpp"

#include "model/error.hpp"
#include "output/quantity.hpp"
#include "query/quality.hpp"

#include <algorithm>
#include <fmt/core.h>

namespace prof {
namespace {

std::string program_name(const Process &process) {
    return process.program.substr(process.program.rfind('/') + 1);
}

} // namespace

std::vector<MetricId> summed_metrics(const Profile &profile) {
    std::vector<MetricId> summed;
    for (const MetricId metric : profile.metrics.ids())
        if (profile.metrics[metric].fold == Metric::Fold::sum)
            summed.push_back(metric);
    return summed;
}

void require_sum(const Profile &profile, MetricId metric, std::string_view format) {
    if (profile.metrics[metric].fold != Metric::Fold::sum)
        throw Error(fmt::format("{} does not add up along a stack, so --format {} cannot hold it; "
                                "choose another --metric, or --format html",
                                profile.metrics[metric].name, format));
}

const std::vector<int64_t> *column_of(const Table &table, MetricId metric) {
    const auto found = std::ranges::find(table.metrics, metric);
    return found == table.metrics.end() ? nullptr : &table.values[found - table.metrics.begin()];
}

ValueGrid sum_by_thread(const Profile &profile) {
    ValueGrid sums(profile.metrics, profile.threads.size());
    for (const Table &table : profile.tables)
        for (size_t row = 0; row < table.size(); row++)
            sums.add(profile.contexts[table.contexts[row]].thread.index, table, row);
    return sums;
}

std::string joined_words(const std::vector<std::string> &words, const char *between) {
    std::string text;
    Separator separator(between);
    for (const std::string &word : words)
        text += separator() + word;
    return text;
}

std::string export_title(const Profile &profile) {
    return profile.launches.empty() ? "" : joined_words(profile.launches.front().command);
}

std::string process_title(const Profile &profile, ProcessId process) {
    const Launch &launch = profile.launches[profile.processes[process].launch];
    const Launch &last = profile.launches.back();
    std::string title = program_name(profile.processes[process]);
    if (launch.rank)
        title += fmt::format(", rank {}", *launch.rank);
    if (launch.run > 0 || last.run > 0)
        title += fmt::format(", run {}", launch.run + 1);
    if (last.experiment > 0)
        title += fmt::format(", experiment {}", launch.experiment + 1);
    return title;
}

std::string thread_title(const Profile &profile, ThreadId thread) {
    const Thread &named = profile.threads[thread];
    return named.name.empty() ? program_name(profile.processes[named.process]) : named.name;
}

std::string trust_line(const Profile &profile) {
    const Quality quality = quality_of(profile);
    std::string line = quality.clock == "off" ? "CPU time was not sampled"
                                              : fmt::format("{} of CPU time sampled, {} of stacks "
                                                            "complete",
                                                            format_share(quality.cpu_sampled),
                                                            format_share(quality.complete_stacks));
    if (quality.lost_events > 0)
        line += fmt::format(", {} events lost", quality.lost_events);
    return line;
}

std::vector<std::string> trust_notes(const Profile &profile) {
    std::vector<std::string> notes = {trust_line(profile)};
    for (const Warning &warning : profile.warnings)
        notes.push_back("warning: " + warning.message);
    return notes;
}

int64_t wall_time(const Profile &profile) {
    int64_t wall = 0;
    for (const Launch &launch : profile.launches)
        wall += launch.rank.value_or(0) == 0 ? launch.wall_ns : 0;
    return wall;
}

int64_t end_of_time(const Profile &profile) {
    int64_t end = 1;
    for (const Launch &launch : profile.launches)
        end = std::max(end, launch.wall_ns);
    for (const Thread &thread : profile.threads)
        end = std::max(end, thread.end);
    for (const Table &table : profile.tables)
        for (const int64_t time : table.times)
            end = std::max(end, time);
    return end;
}

int64_t round_step(int64_t span, int64_t count) {
    for (int64_t power = 1;; power *= 10)
        for (const int64_t step : {power, 2 * power, 5 * power})
            if (span / step < count)
                return step;
}

} // namespace prof
