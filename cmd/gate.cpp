#include "gate.hpp"

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/pattern.hpp"
#include "base/typed_values.hpp"
#include "load/load.hpp"
#include "output.hpp"
#include "query/figures.hpp"
#include "query/measure.hpp"

#include <algorithm>
#include <fmt/format.h>
#include <fstream>
#include <sstream>
#include <sys/stat.h>

namespace prof {
namespace {

/// One that could be a name, such as `operator[]`, can be judged only when the names are known.
const std::string &checked_pattern(const std::string &pattern) {
    if (pattern.find_first_of("]})…") == pattern.npos && pattern.find("operator") == pattern.npos)
        match_pattern(pattern, {});
    return pattern;
}

bool is_experiment_folder(const std::string &path) {
    struct stat status;
    return stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode);
}

/// Beside a saved report, an experiment must give no more than its own report would.
Measurement measure_path(const std::string &path, const std::string &metric,
                         const std::vector<std::string> &own_code, bool has_report) {
    if (is_experiment_folder(path)) {
        Profile profile = load_experiments({path}, {});
        profile.own_code = own_code;
        return has_report ? measure(profile, metric, path)
                          : measure_recording(std::move(profile), metric, path);
    }
    std::ifstream file(path == "-" ? "/dev/stdin" : path);
    if (!file)
        throw_file_error("read", path);
    return read_measurement(file, metric, path);
}

} // namespace

Arguments split_list(const std::string &text, char separator) {
    Arguments items;
    std::istringstream stream(text);
    for (std::string item; std::getline(stream, item, separator);)
        if (!item.empty())
            items.push_back(item);
    return items;
}

void add_gate_options(Options &options, std::string &metric, compare::Settings &settings) {
    options.group("The gate");
    options.value("--fail-above", "PERCENT", "Least growth of a cost that fails (default 5)",
                  [&](const std::string &text) { settings.fail_above = parse_percent(text); });
    options.value("--min-effect", "PERCENT", "Least share of the whole run that fails (default 1)",
                  [&](const std::string &text) { settings.min_effect = parse_percent(text); });
    options.value("--metric", "NAME", "What to compare (default: cpu, or what was counted instead)",
                  [&](const std::string &text) {
                      metric = normalized_word(text);
                      std::ranges::replace(metric, '-', '_');
                  });
    options.value("--only", "REGEX", "Judge only these functions",
                  [&](const std::string &text) { settings.only.push_back(checked_pattern(text)); });
    options.value(
        "--ignore", "REGEX", "Do not judge these functions",
        [&](const std::string &text) { settings.ignore.push_back(checked_pattern(text)); });
    options.choice("--blame", {"own", "any"}, "Judge own code with the libraries it calls, or all",
                   [&](size_t choice) { settings.blame = static_cast<compare::Blame>(choice); });
    options.value("--own-code", "REGEX", "Your source paths or modules (default: a guess)",
                  [&](const std::string &text) {
                      match_pattern(text, {});
                      settings.own_code.push_back(text);
                  });
    options.value("--accept", "CODE[,CODE]", "Give a verdict despite these warnings",
                  [&](const std::string &text) {
                      for (const std::string &code : split_list(text, ','))
                          settings.accepted_problems.push_back(normalized_word(code));
                  });
}

std::vector<Measurement> measure_paths(const Arguments &paths, std::string metric,
                                       std::vector<std::string> own_code) {
    std::vector<Measurement> sides;
    const bool has_report = !std::ranges::all_of(paths, is_experiment_folder);
    for (const std::string &path : paths) {
        sides.push_back(measure_path(path, metric, own_code, has_report));
        metric = sides.front().judged_metric().name;
        if (own_code.empty())
            own_code = sides.front().own_code;
    }
    return sides;
}

void check_output_path(const std::string &path, const Arguments &inputs) {
    if (!is_file_path(path))
        return;
    const std::optional<std::string> existing = real_path(path);
    for (const std::string &input : inputs)
        if (existing && existing == real_path(input))
            throw Error(fmt::format("{} is being compared; write to another file", path));
    check_writable(path);
}

int exit_status_for(compare::Outcome outcome) {
    constexpr int statuses[] = {0, 1, 3};
    return statuses[static_cast<int>(outcome)];
}

} // namespace prof
