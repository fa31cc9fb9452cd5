#include "base/error.hpp"
#include "compare/recorder.hpp"
#include "compare/trial.hpp"
#include "compare/work.hpp"
#include "gate.hpp"
#include "output/comparison/formats.hpp"
#include "verdict_outputs.hpp"

#include <csignal>
#include <fmt/format.h>

namespace prof {
namespace {

struct CompareRequest {
    std::string metric; ///< Empty unless it is given.
    compare::Settings settings;
    bool runs_commands = false;
    compare::Trial trial;
    std::string option_of_run; ///< One that was given and that needs `--run`.
    VerdictOutputs<compare::Format> outputs{compare::formats};
};

constexpr char compare_examples[] =
    R"(  prof compare --run './old/app' './new/app'    run both until it can tell
  prof compare base.json new.exp                against a saved baseline
  prof compare --run --metric allocations A B   an exact count, from one run

Exit status: 0 pass, 1 regression, 2 error, 3 inconclusive.
)";

void add_work_options(Options &options, CompareRequest &request) {
    options.value("--per", "REGEX", "Divide by this number in what a command prints",
                  [&](const std::string &text) {
                      request.option_of_run = "--per";
                      request.trial.per = compare::work_pattern(text);
                      request.settings.per = "unit of work";
                  });
    options.value("--per-region", "NAME", "Divide by the number of times this region ran",
                  [&](const std::string &text) {
                      if (text.empty())
                          throw Error("the name is empty");
                      request.settings.per = request.settings.per_region = text;
                  });
}

void add_run_options(Options &options, CompareRequest &request) {
    compare::Trial &trial = request.trial;
    const auto value = [&](const char *name, const char *placeholder, const char *help,
                           const Options::OnValue &use) {
        options.value(name, placeholder, help, [&request, name, use](const std::string &text) {
            request.option_of_run = name;
            use(text);
        });
    };
    options.group("Running");
    options.flag("--run", "BASE and NEW are commands: run both until it can tell",
                 request.runs_commands);
    value("--budget", "DURATION", "Time to spend at most (default 60s)",
          [&](const std::string &text) {
              if ((trial.budget_ns = parse_duration(text)) <= 0)
                  throw Error("it must be more than zero");
          });
    options.choice("--schedule", {"auto", "turns", "together"},
                   "One after the other, or sharing one CPU", [&](size_t choice) {
                       request.option_of_run = "--schedule";
                       trial.schedule = choice == 0
                                            ? std::nullopt
                                            : std::optional(static_cast<compare::Schedule>(choice));
                   });
    value("--clock", "auto|perf|fine|timer", "As for prof collect",
          [&](const std::string &text) { trial.clock = text; });
    value("-p,--interval", "T", "As for prof collect (default: chosen)",
          [&](const std::string &text) { trial.interval = text; });
    value("--heap-interval", "SIZE", "As for prof collect", [&](const std::string &text) {
        trial.collect_options.push_back("--heap-interval=" + text);
    });
    value("--collect", "'OPTIONS'", "More options for prof collect", [&](const std::string &text) {
        for (const std::string &word : split_list(text, ' '))
            trial.collect_options.push_back(word);
    });
}

const char *usual_metric_of(const compare::Trial &trial) {
    for (const std::string &option : trial.collect_options) {
        if (option == "--simulate")
            return "executed";
        if (option.starts_with("--heap-interval"))
            return "allocated";
    }
    return "cpu";
}

} // namespace

int run_compare(const Arguments &arguments) {
    CompareRequest request;
    Options options("compare", "[--run] BASE NEW [OPTIONS]",
                    "Finds the function that got slower. BASE and NEW are experiments, JSON from\n"
                    "`prof display --functions --json`, or with --run, commands.",
                    compare_examples);
    add_gate_options(options, request.metric, request.settings);
    options.value("--region", "NAME[:median|:p95]", "Judge this region's durations instead",
                  [&](const std::string &text) { request.settings.regions.push_back(text); });
    add_work_options(options, request);
    add_run_options(options, request);
    request.outputs.add_options(options, "Write this too: .txt, .json, .md, .xml (JUnit) or .html");
    if (!options.parse(arguments))
        return 0;
    const Arguments &sides = options.positionals();
    if (sides.size() != 2 || normalized_word(sides[0]).empty() || normalized_word(sides[1]).empty())
        throw Error(request.runs_commands
                        ? "--run needs two commands, each in quotes: --run './old/app input' "
                          "'./new/app input'"
                        : "it needs two experiments or saved reports: prof compare BASE NEW");
    if (!request.runs_commands && !request.option_of_run.empty())
        throw Error(fmt::format("{} applies only with --run", request.option_of_run));
    if (!request.trial.per.empty() && !request.settings.per_region.empty())
        throw Error("give only one of --per and --per-region");
    request.outputs.check(sides);

    compare::Comparison comparison;
    if (request.runs_commands) {
        request.trial.base = sides[0];
        request.trial.next = sides[1];
        if (request.metric.empty())
            request.metric = usual_metric_of(request.trial);
        try {
            comparison = run_trial(request.trial, request.metric, request.settings);
        } catch (const compare::Interrupted &interrupted) {
            std::raise(interrupted.signal);
            return 128 + interrupted.signal;
        }
    } else {
        std::vector<Measurement> measured =
            measure_paths(sides, request.metric, request.settings.own_code);
        compare::divide_by_region(measured[0], request.settings, "base");
        compare::divide_by_region(measured[1], request.settings, "new");
        comparison = compare::compare(measured[0], measured[1], request.settings);
    }
    comparison.arguments = arguments;
    comparison.base.label = sides[0];
    comparison.next.label = sides[1];

    return request.outputs.write(comparison, comparison.outcome);
}

} // namespace prof
