#include "compare/trial.hpp"

#include "compare/recorder.hpp"
#include "compare/sequential.hpp"
#include "compare/wording.hpp"
#include "experiment/load.hpp"
#include "experiment/system.hpp"
#include "kinds.hpp"
#include "model/error.hpp"
#include "model/wording.hpp"
#include "output/report_formats.hpp"
#include "progress.hpp"
#include "query/values.hpp"
#include "views/build_report.hpp"

#include <algorithm>
#include <array>
#include <fmt/core.h>
#include <wordexp.h>

namespace prof::compare {
namespace {

/// Bounds the disk space and the time of a look, for commands that take next to no time.
constexpr size_t most_pairs = 1000;
/// Limits on what runs at once, unless the user asks for it.
constexpr int64_t most_pairs_at_once = 4, most_bytes_at_once = int64_t{1} << 30;

/// The option of `prof collect` that records a metric. A name that is not here is a counter's.
Arguments options_for_metric(const std::string &metric) {
    const auto is_among = [&](std::string_view names) {
        return fmt::format(" {} ", names).find(' ' + metric + ' ') != std::string::npos;
    };
    if (is_among("cpu cpu_system samples"))
        return {};
    for (const DataKind &kind : data_kinds)
        if (is_among(kind.metrics))
            return {fmt::format("--{}", kind.name)};
    std::string counter = metric;
    std::ranges::replace(counter, '_', '-');
    return {"--counter", counter};
}

/// None if the command needs a shell for more than its quotes.
std::optional<Arguments> plain_words(const std::string &command) {
    wordexp_t expanded;
    if (command.find_first_of("$`*?[#~!") != std::string::npos ||
        wordexp(command.c_str(), &expanded, WRDE_NOCMD) != 0)
        return {};
    const Arguments words(expanded.we_wordv, expanded.we_wordv + expanded.we_wordc);
    wordfree(&expanded);
    if (words.empty() || words[0] == "exec" || words[0].find('=') != std::string::npos)
        return {};
    return words;
}

/// A shell has costs of its own, so either both sides pay them or neither does.
Arguments program_words(const Trial &trial, const std::string &command) {
    if (plain_words(trial.base) && plain_words(trial.next))
        return *plain_words(command);
    for (const std::string &option : trial.collect_options)
        if (option.starts_with("-F") || option.starts_with("--follow"))
            throw Error("these commands need a shell, and --follow could leave only that recorded; "
                        "drop the option or the shell syntax");
    return {"/bin/sh", "-c", command};
}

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
bool can_share_cpu(const Profile &profile) {

    IdVector<Thread, int64_t> cpu(profile.threads.size());
    for (const Table &table : profile.tables)
        for (size_t row = 0; row < table.size(); row++) {
            if (touches_shared_file(profile, table, row, "/prof-compare-"))
                return false;
            if (table.metrics.front() == cpu_metric)
                cpu[profile.contexts[table.contexts[row]].thread] += table.values.front()[row];
        }
    return profile.find_metric("write_bytes") && !cpu.empty() &&
           std::ranges::max(cpu) >= totals_of(profile)[cpu_metric.index] / 10 * 9;
}

/// How many pairs may run at once, each on a CPU of its own; 0 if not even the two sides may.
int64_t pairs_at_once(const Profile &profile) {
    int64_t rss_bytes = 1;
    for (const Process &process : profile.processes)
        rss_bytes = std::max(rss_bytes, process.max_rss_bytes);
    return can_share_cpu(profile) ? most_bytes_at_once / 2 / rss_bytes : 0;
}

class TrialRun {
public:
    TrialRun(const Trial &trial, const std::string &metric, Settings settings)
        : trial_(trial), metric_(metric), settings_(std::move(settings)), recorder_([this] {
              progress_.show(task_, std::min(1.0, static_cast<double>(spent_ns()) /
                                                      static_cast<double>(trial_.budget_ns)));
          }) {}

    Comparison run() {
        warm_up();
        SequentialRule rule;
        const int64_t warm_up_ns = spent_ns();
        for (int64_t rounds = 1;; rounds++) {
            task_ = fmt::format("Running pair {}", experiments_[0].size() + 1);
            run_round();
            const size_t pairs = experiments_[0].size();
            const int64_t round_ns = (spent_ns() - warm_up_ns) / rounds;
            if ((pairs == 1 && do_counts_repeat()) || pairs >= most_pairs ||
                spent_ns() + round_ns > trial_.budget_ns)
                return look(rule.remaining());
            if (rule.is_look_due(pairs))
                if (Comparison comparison = look(rule.spend_on_early_look(pairs));
                    SequentialRule::is_settled(comparison))
                    return comparison;
        }
    }

private:
    int64_t spent_ns() const { return experiment::clock_ns() - started_ns_; }

    Recording plan(size_t side, const Arguments &extra_options) {
        const std::string &command = side == 0 ? trial_.base : trial_.next;
        Arguments words = options_for_metric(metric_);
        const auto append = [&](const Arguments &more) {
            words.insert(words.end(), more.begin(), more.end());
        };
        if (!trial_.clock.empty())
            append({"--clock", trial_.clock});
        append(extra_options);
        append(trial_.collect_options);
        words.emplace_back("--");
        append(program_words(trial_, command));
        return {side == 0 ? "base" : "new", command, words, recorder_.new_experiment_path()};
    }

