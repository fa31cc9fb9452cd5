#include "load/rows.hpp"

#include "base/typed_values.hpp"
#include "load/unknown_holders.hpp"
#include "load/wait_kinds.hpp"
#include "model/imports.hpp"
#include "store/metrics.hpp"
#include "store/samples.hpp"

namespace prof::experiment {
namespace {

/// `cpu`, `cpu_system` and `samples`.
using CpuValues = std::array<int64_t, 3>;

int64_t scaled(int64_t ns, double factor) {
    return static_cast<int64_t>(static_cast<double>(ns) * factor);
}

int64_t scaled(uint64_t ns, double factor) {
    return scaled(static_cast<int64_t>(ns), factor);
}

/// For the name of generated code, which was loaded before the last sample of a sum.
int64_t naming_time(const ImageReader &reader, const Sample &sample) {
    return reader.recording.elapsed(sample.time + sample.length);
}

/// `grid` is null if the table keeps no times.
void add_in_time(TableBuilder &table, TimeGrid *grid, StackId stack, ContextId context,
                 ThreadId thread, int64_t time, int64_t length, std::span<const int64_t> values) {
    if (grid != nullptr && grid->has_cells())
        table.add(stack, context, grid->place(thread, time, length), values);
    else
        table.add(stack, context, time, values);
}

/// Adds an image's samples, each weighed by its thread's account.
/// Most samples repeat a stack in the same context, and are summed in an array without a look-up.
class SampleSummer {
public:
    SampleSummer(ImageReader &reader, TableBuilder &table, TimeGrid *grid)
        : reader_(reader), table_(table), grid_(grid),
          joins_contexts_(grid != nullptr && grid->joins_contexts()),
          sums_(table.keeps_times() || reader.stacks.has_history() ? 0 : reader.stacks.id_count()) {
    }

    void run() {
        // Each sum is likely a cache miss, so a batch of them is fetched before any is used.
        std::array<Sample, 64> batch;
        size_t batched = 0;
        const auto add_batch = [&] {
            for (size_t i = 0; i < batched; i++)
                add(batch[i]);
            batched = 0;
        };
        const auto add_to_batch = [&](const Sample &sample) {
            if (sample.stack < sums_.size())
                __builtin_prefetch(&sums_[sample.stack], 1);
            batch[batched++] = sample;
            if (batched == batch.size())
                add_batch();
        };
        each_sample(*reader_.image.data, add_to_batch,
                    joins_contexts_ ? SampleOrder::as_stored : SampleOrder::by_lane);
        add_batch();
        end_lane();
    }

private:
    struct alignas(32) Sum {
        ContextId context;
        CpuValues values{};
    };

    void switch_context(const Sample &sample) {
        if (std::exchange(lane_, lane_of(sample)) != lane_of(sample) && !joins_contexts_)
            end_lane();
        thread_ = sample.thread;
        labels_ = sample.labels;
        context_ = joins_contexts_ ? reader_.context(0, 0) : reader_.context(thread_, labels_);
        const ThreadAccount &account = reader_.accounts.thread(thread_);
        owner_ = account.thread;
        scale_ = account.scale;
        system_scale_ = account.scale * account.system_scale;
    }

    void add(const Sample &sample) {
        if (!context_ || sample.thread != thread_ || sample.labels != labels_)
            switch_context(sample);
        // Each weight is rounded alone, so that the sums are the same with and without times.
        const uint64_t system_ns = std::min(sample.system_ns, sample.cpu_ns);
        const int64_t system = scaled(system_ns, system_scale_);
        const CpuValues values{scaled(sample.cpu_ns - system_ns, scale_) + system, system,
                               static_cast<int64_t>(sample.count)};
        Sum *sum = sample.stack < sums_.size() ? &sums_[sample.stack] : nullptr;
        if (sum != nullptr && !sum->context) {
            *sum = {context_, values};
            used_ids_.push_back(sample.stack);
        } else if (sum != nullptr && sum->context == context_) {
            for (size_t i = 0; i < values.size(); i++)
                fold_value(Metric::Fold::sum, sum->values[i], values[i]);
        } else {
            add_in_time(table_, grid_,
                        reader_.stacks.sample_stack(sample.stack, naming_time(reader_, sample)),
                        context_, owner_, reader_.recording.elapsed(sample.time),
                        static_cast<int64_t>(sample.length), values);
        }
    }

