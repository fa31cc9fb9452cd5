#include "views/parts/run_details.hpp"

#include "base/json_writer.hpp"
#include "query/figures.hpp"
#include "query/measure.hpp"

#include <sstream>

namespace prof::report {
namespace {

/// An array for each metric that is not zero throughout.
void write_columns(JsonWriter &json, const Profile &profile, const ValueGrid &grid) {
    json.object();
    std::vector<int64_t> column(grid.size());
    for (const MetricId metric : profile.metrics.ids()) {
        for (size_t row = 0; row < grid.size(); row++)
            column[row] = grid.at(row, metric);
        if (!is_zero(column))
            json.member(profile.metrics[metric].name, column);
    }
    json.end();
}

void write_traits(JsonWriter &json, const Metric &metric) {
    constexpr const char *folds[] = {"sum", "minimum", "maximum"};
    json.object()
        .member("exact", metric.exact)
        .member("fold", folds[static_cast<int>(metric.fold)]);
    json.member("measured", metric.is_measured).member("wait", metric.is_wait);
    json.member("follows_cpu_speed", metric.follows_cpu_speed).member("clocked", metric.is_clocked);
    if (metric.is_estimate)
        json.member("estimated", true);
    json.member("on_cpu_clock", metric.is_on_cpu_clock).member("period", metric.period).end();
}

using FunctionPlaces = IdVector<Function, int64_t>;

void write_tree(JsonWriter &json, const Profile &profile, const BoundedTree &tree,
                const FunctionPlaces &places) {
    std::vector<int64_t> parents, functions, kinds;
    for (const BoundedTree::Node &node : tree.nodes) {
        parents.push_back(node.parent == UINT32_MAX ? -1 : int64_t{node.parent});
        functions.push_back(node.function ? places[node.function] : -1);
        kinds.push_back(static_cast<int64_t>(node.kind));
    }
    json.object().member("parent", parents).member("function", functions);
    write_columns(json.member("kind", kinds).key("self"), profile, tree.self);
    json.end();
}

void write_charged(JsonWriter &json, const Profile &profile, const RunDetails::Charged &charged,
                   const FunctionPlaces &places) {
    write_tree(json.object().key("tree"), profile, charged.tree, places);
    std::vector<int64_t> owners, entries, leaves;
    for (const LibraryCall &call : charged.library_calls) {
        owners.push_back(places[call.owner]);
        entries.push_back(places[call.entry]);
        leaves.push_back(places[call.leaf]);
    }
    json.key("library").object().member("owner", owners).member("entry", entries);
    write_columns(json.member("leaf", leaves).key("self"), profile, charged.library_costs);
    json.end().end();
}

/// Only a library function's total changes when it is charged to own code.
void write_ownership(JsonWriter &json, const Profile &profile, const RunDetails &details,
                     FunctionId id) {
    if (details.origins[id] != Origin::stand_in)
        json.member("own", details.origins[id] == Origin::own);
    if (!details.charged || !details.charged->functions.contains(id))
        return;
    const RunDetails::Costs &by_run = details.charged->functions.at(id);
    write_columns(json.key("charged_self"), profile, by_run.self);
    if (details.origins[id] == Origin::library)
        write_columns(json.key("charged_total"), profile, by_run.total);
}

} // namespace

std::string run_details_json(const ViewInput &input, const StackValues &sums,
                             const FunctionCosts &costs) {
    const Profile &profile = input.profile;
    const RunDetails details = run_details(profile, sums, costs, input.totals);
    std::ostringstream text;
    JsonWriter json(text);
    json.object({.between = ",\n  "}).member("runs", details.runs).key("metrics").object();
    for (const Metric &metric : profile.metrics)
        write_traits(json.key(metric.name), metric);

    json.end().key("functions").array(item_lines);
    FunctionPlaces places(profile.functions.size(), -1);
    for (int64_t place = 0; const auto &[id, by_run] : details.functions) {
        places[id] = place++;
        json.object().member("name", profile.functions[id].name);
        write_columns(json.key("self"), profile, by_run.self);
        write_columns(json.key("total"), profile, by_run.total);
        write_ownership(json, profile, details, id);
        json.end();
    }

    write_tree(json.end().key("tree"), profile, details.tree, places);
    json.member("own_code", profile.own_code);
    if (details.charged)
        write_charged(json.key("charged"), profile, *details.charged, places);

    json.key("figures").object();
    for (const RunFigure &figure : run_figures)
        json.member(figure.name, figure_by_run(profile, figure));
    json.end().key("regions").array(item_lines);
    for (const auto &[name, quantiles] : details.regions) {
        json.object().member("name", name).member("count", details.region_counts.at(name));
        for (const auto &[statistic, by_run] : quantiles)
            json.key(statistic)
                .object()
                .member("ns", by_run.ns)
                .member("error_ns", by_run.error_ns)
                .end();
        json.end();
    }
    json.end().end();
    return std::move(text).str();
}

} // namespace prof::report
