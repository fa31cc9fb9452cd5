// The one model: rows of a stack, a context and named values. No view knows how it was recorded.
#pragma once

#include "base/wording.hpp"
#include "model/code.hpp"
#include "model/execution.hpp"
#include "model/parallel.hpp"

#include <algorithm>
#include <string_view>

namespace prof {

struct Metric {
    /// Only `sum` metrics add up to totals. The others, such as the longest call, describe the
    /// leaf function of their row, and 0 means that there is no value.
    enum class Fold { sum, minimum, maximum };
    std::string name;
    std::string description;
    Unit unit = Unit::count;
    Fold fold = Fold::sum;
    bool exact = false;   ///< Counted, and so free of sampling and timing noise.
    bool primary = false; ///< The best one of its kind to show first.
    /// False if it was asked for and nothing measured it. Its values are then unknown, not zero.
    bool is_measured = true;
    bool is_wait = false;           ///< Time off the processor, which a late wake-up lengthens.
    bool follows_cpu_speed = false; ///< The same work measures more while the machine is slow.
    bool is_clocked = false;        ///< A clock gives its total, and CPU samples divide that up.
    bool is_on_cpu_clock = false;   ///< CPU samples are all that tell the functions' shares.
    bool is_output = false;         ///< It counts what was written to a row's `file`.
    /// It is the change of a level, so a row that has a time may be negative.
    bool is_change = false;
    /// It is scaled up from a sample of the events, one in about `period` bytes.
    bool is_estimate = false;
    /// It only gives the error of an estimate, and is no cost to show. See `variance_name`.
    bool is_variance = false;
    int64_t period = 0;  ///< What one sample is meant to be worth; 0 unless it is sampled.
    std::string part_of; ///< The metric whose values include these, recorded or not; may be empty.
    std::string flag;    ///< The option of `prof collect` that records it; empty if none is needed.

    /// It counts events, all or some, so the machine and its clocks play no part.
    bool is_counted() const { return exact || is_estimate; }
    /// Whether it is a cost that views and exports can sum and show.
    bool is_summed_cost() const { return fold == Fold::sum && !is_variance; }
};
using MetricId = Id<Metric>;

/// The metric that holds an estimate's variance, which for bytes is divided by its period.
inline std::string variance_name(std::string_view estimate) {
    return std::string(estimate) + "_variance";
}

/// Combines two values of a metric by its fold. A sum of damaged values wraps.
inline void fold_value(Metric::Fold fold, int64_t &into, int64_t value) {
    if (fold == Metric::Fold::sum)
        into = static_cast<int64_t>(static_cast<uint64_t>(into) + static_cast<uint64_t>(value));
    else if (value != 0 && (into == 0 || (fold == Metric::Fold::minimum) == (value < into)))
        into = value;
}

struct Label {
    std::string key, value;
    bool operator==(const Label &) const = default;
};

/// Whose row it is, and what it was about. Keys in use: `region` (one for each open region,
/// outermost first), `lock`, `wait` (`contention`, `idle` or `unknown`), `file`, `call` (the one
/// that waited) and `owner` (`runtime` for memory that libc and libstdc++ keep by design).
struct Context {
    ThreadId thread; ///< Never none.
    std::vector<Label> labels;
    /// The function of the `call` label. Elapsed time has it as the leaf of its stack, and the
    /// other metrics end at its caller.
    LocationId callee;
};
using ContextId = Id<Context>;

/// Null if the context has no such label.
inline const std::string *label_value(const Context &context, std::string_view key) {
    const auto found = std::ranges::find(context.labels, key, &Label::key);
    return found != context.labels.end() ? &found->value : nullptr;
}

/// Rows that have the same metrics, stored by column. A metric may be in several tables.
struct Table {
    std::vector<MetricId> metrics;
    std::vector<StackId> stacks; ///< Never none.
    std::vector<ContextId> contexts;
    std::vector<int64_t> times;               ///< Empty when the rows are sums over time.
    std::vector<std::vector<int64_t>> values; ///< `values[i][row]` belongs to `metrics[i]`.
    /// Empty unless the rows are spans: their values are then spread from their time to this one.
    std::vector<int64_t> ends;
    bool is_unbroken = false; ///< Each span is one wait, rather than a sum of several.

    size_t size() const { return stacks.size(); }
};

/// The values of a metric in a `Table`, const or not. Null if it does not have the metric.
auto *metric_column(auto &table, MetricId metric) {
    const auto found = std::ranges::find(table.metrics, metric);
    return found != table.metrics.end()
               ? &table.values[static_cast<size_t>(found - table.metrics.begin())]
               : nullptr;
}

/// A level of one process over time, such as the size of its heap.
struct Gauge {
    std::string name;
    Unit unit = Unit::count;
    ProcessId process;
    std::vector<int64_t> times, values;
};

/// One instance of a region. Timed rows belong to it by their thread and time.
struct RegionInstance {
    uint64_t number = 0; ///< The N of `NAME#N`: from 1 in each process.
    ThreadId thread;
    int64_t start = 0, end = 0;
    std::vector<std::string> annotations;
    std::vector<Table> detail; ///< Its part of the summed tables, nested instances included.
};

/// All instances of one name in one process.
struct Region {
    struct Bucket {
        int64_t shortest_ns = 0, longest_ns = 0;
        uint64_t count = 0;
    };
    std::string name;
    ProcessId process;
    uint64_t count = 0;
    int64_t total_ns = 0, longest_ns = 0;
    std::vector<Bucket> histogram;         ///< Of all instances, ascending, without empty buckets.
    std::vector<RegionInstance> instances; ///< Those kept in detail, by number; perhaps not all.
};

struct Profile {
    IdVector<Module> modules;
    IdVector<SourceFile> files;
    IdVector<Function> functions;
    IdVector<Location> locations;
    IdVector<StackNode> stacks;
    std::vector<Truncation> truncations;
    std::vector<GeneratedCode> generated_code;

    IdVector<Launch> launches;
    IdVector<Process> processes;
    IdVector<Thread> threads;
    IdVector<Context> contexts;

    IdVector<Metric> metrics; ///< Starts with `cpu`, `cpu_system` and `samples`.
    std::vector<Table> tables;
    /// Unless it is 0, samples are summed over stretches this long, and have their start for a
    /// time. What divides time does so at its multiples.
    int64_t time_step = 0;

    std::vector<Usage> usage; ///< By time, like `marks`.
    std::vector<Mark> marks;
    std::vector<Gauge> gauges;
    std::vector<Region> regions;
    std::vector<ParallelRegion> parallel_regions;

    std::vector<Warning> warnings;
    uint64_t lost_events = 0;

    /// Patterns for the paths of the user's own sources and modules. With none, they are guessed.
    std::vector<std::string> own_code;

    std::string filters;     ///< That were applied to it, as they were typed.
    bool has_inlines = true; ///< False once inlined code counts as part of its caller.

    /// None if it was not recorded.
    MetricId find_metric(std::string_view name) const {
        for (const MetricId id : metrics.ids())
            if (metrics[id].name == name)
                return id;
        return {};
    }
};

inline constexpr MetricId cpu_metric{0}, cpu_system_metric{1}, samples_metric{2};

} // namespace prof
