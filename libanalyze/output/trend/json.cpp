// man/schemas/trend.schema.json describes it. The page of a trend is drawn from it too.
#include "base/json_writer.hpp"
#include "output/comparison/wording.hpp"
#include "output/trend/formats.hpp"

#include <cmath>

namespace prof::compare {
namespace {

void add_ratio(JsonWriter &json, std::string_view key, double ratio) {
    json.key(key).literal(json_fraction(ratio));
}

void add_track(JsonWriter &json, const Trend &trend, const Track &track) {
    const std::vector<double> &costs = track.costs();
    json.key("values").array();
    for (const double cost : costs)
        json.value(std::llround(cost));
    add_ratio(json.end(), "change", costs.back() / costs.front() - 1);
    json.member("verdict", name_of(track.overall.verdict));
    json.member("regression", track.overall.is_regression()).key("changes").array();
    for (const TrendChange &change : track.changes) {
        json.object().member("from", change.from).member("to", change.to);
        json.member("step", trend.steps[change.to].label).member("gradual", change.is_gradual());
        json.member("crossed_at", change.crossed_at);
        json.member("base", std::llround(change.estimate.base));
        json.member("new", std::llround(change.estimate.next()));
        add_ratio(json, "change", change.estimate.change());
        json.member("cost", change.is_by_total ? "total" : "self");
        json.member("text", change_sentence(trend, change)).end();
    }
    json.end();
}

} // namespace

void write_trend_json(const Trend &trend, const report::Screen &, std::ostream &out) {
    const Comparison &overall = trend.overall;
    JsonWriter json(out);
    json.object({.between = ",\n "}).member("schema", "prof.trend/1");
    json.member("verdict", name_of(overall.outcome)).member("reason", reason(trend));
    json.member("metric", overall.metric.name).member("unit", unit_name(overall.metric.unit));
    json.member("exact", overall.metric.exact);
    if (overall.metric.is_estimate)
        json.member("estimated", true);
    add_ratio(json, "fail_above", overall.settings.fail_above);
    add_ratio(json, "min_effect", overall.settings.min_effect);
    json.key("warnings").array(item_lines);
    for (const Warning &warning : trend_warnings(trend))
        json.object().member("code", warning.code).member("message", warning.message).end();
    json.end().key("steps").array(item_lines);
    for (size_t index = 0; const TrendStep &step : trend.steps) {
        json.object().member("label", step.label).member("runs", step.runs);
        json.member("total", std::llround(trend.total.self[index++]));
        if (step.outcome)
            json.member("verdict", name_of(*step.outcome));
        json.end();
    }
    add_track(json.end().key("total").object(), trend, trend.total);
    json.end().key("functions").array(item_lines);
    for (const Track &track : trend.functions) {
        json.object().member("name", track.name).member("module", track.module);
        if (!track.file.empty())
            json.member("file", track.file).member("line", track.line);
        add_track(json.member("cost", track.is_by_total ? "total" : "self"), trend, track);
        json.end();
    }
    json.end().end();
    out << '\n';
}

} // namespace prof::compare
