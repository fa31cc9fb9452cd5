// The rows that were summed in place, and their history in time.
#include "load/rows.hpp"

#include "base/wording.hpp"
#include "model/spans.hpp"

#include <fmt/format.h>

namespace prof::experiment {
namespace {

struct SumKey {
    uint32_t metric_set, stack, thread, labels;
};

SumKey sum_key(const auto &record) {
    return {record.metric_set, record.stack, record.thread, record.labels};
}

bool is_all_zero(std::span<const int64_t> values) {
    return std::ranges::all_of(values, [](int64_t value) { return value == 0; });
}

/// For each row that has spans, the part of it that they leave without a time.
class Remainders {
public:
    /// `stack_count` is that of the image's ids.
    explicit Remainders(size_t stack_count) : stack_count_(stack_count) {}

    bool empty() const { return rows_.empty(); }

    void subtract_span(SumKey key, std::span<const int64_t> values) {
        const uint32_t number = numbers_.number(list_of(key), label_of(key));
        if (number == rows_.size()) {
            rows_.push_back({key, values_.size(), values.size()});
            values_.resize(values_.size() + values.size());
        }
        add_values(number, values, -1);
    }

    /// False if the row has no spans.
    bool add_row(SumKey key, std::span<const int64_t> values) {
        const uint32_t number =
            empty() ? ChildIndex::none : numbers_.find(list_of(key), label_of(key));
        if (number != ChildIndex::none)
            add_values(number, values, 1);
        return number != ChildIndex::none;
    }

    void each(auto visit) const {
        for (const Row &row : rows_)
            visit(row.key, std::span(values_).subspan(row.first, row.count));
    }

private:
    struct Row {
        SumKey key;
        size_t first, count;
    };

    /// Ids without a stack, such as `runnable_stack`, share one list.
    uint32_t list_of(SumKey key) const {
        return key.stack < stack_count_ ? key.stack : ChildIndex::none;
    }
    uint32_t label_of(SumKey key) {
        return labels_.number(
            parts_.number(key.thread, key.labels),
            parts_.number(key.metric_set, key.stack < stack_count_ ? 0 : key.stack));
    }
    void add_values(uint32_t number, std::span<const int64_t> values, int64_t sign) {
        for (size_t i = 0; i < values.size(); i++)
            fold_value(Metric::Fold::sum, values_[rows_[number].first + i], sign * values[i]);
    }

