#include "query/leaks.hpp"

#include <map>
#include <numeric>
#include <set>

namespace prof {
namespace {

std::string_view leak_label(const Context &context, std::string_view key) {
    const std::string *value = label_value(context, key);
    return value != nullptr ? *value : std::string_view();
}

int64_t value_in_row(const Table &table, MetricId metric, size_t row) {
    const std::vector<int64_t> *column = metric ? metric_column(table, metric) : nullptr;
    return column != nullptr ? (*column)[row] : 0;
}

std::vector<LostStructure> lost_structures(const Profile &profile, const Leaks &leaks) {
    const auto structure_of = [&](const Table &table, size_t row) {
        const Context &context = profile.contexts[table.contexts[row]];
        return std::pair(profile.threads[context.thread].process, leak_label(context, "structure"));
    };
    std::map<std::pair<ProcessId, std::string_view>, StackId> heads;
    for (const Table &table : profile.tables)
        for (size_t row = 0; metric_column(table, leaks.lost) && row < table.size(); row++)
            if (value_in_row(table, leaks.lost, row) >
                    value_in_row(table, leaks.lost_indirectly, row) &&
                !structure_of(table, row).second.empty())
                heads[structure_of(table, row)] = table.stacks[row];

    std::vector<LostStructure> structures;
    std::map<StackId, uint32_t> numbers;
    std::vector<StackValues> groups = sum_by_group_and_stack(
        profile, [&](const Table &table, size_t row) -> std::optional<uint32_t> {
            if (value_in_row(table, leaks.lost, row) == 0)
                return {};
            // A filter may have taken the head away.
            const auto head = heads.find(structure_of(table, row));
            const auto [known, is_new] = numbers.try_emplace(
                head != heads.end() ? head->second : table.stacks[row], numbers.size());
            if (is_new)
                structures.push_back({known->first});
            return known->second;
        });
    for (size_t group = 0; group < groups.size(); group++)
        structures[group].stacks = std::move(groups[group]);
    return structures;
}

/// Most stacks of a heap have nothing left, and need not be summed.
std::vector<bool> stacks_with_leaks(const Profile &profile, const Leaks &leaks) {
    std::vector<bool> has_leak(profile.stacks.size());
    for (const Table &table : profile.tables)
        for (const MetricId metric : {leaks.leaked, leaks.lost_blocks})
            if (const auto *column = metric_column(table, metric))
                for (size_t row = 0; row < table.size(); row++)
                    if ((*column)[row] != 0)
                        has_leak[table.stacks[row].index] = true;
    return has_leak;
}

StackValues largest_leaks_first(const Profile &profile, const StackValues &all,
                                const Leaks &leaks) {
    const MetricId leaked = leaks.leaked;
    std::vector<uint32_t> slots(all.stacks.size());
    std::iota(slots.begin(), slots.end(), 0);
    std::erase_if(slots, [&](uint32_t slot) {
        return all.values.at(slot, leaked) == 0 &&
               (!leaks.lost_blocks || all.values.at(slot, leaks.lost_blocks) == 0);
    });
    std::ranges::stable_sort(slots, {},
                             [&](uint32_t slot) { return -all.values.at(slot, leaked); });
    StackValues sorted{{}, ValueGrid(profile.metrics, slots.size())};
    for (const uint32_t slot : slots) {
        sorted.values.add(sorted.stacks.size(), all.values[slot]);
        sorted.stacks.push_back(all.stacks[slot]);
    }
    return sorted;
}

} // namespace

Leaks find_leaks(const Profile &profile) {
    Leaks leaks{profile.find_metric("leaked"), profile.find_metric("leaked_blocks"),
                profile.find_metric("lost"), profile.find_metric("lost_blocks"),
                profile.find_metric("lost_indirectly")};
    leaks.knows_lost =
        leaks.lost && leaks.lost_indirectly && profile.metrics[leaks.lost].is_measured;
    std::set<StackId> losing;
    if (leaks.knows_lost)
        leaks.structures = lost_structures(profile, leaks);
    for (const LostStructure &structure : leaks.structures)
        losing.insert(structure.stacks.stacks.begin(), structure.stacks.stacks.end());

    const MetricId allocations = profile.find_metric("allocations");
    const std::vector<bool> has_leak = stacks_with_leaks(profile, leaks);
    ValueGrid runtime(profile.metrics, 1);
    std::vector<StackValues> groups = sum_by_group_and_stack(
        profile, [&](const Table &table, size_t row) -> std::optional<uint32_t> {
            const int64_t lost = value_in_row(table, leaks.lost, row);
            // With times, a part of a row of the heap is in a span.
            if (!metric_column(table, leaks.lost) && !metric_column(table, leaks.leaked) &&
                !metric_column(table, allocations))
                return {};
            const Context &context = profile.contexts[table.contexts[row]];
            if (leak_label(context, "owner") == "runtime" && !losing.contains(table.stacks[row])) {
                runtime.add(0, table, row);
                return {};
            }
            const Process &process = profile.processes[profile.threads[context.thread].process];
            (process.footprint && process.footprint->was_searched ? leaks.reachable_bytes
             : process.ending == Process::Ending::exec            ? leaks.bytes_at_exec
                                                                  : leaks.unsearched_bytes) +=
                value_in_row(table, leaks.leaked, row) - lost;
            return has_leak[table.stacks[row].index] ? std::optional(0U) : std::nullopt;
        });
    groups.resize(1);
    leaks.stacks = largest_leaks_first(profile, groups[0], leaks);
    leaks.runtime.assign(runtime[0].begin(), runtime[0].end());
    return leaks;
}

} // namespace prof
