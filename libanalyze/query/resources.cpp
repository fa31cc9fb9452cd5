#include "query/resources.hpp"

#include "query/figures.hpp"

#include "base/wording.hpp"

#include <algorithm>
#include <set>

namespace prof {

Usage total_usage(const Profile &profile) {
    // The kernel's counters run on across exec, so the programs of one pid share a last snapshot.
    IdVector<Process, ProcessId> first_of_pid;
    Usage total;
    for (const ProcessId id : profile.processes.ids()) {
        const Process &process = profile.processes[id];
        const bool is_exec = process.parent && profile.processes[process.parent].pid == process.pid;
        first_of_pid.push_back(is_exec ? first_of_pid[process.parent] : id);
        total.rss_bytes = std::max(total.rss_bytes, process.max_rss_bytes);
    }
    IdVector<Process, Usage> last(profile.processes.size());
    for (const Usage &usage : profile.usage) {
        last[first_of_pid[usage.process]] = usage;
        total.rss_bytes = std::max(total.rss_bytes, usage.rss_bytes);
    }
    for (const Usage &usage : last)
        for (const UsageCounter &counter : usage_counters)
            total.*counter.field += usage.*counter.field;
    return total;
}

std::vector<Gauge> resident_memory(const Profile &profile) {
    IdVector<Process, Gauge> gauges;
    for (const ProcessId process : profile.processes.ids())
        gauges.add({"rss", Unit::bytes, process});
    for (const Usage &usage : profile.usage) {
        gauges[usage.process].times.push_back(usage.time);
        gauges[usage.process].values.push_back(usage.rss_bytes);
    }
    std::erase_if(gauges, [](const Gauge &gauge) { return gauge.times.empty(); });
    return gauges;
}

int64_t total_wall_ns(const Profile &profile) {
    int64_t total = 0;
    for (const int64_t wall : figure_by_run(profile, elapsed_figure))
        total += wall;
    return total;
}

std::string distinct_values(const Profile &profile, std::string Launch::*field) {
    std::vector<std::string> values;
    for (const Launch &launch : profile.launches)
        values.push_back(launch.*field);
    return list_of(values);
}

size_t rank_count(const Profile &profile) {
    std::set<uint32_t> ranks;
    for (const Launch &launch : profile.launches)
        if (launch.rank)
            ranks.insert(*launch.rank);
    return ranks.size();
}

size_t run_count(const Profile &profile) {
    return figure_by_run(profile, elapsed_figure).size();
}

} // namespace prof