    void end_lane() {
        const auto take_sum = [&](uint32_t id) {
            if (const Sum sum = std::exchange(sums_[id], {}); sum.context)
                table_.append(reader_.stacks.sample_stack(id, 0), sum.context, sum.values);
        };
        // Where many are used, going through all in order is kinder to the cache.
        if (used_ids_.size() > sums_.size() / 16)
            for (uint32_t id = 0; id < sums_.size(); id++)
                take_sum(id);
        else
            std::ranges::for_each(used_ids_, take_sum);
        used_ids_.clear();
        table_.forget_rows();
    }

    ImageReader &reader_;
    TableBuilder &table_;
    TimeGrid *const grid_;
    const bool joins_contexts_;
    std::vector<Sum> sums_; ///< Of the current lane, by stack id.
    std::vector<uint32_t> used_ids_;
    ContextId context_;
    ThreadId owner_;
    uint32_t thread_ = 0, labels_ = 0, lane_ = 0;
    double scale_ = 1, system_scale_ = 1;
};

/// How much of its samples' logged weight the kernel's clock bears out. At most 1.
double kept_share(const ThreadAccount &account) {
    const auto weight = static_cast<double>(account.sampled_ns);
    const double logged =
        weight - static_cast<double>(account.sampled_system_ns) * (1 - 1 / account.system_scale);
    return logged > 0 ? std::min(1.0, account.scale * weight / logged) : 1;
}

std::vector<MetricId> add_cpu_metrics(Profile &profile) {
    for (const format::MetricDescription &metric : format::cpu_metrics)
        profile.metrics.add(described_metric(metric));
    return {cpu_metric, cpu_system_metric, samples_metric};
}

/// Into how many rows a thread's unsampled time is cut.
int64_t unsampled_slices(const ThreadAccount &account, bool keeps_times) {
    constexpr int64_t most_slices = 1000;
    return keeps_times ? std::clamp<int64_t>(account.unsampled_ns / millisecond, 1, most_slices)
                       : 1;
}

size_t expected_cpu_rows(const LaunchAccounts &accounts, bool keeps_times) {
    size_t rows = 0;
    for (const ImageId id : accounts.lineage.images.ids()) {
        // Without times, a thread has a row for each stack, and a stack takes two bytes or more.
        const ImageData *data = accounts.lineage.images[id].data;
        const size_t most = keeps_times || data == nullptr ? SIZE_MAX : data->tree.size() / 2;
        for (const ThreadAccount &account : accounts.images[id].threads)
            rows += std::min<size_t>(account.sample_count, most) +
                    static_cast<size_t>(unsampled_slices(account, keeps_times));
    }
    // A few sums can stand for billions of samples.
    constexpr size_t most_expected = 8'000'000;
    return std::min(rows, most_expected);
}

} // namespace

void TableBuilder::add_to_moment(StackId stack, ContextId context, int64_t time,
                                 std::span<const int64_t> values) {
    if (std::ranges::all_of(values, [](int64_t value) { return value == 0; }))
        return;
    const uint32_t number = moment_numbers_.number(static_cast<uint64_t>(time));
    Moment &moment = number < moments_.size() ? moments_[number] : moments_.emplace_back();
    fold(stack, context, moment.keys.number(stack.index, context.index), moment.rows, values);
    if (table_.times.size() < table_.size())
        table_.times.push_back(time);
}

void TableBuilder::add(StackId stack, ContextId context, std::span<const TimeGrid::Piece> pieces,
                       std::span<const int64_t> values) {
    if (pieces.size() == 1)
        return add_to_moment(stack, context, pieces[0].time, values);
    // Rounding at a point that differs from stack to stack favours neither side of a cut.
    const double rounding = static_cast<double>(stack.index * 0x9e3779b9U) / (UINT32_MAX + 1.0);
    given_.assign(values.size(), 0);
    part_.resize(values.size());
    for (const TimeGrid::Piece &piece : pieces) {
        for (size_t i = 0; i < values.size(); i++) {
            const int64_t so_far =
                piece.share < 1
                    ? static_cast<int64_t>(static_cast<double>(values[i]) * piece.share + rounding)
                    : values[i];
            part_[i] = so_far - std::exchange(given_[i], so_far);
        }
        add_to_moment(stack, context, piece.time, part_);
    }
}

Rows::Rows(Profile &profile, CodeTables &code, bool keep_times, const TimeNeeds &needs)
    : profile_(profile), code_(code), needs_(needs),
      cpu_(profile, add_cpu_metrics(profile), keep_times) {}

TableBuilder &Rows::table_for(const std::vector<MetricId> &metrics, bool has_times) {
    return others_.try_emplace({metrics, has_times}, profile_, metrics, has_times).first->second;
}

void Rows::add_launch(const Recording &recording, const LaunchAccounts &accounts,
                      const Progress &progress) {
    // Where launches differ, the coarsest period is the one that limits the precision.
    Metric &cpu = profile_.metrics[cpu_metric], &system = profile_.metrics[cpu_system_metric];
    cpu.period = std::max(cpu.period, accounts.period_ns);
    system.period =
        std::max({system.period, cpu.period, profile_.launches[accounts.launch].tick_ns});

    // An import describes those of them that it has, like any other metric.
    const std::string &engine = profile_.launches[accounts.launch].engine;
    const bool is_timed = engine != format::simulate_engine && engine != import_engine;
    for (const MetricId id : {cpu_metric, cpu_system_metric, samples_metric})
        profile_.metrics[id].is_measured =
            is_timed || (accounts.launch.index > 0 && profile_.metrics[id].is_measured);

    cpu_.expect_rows(expected_cpu_rows(accounts, cpu_.keeps_times()));
    if (cpu_.keeps_times())
        profile_.time_step = std::max(profile_.time_step,
                                      grid_.emplace(recording, accounts, profile_, needs_).step());
    const IdVector<ImageNode> &images = accounts.lineage.images;
    MetricId includes_samples; // A fork child may end before it describes its metrics again.
    for (const ImageId id : images.ids()) {
        if (!images[id].is_included)
            continue;
        if (progress)
            progress("reading samples", id.index / static_cast<double>(images.size()));
        const ImageAccounts &own = accounts.images[id];
        std::optional<ImageReader> reader;
        if (images[id].data != nullptr) {
            reader.emplace(recording, accounts, id, code_, profile_);
            SampleSummer(*reader, cpu_, grid_ ? &*grid_ : nullptr).run();
            if (reader->includes_samples)
                includes_samples = reader->includes_samples;
            if (includes_samples)
                add_samples_to(includes_samples, *reader);
            if (recording.header.settings.clock == format::Clock::fine || own.has_crowd)
                add_tick_samples(*reader);
            add_sums(*reader);
            add_events(*reader);
            add_gauges(*reader);
            add_regions(*reader);
            add_parallel_regions(*reader);
        }
        for (size_t i = 0; i < own.threads.size(); i++) {
            const ThreadAccount &account = own.threads[i];
            const auto thread = static_cast<uint32_t>(own.thread_numbers.keys()[i]);
            if (account.unsampled_ns > 0)
                add_unsampled(recording.facts, accounts, account,
                              reader ? reader->context(thread, 0)
                                     : profile_.contexts.add({account.thread}));
        }
        cpu_.forget_rows();
        for (auto &[key, table] : others_)
            table.forget_rows();
    }
    if (grid_)
        std::ranges::copy(grid_->warnings(), std::back_inserter(warnings_));
}

void Rows::add_unsampled(const LaunchFacts &facts, const LaunchAccounts &accounts,
                         const ThreadAccount &account, ContextId context) {
    // When it was spent is unknown, so it is spread over the time that the thread was recorded.
    const Thread &thread = profile_.threads[account.thread];
    int64_t start = std::clamp(facts.window_start, thread.start, thread.end);
    int64_t end = std::clamp(facts.window_end.value_or(INT64_MAX), start, thread.end);
    if (accounts.was_paused && account.sample_count > 0) {
        start = account.first_sample;
        end = account.last_sample;
    }
    const int64_t slices = unsampled_slices(account, cpu_.keeps_times());
    const StackId stack = code_.stack({}, code_.stand_in(stand_in::unsampled));
    CpuValues left{account.unsampled_ns,
                   scaled(account.unsampled_ns, accounts.unsampled_system_share), 0};
    for (int64_t slice = 0; slice < slices; slice++) {
        const CpuValues values{left[0] / (slices - slice), left[1] / (slices - slice), 0};
        left = {left[0] - values[0], left[1] - values[1], 0};
        add_in_time(cpu_, grid_ ? &*grid_ : nullptr, stack, context, account.thread,
                    start + (end - start) / (2 * slices) * (2 * slice + 1), 0, values);
    }
}

void Rows::add_events(ImageReader &reader) {
    each_record<format::EventRecord>(
        reader.image.data->rows, [&](const auto &event, std::string_view tail) {
            const int64_t time = reader.recording.elapsed(event.time);
            if (const auto *metrics = reader.metrics(event.metric_set))
                table_for(*metrics, cpu_.keeps_times())
                    .add(reader.stacks.sample_stack(event.stack, time),
                         reader.context(event.thread, event.labels), time,
                         reader.take_values(tail, metrics->size()));
        });
    if (reader.recording.header.settings.counter_count != 0)
        each_sample_of_any_metric(*reader.image.data, [&](const Sample &sample) {
            if (const auto *metrics = reader.metrics(metric_set_of(sample));
                metric_set_of(sample) != 0 && metrics != nullptr && metrics->size() == 1)
                add_sample(table_for(*metrics, cpu_.keeps_times()), reader, sample,
                           static_cast<int64_t>(sample.cpu_ns));
        });
}

void Rows::add_sample(TableBuilder &table, ImageReader &reader, const Sample &sample,
                      int64_t value) {
    const ContextId context = reader.context(sample.thread, sample.labels);
    add_in_time(table, grid_ ? &*grid_ : nullptr,
                reader.stacks.sample_stack(sample.stack, naming_time(reader, sample)), context,
                profile_.contexts[context].thread, reader.recording.elapsed(sample.time),
                static_cast<int64_t>(sample.length), {&value, 1});
}

void Rows::add_tick_samples(ImageReader &reader) {
    TableBuilder *table = nullptr;
    each_sample(*reader.image.data, [&](const Sample &sample) {
        if ((sample.flags & format::SampleRecord::fell_back) == 0)
            return;
        if (table == nullptr) {
            const Metric metric = described_metric(format::on_tick_metric);
            const MetricId known = profile_.find_metric(metric.name);
            table = &table_for({known ? known : profile_.metrics.add(metric)}, cpu_.keeps_times());
        }
        add_sample(*table, reader, sample,
                   scaled(sample.cpu_ns, reader.accounts.thread(sample.thread).scale));
    });
}

/// With their weights as logged, since the remainder of that metric was worked out from those. But
/// where waits have spans, the remainder is CPU time alone, and cannot make up for an excess.
void Rows::add_samples_to(MetricId metric, ImageReader &reader) {
    TableBuilder &table = table_for({metric}, cpu_.keeps_times());
    bool has_spans = false;
    each_record<format::SpanRecord>(reader.image.data->rows,
                                    [&](const auto &, std::string_view) { has_spans = true; });
    each_sample(*reader.image.data, [&](const Sample &sample) {
        add_sample(table, reader, sample,
                   scaled(sample.cpu_ns,
                          has_spans ? kept_share(reader.accounts.thread(sample.thread)) : 1));
    });
}

void Rows::add_gauges(ImageReader &reader) {
    std::map<uint32_t, std::vector<std::pair<int64_t, int64_t>>> points;
    each_record<format::GaugeRecord>(reader.image.data->records, [&](const auto &gauge,
                                                                     std::string_view) {
        if (gauge.time != 0)
            points[gauge.metric_set].emplace_back(reader.recording.elapsed(gauge.time),
                                                  plausible(static_cast<uint64_t>(gauge.value)));
    });
    for (auto &[set, levels] : points) {
        const Metric *metric = reader.gauge_metric(set);
        if (metric == nullptr)
            continue;
        Gauge gauge{metric->name, metric->unit, reader.accounts.process};
        std::ranges::sort(levels);
        for (const auto &[time, value] : levels) {
            gauge.times.push_back(time);
            gauge.values.push_back(value);
        }
        profile_.gauges.push_back(std::move(gauge));
    }
}

std::vector<Warning> Rows::finish() {
    profile_.tables.push_back(cpu_.take_table());
    for (auto &[key, table] : others_)
        profile_.tables.push_back(table.take_table());
    std::vector<Warning> warnings = finish_spans();
    warnings.insert(warnings.end(), warnings_.begin(), warnings_.end());
    name_kinds_of_waits(profile_);
    add_unknown_holders(profile_, code_);
    return warnings;
}

} // namespace prof::experiment
