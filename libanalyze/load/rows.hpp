// Turns samples, counters and events into a profile's tables, without knowing any kind of data.
#pragma once

#include "base/child_index.hpp"
#include "load/image_reader.hpp"
#include "load/time_grid.hpp"
#include "model/profile.hpp"

#include <algorithm>
#include <array>
#include <span>

namespace prof::experiment {

struct Span {
    int64_t start, end;
    bool is_unbroken;
};

/// Adds rows to a table. Unless it keeps times, rows of one stack and context become one. With a
/// `TimeGrid`, so do those that also have one time.
class TableBuilder {
public:
    TableBuilder(const Profile &profile, std::vector<MetricId> metrics, bool keeps_times)
        : keeps_times_(keeps_times) {
        for (const MetricId metric : metrics)
            folds_.push_back(profile.metrics[metric].fold);
        table_.values.resize(metrics.size());
        table_.metrics = std::move(metrics);
    }

    bool keeps_times() const { return keeps_times_; }

    /// Saves copying the columns as they grow. Room that stays unused costs no memory.
    void expect_rows(size_t more) {
        if (table_.size() + more <= table_.stacks.capacity())
            return;
        const size_t rows = std::max(table_.size() + more, 2 * table_.size());
        table_.stacks.reserve(rows);
        table_.contexts.reserve(rows);
        table_.times.reserve(keeps_times_ ? rows : 0);
        for (std::vector<int64_t> &column : table_.values)
            column.reserve(rows);
    }

    /// `values` has one for each metric. A row of zeros is dropped.
    void add(StackId stack, ContextId context, int64_t time, std::span<const int64_t> values) {
        if (std::ranges::all_of(values, [](int64_t value) { return value == 0; }))
            return;
        if (!keeps_times_)
            return fold(stack, context, untimed_keys_.number(stack.index, context.index),
                        untimed_rows_, values);
        table_.times.push_back(time);
        append(stack, context, values);
    }

    /// Divides `values` among the `pieces`, which are in cells of a grid.
    void add(StackId stack, ContextId context, std::span<const TimeGrid::Piece> pieces,
             std::span<const int64_t> values);

    /// For a table that keeps times, and whose rows are all spans of one sort.
    void add(StackId stack, ContextId context, Span span, std::span<const int64_t> values) {
        add(stack, context, span.start, values);
        table_.ends.resize(table_.size(), span.end);
        table_.is_unbroken = span.is_unbroken;
    }

    /// A row without a time that the caller has summed already.
    void append(StackId stack, ContextId context, std::span<const int64_t> values) {
        table_.stacks.push_back(stack);
        table_.contexts.push_back(context);
        for (size_t i = 0; i < values.size(); i++)
            table_.values[i].push_back(values[i]);
    }

    /// For when later rows have other contexts, so that the earlier ones need not be looked up.
    void forget_rows() {
        if (!untimed_rows_.empty())
            untimed_keys_.clear(std::span(table_.stacks).subspan(untimed_rows_.front()));
        untimed_rows_.clear();
        moment_numbers_ = {};
        moments_.clear();
    }

    Table take_table() { return std::move(table_); }

private:
    void add_to_moment(StackId stack, ContextId context, int64_t time,
                       std::span<const int64_t> values);

    /// Each has an index of its own, which stays in the cache while its samples come.
    struct Moment {
        KeyIndex keys;
        std::vector<uint32_t> rows;
    };

    /// `rows` are by `key`, which is new if it is past their end.
    void fold(StackId stack, ContextId context, uint32_t key, std::vector<uint32_t> &rows,
              std::span<const int64_t> values) {
        if (key < rows.size()) {
            for (size_t i = 0; i < values.size(); i++)
                fold_value(folds_[i], table_.values[i][rows[key]], values[i]);
        } else {
            rows.push_back(static_cast<uint32_t>(table_.size()));
            append(stack, context, values);
        }
    }

    Table table_;
    std::vector<Metric::Fold> folds_;
    bool keeps_times_;
    ChildIndex untimed_keys_;
    std::vector<uint32_t> untimed_rows_;
    KeyIndex moment_numbers_;
    std::vector<Moment> moments_;
    std::vector<int64_t> given_, part_;
};

/// Adds an image's regions, with the instances that were kept in detail, to the profile.
void add_regions(ImageReader &reader);
/// Adds an image's OpenMP regions.
void add_parallel_regions(ImageReader &reader);

class Rows {
public:
    /// Gives the profile its first three metrics.
    Rows(Profile &profile, CodeTables &code, bool keep_times, const TimeNeeds &needs);

    void add_launch(const Recording &recording, const LaunchAccounts &accounts,
                    const Progress &progress);
    /// Moves the tables into the profile, and returns what they lack.
    std::vector<Warning> finish();

private:
    TableBuilder &table_for(const std::vector<MetricId> &metrics, bool has_times);
    void add_sums(ImageReader &reader);
    void add_sum(ImageReader &reader, const std::vector<MetricId> &metrics, uint32_t stack_id,
                 ContextId context, std::span<const int64_t> values, std::optional<Span> span);
    std::vector<Warning> finish_spans();
    void add_events(ImageReader &reader);
    void add_sample(TableBuilder &table, ImageReader &reader, const Sample &sample, int64_t value);
    void add_tick_samples(ImageReader &reader);
    void add_samples_to(MetricId metric, ImageReader &reader);
    void add_gauges(ImageReader &reader);
    void add_unsampled(const LaunchFacts &facts, const LaunchAccounts &accounts,
                       const ThreadAccount &account, ContextId context);

    Profile &profile_;
    CodeTables &code_;
    const TimeNeeds &needs_;
    std::optional<TimeGrid> grid_; ///< Of the launch, if times are kept.
    std::vector<Warning> warnings_;
    TableBuilder cpu_;
    std::map<std::pair<std::vector<MetricId>, bool>, TableBuilder> others_;
    std::map<std::pair<std::vector<MetricId>, bool>, TableBuilder> spans_; ///< By `is_unbroken`.
    int64_t first_coarse_time_ = INT64_MAX, longest_coarse_ns_ = 0;
};

} // namespace prof::experiment
