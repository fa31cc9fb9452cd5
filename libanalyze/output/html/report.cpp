// The interactive report: a timeline, a flame graph, tables and source in one file.
#include "base/escape.hpp"
#include "base/wording.hpp"
#include "output/exports.hpp"
#include "output/html/page.hpp"
#include "output/html/report_data.hpp"
#include "query/costs.hpp"
#include "query/estimates.hpp"
#include "query/filter_steps.hpp"
#include "query/function_lookup.hpp"
#include "query/own_code.hpp"
#include "query/quality.hpp"
#include "query/resources.hpp"

#include <algorithm>
#include <fmt/format.h>
#include <sstream>

namespace prof {
namespace {

constexpr size_t most_functions_beside_tree = 10'000;

constexpr std::string_view report_body =
#include "report.html.inc"
    ;
constexpr std::string_view report_styles =
#include "report.css.inc"
    ;
constexpr std::string_view report_scripts[] = {
#include "report_data.js.inc"
    ,
#include "report_state.js.inc"
    ,
#include "report_tree.js.inc"
    ,
#include "report_scope.js.inc"
    ,
#include "report_sums.js.inc"
    ,
#include "report_rows.js.inc"
    ,
#include "report_functions.js.inc"
    ,
#include "report_details.js.inc"
    ,
#include "report_source.js.inc"
    ,
#include "report_waits.js.inc"
    ,
#include "report_whole_run.js.inc"
    ,
#include "report_flame.js.inc"
    ,
#include "report_tracks.js.inc"
    ,
#include "report_timeline.js.inc"
    ,
#include "report_controls.js.inc"
    ,
#include "report_selection.js.inc"
    ,
#include "report.js.inc"
};

/// What `--mine` makes of it; none if no code is own.
std::optional<Profile> with_own_code_only(const Profile &profile) {
    const IdVector<Function, Origin> origins = function_origins(profile);
    if (std::ranges::count(origins, Origin::own) == 0)
        return {};
    Profile own = profile;
    filter_by_owner(own);
    return own;
}

class ReportData {
public:
    /// See `condense` for the variants.
    ReportData(std::span<const Profile *const> variants, std::ostream &out)
        : variants_(variants), profile_(*variants[0]), summed_(summed_metrics(profile_)),
          totals_(totals_of(profile_)), condensed_(condense(variants)), json_(out, compact_json) {
        for (const Profile *variant : variants)
            costs_.push_back(function_costs(*variant));
    }

    void write(const ExportOptions &options) {
        json_.object();
        add_header();
        add_metrics(options.metric);
        add_functions();
        add_frames();
        add_trees();
        add_subjects();
        add_cells();
        const report::ViewOptions view{.path_map = options.path_map};
        add_source_data({profile_, view, totals_, options.metric}, condensed_.frames,
                        costs_[0].total, options.has_source, json_);
        add_whole_run_tables(profile_, json_);
        add_notes(add_timeline_data(profile_, condensed_, json_));
        json_.end();
    }

private:
    bool has_merged() const { return std::ranges::any_of(condensed_.trees, &LineTree::has_merged); }

    void add_header() {
        json_.member("title", page_text(export_title(profile_)));
        const std::optional<std::string> estimates = estimates_note(profile_, totals_);
        json_.member("quality",
                     quality_line(quality_of(profile_)) + (estimates ? "; " + *estimates : ""));
        json_.key("warnings").array();
        for (const Warning &warning : profile_.warnings)
            json_.value(terminal_text(warning.message));
        json_.end().member("interval_ns", sampling_period_ns(profile_));
        json_.key("facts").array();
        json_.value(ending_text(profile_));
        if (const size_t runs = run_count(profile_); runs > 1)
            json_.value(format_counted(runs, "run", "runs"));
        if (const size_t ranks = rank_count(profile_); ranks > 1)
            json_.value(format_counted(ranks, "rank", "ranks"));
        if (total_wall_ns(profile_) != 0)
            json_.value("wall " + format_duration(total_wall_ns(profile_)));
        if (profile_.metrics[cpu_metric].is_measured)
            json_.value("cpu " + format_duration(totals_[cpu_metric.index]));
        if (profile_.metrics[samples_metric].is_measured)
            json_.value(format_counted(totals_[samples_metric.index], "sample", "samples"));
        for (const Metric &metric : profile_.metrics)
            if (metric.fold == Metric::Fold::sum && !metric.is_measured)
                json_.value(page_text(metric.name) + " not measured");
        if (profile_.processes.size() > profile_.launches.size())
            json_.value(format_counted(profile_.processes.size(), "process", "processes"));
        if (profile_.threads.size() > profile_.processes.size())
            json_.value(format_counted(profile_.threads.size(), "thread", "threads"));
        if (!profile_.launches.empty() && !profile_.launches.front().comment.empty())
            json_.value(page_text(profile_.launches.front().comment));
        json_.end();
    }

