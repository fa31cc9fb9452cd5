#include "base/wording.hpp"
#include "query/costs.hpp"
#include "views/parts/entries.hpp"
#include "views/parts/run_details.hpp"
#include "views/view.hpp"

#include <algorithm>
#include <memory>

namespace prof::report {
namespace {

Entry function_table_entry(const ViewInput &input, const FunctionCosts &costs, FunctionId id) {
    const Profile &profile = input.profile;
    const Function &function = profile.functions[id];
    Entry entry = function_entry(profile, id);
    entry.add("full_name", function.longest_name());
    entry.add("mangled_name", function.mangled_name).add("aliases", function.aliases);
    entry.add("file", file_cell(profile, function.file));
    entry.add("line", line_cell(function.line));
    entry.add("inlined", static_cast<bool>(costs.only_inlined[id]));
    if (!function.aliases.empty())
        entry.show("merged", function.aliases);

    if (const std::optional<int64_t> mean = CallMetrics(profile).mean_ns(costs, id))
        entry.add("mean_call", Quantity{*mean, Unit::nanoseconds});
    add_costs(entry, profile, costs.self[id.index], costs.total[id.index]);
    return entry;
}

void add_call_columns(const ViewInput &input, Section &section) {
    const auto add_before_name = [&](const std::string &key, const char *heading) {
        section.columns.insert(std::ranges::find(section.columns, Look::name, &Column::look),
                               {key, heading});
    };
    const auto add_extreme = [&](Metric::Fold fold, const char *heading) {
        for (const Metric &metric : input.profile.metrics)
            if (metric.fold == fold)
                add_before_name(metric.name, heading);
    };
    add_metric_column(section, input, CallMetrics(input.profile).count, "calls");
    add_extreme(Metric::Fold::minimum, "shortest");
    add_before_name("mean_call", "mean");
    add_extreme(Metric::Fold::maximum, "longest");
}

/// In a table by self cost, `_start` and its like would only fill the screen. Returns them.
std::vector<uint32_t> omit_mere_callers(const ViewInput &input, const FunctionCosts &costs,
                                        Ranking &ranking) {
    const ViewOptions &options = input.options;
    const bool asks_for_all = options.limit == 0U || options.min_share;
    if (!options.is_for_people || asks_for_all ||
        options.sort.value_or(SortKey::self) != SortKey::self)
        return {};
    std::vector<uint32_t> kept, omitted;
    for (const uint32_t entry : ranking.entries)
        (costs.self.at(entry, input.metric) != 0 ? kept : omitted).push_back(entry);
    ranking.entries = std::move(kept);
    ranking.omitted += omitted.size();
    return omitted;
}

/// A function that only holds inlined code has no row, yet is often the one that the user knows.
void note_inlining_callers(const ViewInput &input, const StackValues &sums,
                           const std::vector<uint32_t> &omitted, Section &section) {
    constexpr double least_share = 0.01;
    constexpr size_t most_names = 4;
    const Profile &profile = input.profile;
    const auto whole = static_cast<double>(input.totals[input.metric.index]);
    if (omitted.empty() || whole <= 0)
        return;
    IdVector<Function, double> shares(profile.functions.size());
    for (size_t slot = 0; slot < sums.stacks.size(); slot++)
        shares
            [profile.locations[profile.stacks[sums.stacks[slot]].location].lines.back().function] +=
            static_cast<double>(sums.values.at(slot, input.metric)) / whole;
    std::vector<uint32_t> holders = omitted;
    std::erase_if(holders, [&](uint32_t entry) { return shares[{entry}] < least_share; });
    std::ranges::stable_sort(holders, {}, [&](uint32_t entry) { return -shares[{entry}]; });
    std::vector<std::string> names;
    for (const uint32_t entry : holders)
        names.push_back(profile.functions[{entry}].name + ' ' + format_share(shares[{entry}]));
    if (!names.empty())
        section.notes.push_back("Inlined code ran in " + list_of(names, most_names) +
                                "; --no-inlines counts it there.");
}

void suggest_hot_function(const ViewInput &input, const Ranking &ranking, Report &report) {
    const Profile &profile = input.profile;
    report.next_steps = {"--calltree"};
    if (!profile.parallel_regions.empty())
        report.next_steps.emplace_back("--parallel");
    for (const uint32_t index : ranking.entries) {
        const FunctionId id{index};
        if (!profile.functions[id].module)
            continue;
        report.next_steps.push_back(step_to_function(profile, "callers-callees", id));
        report.next_steps.push_back(
            step_to_function(profile, profile.functions[id].file ? "source" : "disasm", id));
        return;
    }
}

} // namespace

void functions_view(const ViewInput &input, Report &report) {
    const Profile &profile = input.profile;
    StackValues sums = sum_by_stack(profile);
    const auto costs = std::make_shared<const FunctionCosts>(function_costs(profile, sums));
    Ranking ranking = rank_entries(input, {costs->self, costs->total, function_names(profile)});
    Section section{"functions", "Functions"};
    note_inlining_callers(input, sums, omit_mere_callers(input, *costs, ranking), section);
    section.columns = cost_columns(input, true,
                                   {{"name", "function", Look::name},
                                    {"where", "where"},
                                    {"merged", "same code as", Look::plain, {}, ", "}});
    add_call_columns(input, section);
    suggest_hot_function(input, ranking, report);
    if (ranking.omitted == 0)
        report.attachments.push_back({"run_details", [input, sums = std::move(sums), costs] {
                                          return run_details_json(input, sums, *costs);
                                      }});
    add_ranked(
        input, report, std::move(section), std::move(ranking),
        [input, costs](uint32_t entry) { return function_table_entry(input, *costs, {entry}); });
}

} // namespace prof::report
