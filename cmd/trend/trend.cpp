#include "compare/trend.hpp"

#include "base/error.hpp"
#include "base/typed_values.hpp"
#include "gate.hpp"
#include "output/trend/formats.hpp"
#include "verdict_outputs.hpp"

#include <algorithm>
#include <fmt/format.h>

namespace prof {
namespace {

constexpr size_t most_trend_steps = 1000;

constexpr char trend_examples[] =
    R"(  prof trend v1.json v2.json v3.json            what changed, and at which step
  prof trend v1.json v2.json -o trend.html      a chart for the browser

Exit status, for the last step against the first: 0 pass, 1 regression, 2 error,
3 inconclusive.
)";

/// Without the folders that all of them have in front.
Arguments step_labels(Arguments paths) {
    for (std::string &path : paths)
        path.erase(std::max<size_t>(path.find_last_not_of('/') + 1, 1));
    std::string folder = paths.front();
    do
        folder.erase(folder.size() < 2 ? 0 : folder.rfind('/', folder.size() - 2) + 1);
    while (!std::ranges::all_of(paths, [&](const auto &path) { return path.starts_with(folder); }));
    for (std::string &path : paths)
        path.erase(0, folder.size());
    return paths;
}

} // namespace

int run_trend(const Arguments &arguments) {
    std::string metric;
    compare::Settings settings;
    VerdictOutputs<compare::TrendFormat> outputs(compare::trend_formats);
    Options options(
        "trend", "FILE... [OPTIONS]",
        "Shows how costs changed over a series, oldest first. Each FILE is a baseline,\n"
        "JSON from `prof display --functions --json`, or an experiment.",
        trend_examples);
    add_gate_options(options, metric, settings);
    outputs.add_options(options, "Write this too: .txt, .json or .html");
    if (!options.parse(arguments))
        return 0;
    const Arguments &paths = options.positionals();
    if (paths.size() < 2 || std::ranges::count(paths, "") > 0)
        throw Error("it needs two or more baselines, saved reports or experiments, oldest first");
    if (paths.size() > most_trend_steps)
        throw Error(fmt::format("{} steps are over the limit of {}; give every tenth, say",
                                paths.size(), most_trend_steps));
    outputs.check(paths);

    const compare::Trend trend = compare::find_trend(
        measure_paths(paths, metric, settings.own_code), step_labels(paths), settings);
    return outputs.write(trend, trend.overall.outcome);
}

} // namespace prof
