// One side of a comparison: one metric, run by run. It is made from a profile or a saved report.
#pragma once

#include "model/profile.hpp"

#include <map>
#include <numeric>
#include <set>

namespace prof {

/// The part of `cpu` that the fine clock left to the tick. A profile with none lacks this metric.
inline constexpr char cpu_on_tick_name[] = "cpu_on_tick";

struct Quality {
    std::string clock;          ///< As in `Launch`; `mixed` if the launches differ.
    double cpu_sampled = 1;     ///< The share of CPU time that is not `<unsampled>` or `<lost>`.
    double complete_stacks = 1; ///< The share of samples whose walk reached the thread's root.
    uint64_t lost_events = 0;
    std::vector<Warning> warnings;
    double cpu_on_tick = 0; ///< The share of CPU time that the fine clock left to the tick.
};

/// How a node hangs from its parent. Saved reports hold these numbers.
enum class CallKind { direct, inlined, indirect };

inline constexpr uint32_t nobody = UINT32_MAX;

/// A cost, run by run.
struct Series {
    std::vector<double> runs;
    double sampling_variance = 0; ///< Of the mean.
    double sample_weight = 0;     ///< What one more sample would add to the mean.

    double mean() const {
        const size_t count = runs.size();
        return count ? std::accumulate(runs.data(), runs.data() + count, 0.0) /
                           static_cast<double>(count)
                     : 0;
    }

    /// Adds a share of a cost or, with a negative one, takes away a share that it holds.
    void add(const Series &other, double share = 1) {
        runs.resize(other.runs.size());
        for (size_t run = 0; run < runs.size(); run++)
            runs[run] += share * other.runs[run];
        sampling_variance += share * other.sampling_variance;
        sample_weight = other.sample_weight;
    }
};

struct FunctionName {
    std::string name, full_name, module, file;
    uint32_t line = 0;

    const std::string &longest_name() const { return full_name.empty() ? name : full_name; }
    /// A function such as `<unsampled>`, which is no code of the program's.
    bool is_stand_in() const {
        return module.empty() && name.starts_with('<') && name.ends_with('>');
    }
};

/// Whose code a function is. `unknown` is for a saved report that does not say.
enum class Origin : uint8_t { unknown, own, library, stand_in };

/// A part of an own function's self cost that was spent in a library.
struct LibraryShare {
    std::string entry, leaf; ///< The function that it called, and the one that did the work.
    double share = 0;
};

struct MeasuredFunction : FunctionName {
    Series self, total;
    bool is_inlined = false;
    Origin origin = Origin::unknown;
    std::vector<LibraryShare> library; ///< Only where library code was charged to it.

    /// `cost` is that of all runs together.
    void add_library(std::string entry, std::string leaf, double cost) {
        const double all = self.mean() * static_cast<double>(self.runs.size());
        library.push_back({std::move(entry), std::move(leaf), all > 0 ? cost / all : 0});
    }
};

struct MeasuredCall {
    uint32_t parent = nobody; ///< An earlier call.
    uint32_t function = nobody;
    CallKind kind = CallKind::direct;
    double self = 0; ///< In the mean run.
};

struct MeasuredCode {
    std::vector<MeasuredFunction> functions;
    std::vector<MeasuredCall> calls;
};

/// One value for each run, such as its elapsed time, that is judged in place of a sum of stacks.
struct Figure {
    Metric metric;
    Series series;
    std::map<std::string, double> parts; ///< Of the mean: `running`, and each kind of wait.
    double busy_threads = 0;             ///< On average, not waiting for each other; 0 if unknown.
};

struct Measurement {
    Metric metric;
    size_t runs = 1; ///< A series has one value, their mean, if they were not kept apart.
    Series whole;
    std::vector<MeasuredFunction> functions;
    std::vector<MeasuredCall> calls; ///< Empty if a saved report has no tree.
    /// By region, then by `median` or `p95`.
    std::map<std::string, std::map<std::string, Series>> regions;

    std::vector<std::string> command;
    std::string directory, engine, host, cpu_model;
    int64_t cpu_count = 0, interval_ns = 0;
    std::optional<int> exit_status = 0; ///< Of the first run that did not end well.
    size_t ranks = 0;
    double run_wall_ns = 0;      ///< The length of the mean run, before any filter.
    std::set<std::string> kinds; ///< The options of `prof collect` that chose its metrics.
    Quality quality;

    std::set<std::string> filters; ///< That a report was saved with, such as `--focus parse`.
    bool may_lack_inlines = false; ///< Nothing in it tells whether `--no-inlines` is among them.
    bool is_cut = false;           ///< Some of its functions were left out.
    bool is_edited = false; ///< Its functions disagree with its run details, which were set aside.

    /// The same costs, with those of library code given to its nearest caller in own code. None
    /// without own code, in a report that lacks them, and if `is_charged`.
    std::optional<MeasuredCode> charged;
    bool is_charged = false;           ///< `functions` and `calls` are already so.
    bool is_about_leaves = false;      ///< As a count of calls is, which no caller can be charged.
    std::vector<std::string> own_code; ///< The patterns that chose it; none if it was guessed.

    std::optional<Figure> figure; ///< If there is one, the functions only explain it.
    std::map<std::string, std::vector<double>> region_counts; ///< By region, then by run.
    double work = 1;     ///< What the costs of the mean run were divided by.
    std::string harness; ///< One that it is known to have run, though no function may show it.

    const Metric &judged_metric() const { return figure ? figure->metric : metric; }
    const Series &judged_series() const { return figure ? figure->series : whole; }

    /// In a committed baseline, the least share of a function that is listed; otherwise 0.
    double baseline_share = 0;

    /// Adds its self cost to `whole` too.
    void add(MeasuredFunction function);
    /// Multiplies every cost, by one factor for each value of a series. Regions stay as they are.
    void scale(const std::vector<double> &by_run);
};

/// A cost, summed over all runs, and the CPU time on the same stacks.
struct CostSums {
    double value = 0, cpu = 0, cpu_system = 0, cpu_on_tick = 0;
    double variance = 0; ///< For an estimate: the value of the metric that `variance_name` names.
};

/// Gives costs their sampling error.
struct SamplingModel {
    const Measurement &side; ///< For its metric, runs, clock and interval.
    CostSums totals;
    double samples, tick_ns;

    /// Without `by_run`, it has the mean run alone.
    Series series(const CostSums &sums, std::vector<double> by_run = {}) const;
};

/// The variance of a cost in a metric that `is_estimate`.
double variance_of_estimate(const Metric &metric, const CostSums &sums);

/// The options of `prof collect` that chose these metrics.
std::set<std::string> recording_kinds(const IdVector<Metric> &metrics);

/// From each run's value and its standard error.
Series series_with_errors(std::vector<double> values, const std::vector<double> &errors);

/// Whether the metric is about the very function that a row ends in, as the count of its calls is.
bool describes_leaf(const IdVector<Metric> &metrics, const Metric &metric);

/// Without a name, the first that was measured. Throws an `Error` that says what was recorded.
MetricId measured_metric(const IdVector<Metric> &metrics, std::string_view name);

} // namespace prof