    const size_t stack_count_;
    KeyIndex parts_, labels_;
    ChildIndex numbers_;
    std::vector<Row> rows_;
    std::vector<int64_t> values_;
};

/// The collector knows how much of a wait `-t` left, but not always which part.
Span within_window(Span span, const LaunchFacts &facts) {
    const int64_t start = std::max(span.start, facts.window_start);
    const int64_t end = std::min(start + span.end - span.start, facts.window_end.value_or(no_edge));
    return {std::min(start, end), end, span.is_unbroken};
}

bool has_values(const std::vector<Table> &tables, MetricId metric, bool in_spans) {
    return std::ranges::any_of(tables, [&](const Table &table) {
        const auto *column = metric_column(table, metric);
        return table.ends.empty() != in_spans && column != nullptr && !is_all_zero(*column);
    });
}

/// A metric of which no span has a part has no history, rather than one of zeros.
void drop_columns_without_history(Profile &profile) {
    for (const MetricId metric : profile.metrics.ids()) {
        if (has_values(profile.tables, metric, true) || !has_values(profile.tables, metric, false))
            continue;
        for (Table &table : profile.tables)
            if (const auto column = std::ranges::find(table.metrics, metric);
                column != table.metrics.end() && !table.ends.empty()) {
                table.values.erase(table.values.begin() + (column - table.metrics.begin()));
                table.metrics.erase(column);
            }
    }
}

/// So that each span is inside an instance or outside it, like a sample.
void cut_at_instances(Profile &profile) {
    if (profile.regions.empty())
        return;
    IdVector<Thread, std::vector<int64_t>> edges(profile.threads.size());
    for (const Region &region : profile.regions)
        for (const RegionInstance &instance : region.instances)
            for (const int64_t edge : {instance.start, instance.end})
                edges[instance.thread].push_back(edge);
    std::ranges::for_each(edges, std::ranges::sort);
    cut_spans(profile, [&](const Context &context, int64_t time) {
        return edge_after(edges[context.thread], time);
    });
}

} // namespace

void Rows::add_sum(ImageReader &reader, const std::vector<MetricId> &metrics, uint32_t stack_id,
                   ContextId context, std::span<const int64_t> values, std::optional<Span> span) {
    if (is_all_zero(values))
        return;
    if (span)
        span = within_window(*span, reader.recording.facts);
    TableBuilder &table =
        span ? spans_.try_emplace({metrics, span->is_unbroken}, profile_, metrics, true)
                   .first->second
             : table_for(metrics, false);
    const auto add = [&](StackId stack, std::span<const int64_t> part) {
        span ? table.add(stack, context, *span, part) : table.add(stack, context, 0, part);
    };
    const StackId stack = reader.stacks.stack(stack_id, {});
    const LocationId callee = profile_.contexts[context].callee;
    const auto elapsed = std::ranges::find(metrics, reader.includes_samples);
    if (!callee || elapsed == metrics.end())
        return add(stack, values);
    // Its other part is CPU samples, which are in the callee too.
    std::vector<int64_t> in_caller(values.begin(), values.end()), in_callee(values.size());
    const auto column = static_cast<size_t>(elapsed - metrics.begin());
    std::swap(in_caller[column], in_callee[column]);
    add(stack, in_caller);
    if (in_callee[column] != 0)
        add(code_.stack(stack, callee), in_callee);
}

void Rows::add_sums(ImageReader &reader) {
    const std::string_view records = reader.image.data->rows;
    const auto add = [&](SumKey key, std::span<const int64_t> values, std::optional<Span> span) {
        add_sum(reader, *reader.metrics(key.metric_set), key.stack,
                reader.context(key.thread, key.labels), values, span);
    };
    const auto has_only_sums = [&](const std::vector<MetricId> *metrics) {
        return metrics != nullptr && std::ranges::all_of(*metrics, [&](MetricId metric) {
                   return profile_.metrics[metric].fold == Metric::Fold::sum;
               });
    };

    Remainders untimed(reader.stacks.id_count());
    if (cpu_.keeps_times())
        each_record<format::SpanRecord>(records, [&](const auto &record, std::string_view tail) {
            const auto *metrics = reader.metrics(record.metric_set);
            if (!has_only_sums(metrics))
                return;
            const int64_t start = reader.recording.elapsed(record.start);
            const Span span{start, std::max(start, reader.recording.elapsed(record.end)),
                            (record.flags & format::SpanRecord::one_wait) != 0};
            const std::vector<int64_t> &values = reader.take_values(tail, metrics->size());
            add(sum_key(record), values, span);
            untimed.subtract_span(sum_key(record), values);
            if ((record.flags & format::SpanRecord::coarse) != 0) {
                first_coarse_time_ = std::min(first_coarse_time_, span.start);
                longest_coarse_ns_ = std::max(longest_coarse_ns_, span.end - span.start);
            }
        });
    each_record<format::CountersRecord>(records, [&](const auto &row, std::string_view tail) {
        const auto *metrics = reader.metrics(row.metric_set);
        if (metrics == nullptr)
            return;
        const std::vector<int64_t> &values = reader.take_values(tail, metrics->size());
        if (!untimed.add_row(sum_key(row), values) && !is_all_zero(values))
            add(sum_key(row), values, {});
    });
    untimed.each([&](SumKey key, std::span<const int64_t> values) { add(key, values, {}); });

    if (reader.image.record.ended_paused != 0)
        return;
    const int64_t end = std::min(profile_.processes[reader.accounts.process].end,
                                 reader.recording.facts.window_end.value_or(INT64_MAX));
    each_record<format::RunningRecord>(reader.image.data->records, [&](const auto &row,
                                                                       std::string_view) {
        const auto *metrics = reader.metrics(row.metric_set);
        const int64_t since = reader.recording.elapsed(row.since);
        if (metrics == nullptr || row.since == 0 || end <= since)
            return;
        std::vector<int64_t> values(metrics->size());
        for (size_t i = 0; i < std::min<size_t>(values.size(), 64); i++)
            values[i] = (row.metrics >> i & 1) != 0 ? end - since : 0;
        const bool is_timed = cpu_.keeps_times() && !untimed.empty() && has_only_sums(metrics);
        add(sum_key(row), values, is_timed ? std::optional(Span{since, end, true}) : std::nullopt);
    });
}

std::vector<Warning> Rows::finish_spans() {
    if (spans_.empty())
        return {};
    for (auto &[key, table] : spans_)
        profile_.tables.push_back(table.take_table());
    drop_columns_without_history(profile_);
    cut_at_instances(profile_);
    if (first_coarse_time_ == no_edge)
        return {};
    return {
        {"coarse-times",
         fmt::format("from {} on, there was no room to keep every wait with its time; "
                     "the shorter ones were summed over stretches of up to {}",
                     format_duration(first_coarse_time_), format_duration(longest_coarse_ns_))}};
}

} // namespace prof::experiment
