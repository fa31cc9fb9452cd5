#include "compare/sharing.hpp"

#include "query/values.hpp"

#include <algorithm>
#include <sched.h>

namespace prof::compare {
namespace {

constexpr int64_t most_pairs_at_once = 4, most_bytes_at_once = int64_t{1} << 30;

bool touches_shared_file(const Profile &profile, const Table &table, size_t row,
                         const std::string &scratch) {
    for (const Label &label : profile.contexts[table.contexts[row]].labels) {
        if (label.key != "file" || label.value == "/dev/null" ||
            label.value.find(scratch) != std::string::npos)
            continue;
        if (label.value.starts_with("socket"))
            return true;
        for (size_t column = 0; column < table.metrics.size(); column++)
            if (profile.metrics[table.metrics[column]].name == "write_bytes" &&
                table.values[column][row] > 0 && label.value.starts_with('/'))
                return true;
    }
    return false;
}

/// One CPU would change how several threads behave, and two programs that write the same file or
/// use the same server would get in each other's way.
bool can_share_cpu(const Profile &profile, const std::string &scratch) {
    IdVector<Thread, int64_t> cpu(profile.threads.size());
    for (const Table &table : profile.tables)
        for (size_t row = 0; row < table.size(); row++) {
            if (touches_shared_file(profile, table, row, scratch))
                return false;
            if (table.metrics.front() == cpu_metric)
                cpu[profile.contexts[table.contexts[row]].thread] += table.values.front()[row];
        }
    return profile.find_metric("write_bytes") && !cpu.empty() &&
           std::ranges::max(cpu) >= totals_of(profile)[cpu_metric.index] / 10 * 9;
}

} // namespace

size_t pairs_at_once(const Profile &profile, const std::string &scratch) {
    if (!can_share_cpu(profile, scratch))
        return 0;
    int64_t rss_bytes = 1;
    for (const Process &process : profile.processes)
        rss_bytes = std::max(rss_bytes, process.max_rss_bytes);
    return static_cast<size_t>(std::min(most_bytes_at_once / 2 / rss_bytes, most_pairs_at_once));
}

std::vector<size_t> usable_cpus() {
    const auto current = static_cast<size_t>(std::max(sched_getcpu(), 0));
    std::vector<size_t> cpus{current};
    if (cpu_set_t allowed; sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        for (size_t step = 1; step < CPU_SETSIZE; step++)
            if (const size_t cpu = (current + step) % CPU_SETSIZE; CPU_ISSET(cpu, &allowed))
                cpus.push_back(cpu);
    return cpus;
}

} // namespace prof::compare
