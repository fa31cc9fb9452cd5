// man/schemas/compare.schema.json describes it.
#include "base/json_writer.hpp"
#include "base/wording.hpp"
#include "output/comparison/formats.hpp"
#include "output/comparison/wording.hpp"

#include <cmath>
#include <fmt/format.h>

namespace prof::compare {
namespace {

struct ComparisonJson : JsonWriter {
    using JsonWriter::JsonWriter;

    bool has_fractions = false; ///< As the cost of one iteration may.

    JsonWriter &add_costs(double base, double next) {
        for (const auto &[name, cost] : {std::pair("base", base), {"new", next}})
            key(name).literal(has_fractions && cost < 1e6
                                  ? fmt::format("{:.7g}", std::max(cost, 0.0))
                                  : std::to_string(std::llround(cost)));
        return *this;
    }
};

void add_estimate(ComparisonJson &json, const Estimate &estimate) {
    json.add_costs(estimate.base, estimate.next());
    json.key("change").literal(json_fraction(estimate.change())).key("interval");
    if (std::isfinite(estimate.change())) {
        json.array({.between = ", "}).literal(json_fraction(estimate.low));
        json.literal(json_fraction(estimate.high)).end();
    } else {
        json.literal("null");
    }
    const double at_most = estimate.bound == 0 ? estimate.change()
                                               : (estimate.growth + estimate.bound) / estimate.base;
    json.key("at_most").literal(json_fraction(at_most));
    json.key("drift").literal(json_fraction(estimate.speed - 1));
}

void add_finding(ComparisonJson &json, const Finding &finding) {
    add_estimate(json, finding.estimate);
    json.member("verdict", name_of(finding.verdict)).member("regression", finding.is_regression());
    json.member("settled", finding.gate != Gate::open);
}

void write_function(ComparisonJson &json, const FunctionFinding &function) {
    json.object().member("name", function.name).member("module", function.module);
    add_finding(json, function);
    json.member("cost", function.is_by_total ? "total" : "self");
    json.member("full_name", function.longest_name());
    if (!function.file.empty())
        json.member("file", function.file).member("line", function.line);
    if (!function.path.empty())
        json.member("path", function.path);
    if (!function.traded_with.empty())
        json.member("traded_with", function.traded_with);
    if (!function.within.empty())
        json.member("moved_within", function.within);
    if (!function.now_calls.empty())
        json.member("now_calls", function.now_calls);
    if (!function.library.empty()) {
        json.key("library").array();
        for (const LibraryChange &call : function.library) {
            json.object().member("name", call.name).member("leaf", call.leaf);
            json.add_costs(call.base, call.next).end();
        }
        json.end();
    }
    json.key("self").object();
    add_estimate(json, function.self);
    json.end().key("total").object();
    add_estimate(json, function.total);
    json.end().end();
}

void add_functions(ComparisonJson &json, const Comparison &comparison) {
    json.key("functions").array(item_lines);
    for (const FunctionFinding &function : comparison.functions)
        write_function(json, function);
    json.end();
}

void add_parts(ComparisonJson &json, const Comparison &comparison) {
    if (comparison.parts.empty())
        return;
    json.key("parts").array();
    for (const auto &[kind, time] : changed_parts(comparison)) {
        json.object().member("name", kind);
        json.add_costs(time.base, time.next).end();
    }
    json.end().key("busy_threads").object();
    json.key("base").literal(json_fraction(comparison.busy_threads.base));
    json.key("new").literal(json_fraction(comparison.busy_threads.next)).end();
}

void write_benchmark(ComparisonJson &json, const BenchmarkResult &result) {
    json.object().member("name", result.name).member("verdict", name_of(result.verdict));
    json.member("regression", result.verdict == Verdict::slower);
    json.member("settled", result.verdict != Verdict::unsure);
    if (const Comparison *comparison = result.comparison.get()) {
        add_estimate(json, comparison->total.estimate);
        json.member("metric", comparison->metric.name).member("runs", comparison->base.runs);
        json.member("schedule", name_of(comparison->settings.schedule));
        add_parts(json, *comparison);
        add_functions(json, *comparison);
    } else {
        for (const char *key : {"base", "new", "change", "interval"})
            json.key(key).literal("null");
        json.key("functions").array().end();
    }
    json.end();
}

} // namespace

void write_json(const Comparison &comparison, const report::Screen &, std::ostream &out) {
    const Settings &settings = comparison.settings;
    ComparisonJson json(out);
    // A suite's `total` and `functions` are whole numbers, as their readers expect.
    json.has_fractions = !settings.per.empty() && comparison.benchmarks.empty();
    json.object({.between = ",\n "}).member("schema", "prof.compare/1");
    json.member("verdict", name_of(comparison.outcome)).member("reason", reason(comparison));
    json.member("metric", comparison.metric.name).member("unit", unit_name(comparison.metric.unit));
    json.member("exact", comparison.metric.exact);
    if (comparison.metric.is_estimate)
        json.member("estimated", true);
    for (const auto &[key, side] : {std::pair("base", comparison.base), {"new", comparison.next}})
        json.key(key).object().member("label", side.label).member("runs", side.runs).end();
    json.member("schedule", name_of(settings.schedule));
    if (!settings.per.empty())
        json.member("per", settings.per);
    json.member("blame", comparison.own_code.empty() ? "any" : "own");
    if (!comparison.own_code.empty())
        json.member("own_code", comparison.own_code);
    json.key("fail_above").literal(json_fraction(settings.fail_above));
    json.key("min_effect").literal(json_fraction(settings.min_effect));
    json.key("confidence").literal(json_fraction(1 - Risk().interval));
    if (comparison.outcome == Outcome::inconclusive) {
        json.member("advice", advice(comparison)).key("commands").array();
        for (const Remedy &remedy : remedies(comparison))
            if (!remedy.command.empty())
                json.value(remedy.command);
        json.end();
    }
    if (const double effect = min_effect_needed(comparison); effect > 0)
        json.key("min_effect_needed").literal(json_fraction(effect));
    if (const size_t runs = runs_needed(comparison); runs > 0)
        json.member("runs_needed", runs);
    json.key("warnings").array(item_lines);
    for (const Problem &problem : comparison.problems) {
        json.object().member("code", problem.code).member("message", problem.message);
        json.member("blocking", problem.weight != Problem::Weight::remark).end();
    }
    json.end().key("total").object();
    add_finding(json, comparison.total);
    json.end();
    add_parts(json, comparison);
    json.key("regions").array(item_lines);
    for (const RegionFinding &region : comparison.regions) {
        json.object().member("name", region.name).member("statistic", region.statistic);
        add_finding(json, region);
        json.end();
    }
    json.end();
    add_functions(json, comparison);
    if (!comparison.benchmarks.empty()) {
        json.has_fractions = true;
        json.member("harness", comparison.harness).key("benchmarks").array({"\n  ", ",\n  "});
        for (const BenchmarkResult &result : comparison.benchmarks)
            write_benchmark(json, result);
        json.end();
    }
    json.end();
    out << '\n';
}

} // namespace prof::compare