    /// Leaves out the metrics that do not add up, as the page numbers only the others.
    std::vector<size_t> metric_numbers(const std::vector<MetricId> &metrics) const {
        std::vector<size_t> numbers;
        for (const MetricId metric : metrics)
            if (const auto found = std::ranges::find(summed_, metric); found != summed_.end())
                numbers.push_back(static_cast<size_t>(found - summed_.begin()));
        return numbers;
    }

    void add_metrics(MetricId first) {
        json_.member("metric", metric_numbers({first}).front()).key("metrics").array();
        for (const MetricId id : summed_) {
            const Metric &metric = profile_.metrics[id];
            json_.object().member("name", page_text(metric.name));
            json_.member("description", page_text(metric.description) +
                                            (metric.is_estimate ? " (estimated)" : ""));
            json_.member("unit", unit_name(metric.unit)).member("total", totals_[id.index]);
            json_.member("part_of", page_text(metric.part_of));
            json_.member("is_wait", metric.is_wait).member("is_change", metric.is_change).end();
        }
        json_.end();
    }

    /// The page's function 0 is `<merged>`, and the others are those of `listed_`.
    void add_functions() {
        std::vector<bool> is_listed(profile_.functions.size());
        if (has_merged())
            is_listed = largest_slots(costs_[0].total, totals_, most_functions_beside_tree);
        for (const PageFrame &frame : condensed_.frames.all())
            if (frame.place.function)
                is_listed[frame.place.function.index] = true;
        for (const Subject &subject : condensed_.subjects.all)
            if (subject.callee)
                is_listed[subject.callee.index] = true;
        const IdVector<Function, Origin> origins = function_origins(profile_);
        json_.member("own_code", page_text(describe_own_code(profile_))).key("functions").array();
        describe({.name = "<merged>"}, false);
        number_of_.resize(profile_.functions.size());
        for (const FunctionId id : profile_.functions.ids()) {
            if (!is_listed[id.index])
                continue;
            listed_.push_back(id);
            number_of_[id] = listed_.size();
            describe(profile_.functions[id], origins[id] == Origin::own);
        }
        json_.end();
    }

    void describe(const Function &function, bool is_own) {
        const Module none;
        const Module &module = function.module ? profile_.modules[function.module] : none;
        json_.object().member("name", page_text(function.name));
        const auto add_other_name = [&](std::string_view key, const std::string &name) {
            if (!name.empty() && name != function.name)
                json_.member(key, page_text(name));
        };
        add_other_name("qualified_name", qualified_name(function.full_name));
        add_other_name("full_name", function.full_name);
        add_other_name("mangled_name", function.mangled_name);
        if (!function.aliases.empty()) {
            json_.key("aliases").array();
            for (const std::string &alias : function.aliases)
                json_.value(page_text(alias));
            json_.end();
        }
        json_.member("module", page_text(module.name)).member("in_program", module.is_main_program);
        json_.member("own", is_own).member("where", page_text(where_of(profile_, function)));
        json_.member("file", file_number(function.file)).member("line", function.line).end();
    }

    size_t function_number(FunctionId id) const { return id ? number_of_[id] : 0; }
    static int64_t file_number(FileId id) { return id ? int64_t{id.index} : -1; }

    void add_frames() {
        const auto add_column = [&](std::string_view key, const auto &value_of) {
            json_.key(key).array();
            for (const PageFrame &frame : condensed_.frames.all())
                json_.value(value_of(frame));
            json_.end();
        };
        json_.key("frames").object();
        add_column("functions", [&](auto &frame) { return function_number(frame.place.function); });
        add_column("files", [](auto &frame) { return file_number(frame.place.file); });
        add_column("lines", [](auto &frame) { return frame.place.line; });
        add_column("marks", [](auto &frame) { return int{frame.mark}; });
        json_.end();
    }

    /// One value for each function of the page.
    std::vector<int64_t> listed_values(const ValueGrid &grid, MetricId metric) const {
        std::vector<int64_t> values = {0};
        for (const FunctionId id : listed_)
            values.push_back(grid.at(id.index, metric));
        return values;
    }

    void add_trees() {
        json_.key("trees").array();
        for (size_t variant = 0; variant < variants_.size(); variant++) {
            const LineTree &tree = condensed_.trees[variant];
            // Distances take fewer digits than the parents' numbers would.
            json_.object().member("frames", tree.frames).key("parent_distances").array();
            for (size_t node = 0; node < tree.parents.size(); node++)
                json_.value(node - tree.parents[node]);
            json_.end().key("true_totals").array();
            if (tree.has_merged)
                for (const MetricId metric : summed_)
                    json_.value(listed_values(costs_[variant].total, metric));
            json_.end();
            add_extra_columns(costs_[variant]);
            json_.end();
        }
        json_.end();
    }