    /// Fills the caches, and chooses the schedule and the rate.
    void warm_up() {
        task_ = "Warming up";
        const bool is_cpu_time = options_for_metric(metric_).empty() && settings_.regions.empty();
        int64_t at_once = is_cpu_time && !trial_.schedule ? most_pairs_at_once : 0;

        int64_t cpu_ns = 0;
        for (const size_t side : {0U, 1U}) {
            const Recording recording = plan(side, at_once > 0 ? Arguments{"--io"} : Arguments());
            recorder_.record({recording});
            const Profile profile = load_experiments({recording.experiment}, {});
            at_once = std::min(at_once, pairs_at_once(profile));
            cpu_ns = std::max(cpu_ns, totals_of(profile)[cpu_metric.index]);
            const Measurement measured = read_measurement(
                as_json(report::functions_report(profile)), metric_, recording.command);
            if (measured.metric.exact && settings_.regions.empty())
                warm_up_counts_[side] = measured.whole.mean();
        }
        settings_.schedule =
            trial_.schedule.value_or(at_once > 0 ? Schedule::together : Schedule::turns);
        pairs_a_round_ = static_cast<size_t>(std::max<int64_t>(at_once, 1));
        // Samples are the limit on CPU time's precision, and only a burden on any other metric.
        constexpr int64_t samples_a_run = 100'000;
        const bool is_sampled = is_cpu_time || metric_ == "wall";
        const int64_t interval_ns =
            is_sampled ? std::clamp(cpu_ns / samples_a_run, 100 * microsecond, millisecond)
                       : millisecond;
        interval_ = trial_.interval.empty() ? fmt::format("{}us", interval_ns / microsecond)
                                            : trial_.interval;
    }

    /// Even an exact count may depend on timing, and then one run is not enough.
    bool do_counts_repeat() const {
        return std::ranges::all_of(std::array{0U, 1U}, [&](size_t side) {
            return warm_up_counts_[side] &&
                   warm_up_counts_[side] ==
                       measure_experiments(experiments_[side], metric_, "").whole.mean();
        });
    }

    /// The order alternates, so that a steady trend and the luck of going first cancel.
    void plan_pair(std::optional<size_t> cpu, std::vector<Recording> &recordings) {
        const size_t first = experiments_[0].size() % 2;
        for (const size_t side : {first, 1 - first}) {
            recordings.push_back(plan(side, {"--interval", interval_}));
            recordings.back().cpu = cpu;
            experiments_[side].push_back(recordings.back().experiment);
        }
    }

    void run_round() {
        std::vector<Recording> recordings;
        if (settings_.schedule == Schedule::together) {
            for (const size_t cpu : usable_cpus())
                if (recordings.size() < 2 * pairs_a_round_)
                    plan_pair(cpu, recordings);
            recorder_.record(recordings);
            return;
        }
        plan_pair({}, recordings);
        for (const Recording &recording : recordings)
            recorder_.record({recording});
    }

    Comparison look(Risk risk) {
        settings_.risk = risk;
        std::array<std::vector<std::string>, 2> kept = experiments_;
        const auto measure = [&](size_t side) {
            return measure_experiments(kept[side], metric_, side == 0 ? trial_.base : trial_.next);
        };
        Measurement base = measure(0), next = measure(1);
        const std::vector<size_t> strays = settings_.schedule == Schedule::together
                                               ? stray_pairs({base.whole, next.whole})
                                               : std::vector<size_t>();
        std::vector<std::string> changes;
        for (size_t index = strays.size(); index-- > 0;) {
            const size_t pair = strays[index];
            changes.push_back(format_change(next.whole.runs[pair] / base.whole.runs[pair] - 1));
            for (std::vector<std::string> &paths : kept)
                paths.erase(paths.begin() + static_cast<ptrdiff_t>(pair));
        }
        if (!strays.empty()) {
            base = measure(0);
            next = measure(1);
        }
        Comparison comparison = compare(base, next, settings_);
        if (!strays.empty())
            comparison.problems.push_back(
                {"stray-runs",
                 fmt::format("left out {} of {} pairs, which differed far more than the rest ({})",
                             strays.size(), experiments_[0].size(), list_of(changes))});
        comparison.seconds_spent = static_cast<double>(spent_ns()) / second;
        return comparison;
    }

    const Trial &trial_;
    const std::string &metric_;
    Settings settings_;
    const int64_t started_ns_ = experiment::clock_ns();
    std::string task_, interval_;
    size_t pairs_a_round_ = 1;
    std::array<std::vector<std::string>, 2> experiments_;
    std::array<std::optional<double>, 2> warm_up_counts_;
    ProgressBar progress_;
    Recorder recorder_;
};

} // namespace

Measurement measure_experiments(const std::vector<std::string> &paths, const std::string &metric,
                                const std::string &label) {
    return read_measurement(as_json(report::functions_report(load_experiments(paths, {}))), metric,
                            label);
}

Comparison run_trial(const Trial &trial, const std::string &metric, Settings settings) {
    return TrialRun(trial, metric, std::move(settings)).run();
}

} // namespace prof::compare