    /// Figures that do not add up are extra columns, beside the metrics of their table.
    void add_extra_columns(const FunctionCosts &costs) {
        const CallMetrics calls(profile_);
        json_.key("extra_columns").array();
        for (const MetricId id : profile_.metrics.ids()) {
            const Metric &metric = profile_.metrics[id];
            const auto table = std::ranges::find_if(profile_.tables, [&](const Table &each) {
                return metric_column(each, id) != nullptr;
            });
            if (metric.fold == Metric::Fold::sum || table == profile_.tables.end())
                continue;
            const auto add = [&](std::string_view name, const std::vector<int64_t> &values) {
                json_.object().member("name", page_text(name)).member("values", values);
                json_.member("unit", unit_name(metric.unit));
                json_.member("beside", metric_numbers(table->metrics)).end();
            };
            if (metric.fold == Metric::Fold::maximum && calls.count && calls.time) {
                std::vector<int64_t> means = {0};
                for (const FunctionId function : listed_)
                    means.push_back(calls.mean_ns(costs, function).value_or(0));
                add("mean", means);
            }
            add(metric.name, listed_values(costs.self, id));
        }
        json_.end();
    }

    void add_subjects() {
        json_.key("subjects").array();
        for (const Subject &subject : condensed_.subjects.all) {
            json_.object().member("name", page_text(subject.name));
            json_.member("wait", page_text(subject.wait)).member("call", page_text(subject.call));
            json_.member("callee", function_number(subject.callee)).end();
        }
        json_.end();
    }

    void add_cells() {
        const auto add_unless_zero = [&](std::string_view key, const std::vector<uint32_t> &all) {
            if (std::ranges::any_of(all, std::identity{}))
                json_.member(key, all);
        };
        const auto add_tables = [&](std::string_view key, bool are_details) {
            json_.key(key).array();
            for (const Cells &cells : condensed_.tables) {
                if ((cells.kind == Cells::Kind::detail) != are_details || cells.lanes.empty())
                    continue;
                json_.object().member("metrics", metric_numbers(cells.metrics));
                json_.member("is_timed", cells.kind == Cells::Kind::timed);
                add_unless_zero("lanes", cells.lanes);
                add_unless_zero("subjects", cells.subjects);
                add_unless_zero("buckets", cells.buckets);
                add_unless_zero("instances", cells.instances);
                json_.member("nodes", cells.nodes).member("values", cells.values).end();
            }
            json_.end();
        };
        add_tables("tables", false);
        add_tables("details", true);
    }

    void add_notes(const std::vector<std::string> &timeline_notes) {
        json_.key("notes").array();
        if (has_merged())
            json_.value("To keep this page small, the middle of the lightest stacks is shown as "
                        "<merged>. For all of a part, export it with --focus, --thread or --time.");
        if (const size_t others =
                condensed_.lanes.empty() ? 0 : condensed_.lanes.back().threads.size();
            others > 1)
            json_.value(fmt::format("The {} share one track.",
                                    format_counted(others, "thread", "least busy threads")));
        if (const size_t unnamed = condensed_.subjects.unnamed; unnamed > 0)
            json_.value(fmt::format("<the smallest> stands for {}.",
                                    format_counted(unnamed, "lock or file", "locks and files")));
        for (const std::string &note : timeline_notes)
            json_.value(page_text(note));
        json_.value(fmt::format("Time is kept in steps of {}. Written by prof " PROF_VERSION ".",
                                format_duration(condensed_.axis.bucket_ns())));
        json_.end();
    }

    std::span<const Profile *const> variants_;
    const Profile &profile_;
    const std::vector<MetricId> summed_;
    const std::vector<int64_t> totals_;
    const CondensedProfile condensed_;
    std::vector<FunctionCosts> costs_; ///< For each variant.
    std::vector<FunctionId> listed_;
    IdVector<Function, size_t> number_of_;
    JsonWriter json_;
};

} // namespace

void write_html(const Profile &profile, const ExportOptions &options, std::ostream &out) {
    const std::optional<Profile> own = options.is_mine ? std::nullopt : with_own_code_only(profile);
    std::vector<const Profile *> variants = {&profile};
    if (own)
        variants.push_back(&*own);
    std::ostringstream data;
    ReportData(variants, data).write(options);
    const std::string title = export_title(profile) + " - prof";
    write_html_page({title,
                     report_styles,
                     report_body,
                     data.view(),
                     {std::begin(report_scripts), std::end(report_scripts)}},
                    out);
}

} // namespace prof
