#include "load/time_grid.hpp"

#include "base/wording.hpp"
#include "format/regions.hpp"
#include "model/spans.hpp"
#include "store/steps.hpp"

#include <fmt/format.h>

namespace prof::experiment {
namespace {

/// A run with more samples is drawn in at least `fewest_steps`, if the rows allow.
constexpr uint64_t most_exact_samples = 500'000;
constexpr int64_t fewest_steps = 2048;
constexpr uint64_t most_timed_rows = 4'000'000;

/// The last of `edges` that is not after `time`, or 0.
int64_t edge_before(const std::vector<int64_t> &edges, int64_t time) {
    const auto next = std::ranges::upper_bound(edges, time);
    return next != edges.begin() ? next[-1] : 0;
}

} // namespace

TimeGrid::TimeGrid(const Recording &recording, const LaunchAccounts &accounts,
                   const Profile &profile, TimeNeeds needs)
    : recording_(recording), accounts_(accounts), profile_(profile), needs_(std::move(needs)) {
    const SummedTimes &summed = accounts.summed;
    has_cells_ =
        !needs_.axis || summed.longest_ns != 0 || accounts.stored_samples > most_exact_samples;
    if (!has_cells_)
        return;
    summed_step_ = is_wanted(summed.from, summed.until) ? summed.step : 0;

    std::vector<int64_t> marks;
    for (const Mark &mark : profile.marks)
        if (needs_.marks && profile.processes[mark.process].launch == accounts.launch)
            marks.push_back(mark.time);
    if (needs_.axis || !marks.empty())
        choose_step(marks.size());
    std::ranges::sort(marks);
    for (size_t i = 0; i < marks.size(); i += marks_per_edge_)
        edges_.push_back(marks[i]);
    for (const TimeRange &range : needs_.ranges)
        edges_.insert(edges_.end(), {range.start.value_or(0), range.end.value_or(no_edge)});
    std::ranges::sort(edges_);

    for (const ImageId id : accounts.lineage.images.ids())
        if (const ImageNode &image = accounts.lineage.images[id];
            needs_.instances && image.is_included && image.data != nullptr)
            add_instances(*image.data, accounts.images[id]);
    for (auto &[thread, instances] : instances_) {
        std::ranges::sort(instances.edges);
        std::ranges::sort(instances.long_edges);
        // Each then ends where all that began before it have ended.
        std::ranges::sort(instances.short_ones);
        int64_t end = 0;
        for (auto &instance : instances.short_ones)
            instance.second = end = std::max(end, instance.second);
    }
}

bool TimeGrid::is_wanted(int64_t start, int64_t end) const {
    return needs_.ranges.empty() || std::ranges::any_of(needs_.ranges, [&](const TimeRange &range) {
               return start < range.end.value_or(no_edge) && end > range.start.value_or(0);
           });
}

void TimeGrid::choose_step(size_t mark_count) {
    StepForecast forecast;
    uint64_t samples = 0, stacks = 1;
    int64_t first = no_edge, last = 0;
    for (const ImageData &image : recording_.images) {
        forecast.forget_keys();
        KeyIndex ids;
        each_sample_of_any_metric(image, [&](const Sample &sample) {
            const int64_t time = recording_.elapsed(sample.time);
            const int64_t end = time + std::max<int64_t>(plausible(sample.length), 1);
            if (!is_wanted(time, end))
                return;
            const uint64_t keys = forecast.key_count();
            forecast.add(sample, time);
            if (forecast.key_count() != keys)
                ids.number(sample.stack);
            samples++;
            first = std::min(first, time);
            last = std::max(last, end);
        });
        stacks += ids.size();
    }
    if (summed_step_ != 0 || samples > most_timed_rows)
        marks_per_edge_ = mark_count * forecast.key_count() / most_timed_rows + 1;
    step_ = needs_.axis ? summed_step_ : 0;
    if (!needs_.axis || samples <= most_exact_samples)
        return;
    int64_t affordable = forecast.step_for(most_timed_rows);
    joins_contexts_ = !needs_.contexts;
    if (const auto cells = static_cast<int64_t>(most_timed_rows / stacks);
        joins_contexts_ && cells > 0)
        affordable = std::min(affordable, step_covering((last - first) / cells));
    step_ = std::max({step_, affordable, step_covering((last - first) / (2 * fewest_steps))});
}

void TimeGrid::add_instances(const ImageData &data, const ImageAccounts &own) {
    each_record<format::InstanceRecord>(data.records, [&](const auto &record, std::string_view) {
        if (record.serial == 0)
            return;
        const int64_t start = recording_.elapsed(record.start_time);
        const int64_t end = std::max(start, recording_.elapsed(record.end_time));
        Instances &instances = instances_[own.thread(record.thread).thread];
        instances.edges.insert(instances.edges.end(), {start, end});
        if (end - start >= accounts_.summed.step) {
            instances.long_edges.insert(instances.long_edges.end(), {start, end});
        } else {
            instances.short_ones.emplace_back(start, end);
            has_short_instances_ |= end > accounts_.summed.from && start < accounts_.summed.until;
        }
    });
}

int64_t TimeGrid::cell_start(int64_t time, const Instances *instances) const {
    if (!has_cells_)
        return time;
    int64_t start = edge_before(edges_, time);
    if (needs_.axis && is_wanted(time, time + 1))
        start = step_ != 0 ? std::max(start, time - time % step_) : time;
    return instances != nullptr ? std::max(start, edge_before(instances->edges, time)) : start;
}

std::span<const TimeGrid::Piece> TimeGrid::place(ThreadId thread, int64_t time, int64_t length) {
    const auto found = instances_.find(thread);
    const Instances *instances = found != instances_.end() ? &found->second : nullptr;
    pieces_.clear();
    if (length == 0) {
        pieces_.push_back({cell_start(time, instances), 1});
        return pieces_;
    }
    const Thread &life = profile_.threads[thread];
    const LaunchFacts &facts = recording_.facts;
    const int64_t start = std::clamp(std::max(life.start, facts.window_start), time, time + length);
    const int64_t end =
        std::clamp(std::min(life.end, facts.window_end.value_or(no_edge)), start, time + length);
    int64_t from = start;
    do {
        int64_t to = std::min(end, edge_after(edges_, from));
        has_divided_ |= to < end;
        if (step_ != 0 && is_wanted(from, from + 1))
            to = std::min(to, from - from % step_ + step_);
        int64_t moment = from;
        if (instances != nullptr) {
            to = std::min(to, edge_after(instances->long_edges, from));
            for (auto next =
                     std::ranges::upper_bound(instances->short_ones, std::pair(from, no_edge));
                 next != instances->short_ones.begin() && next[-1].second > moment;
                 next = std::ranges::upper_bound(instances->short_ones, std::pair(moment, no_edge)))
                moment = next[-1].second;
        }
        pieces_.push_back(
            {cell_start(moment, instances),
             to < end ? static_cast<double>(to - start) / static_cast<double>(end - start) : 1});
        from = to;
    } while (from < end);
    return pieces_;
}

std::vector<Warning> TimeGrid::warnings() const {
    std::vector<Warning> warnings;
    const auto add = [&](std::string message) {
        warnings.push_back({"coarse-times", std::move(message)});
    };
    if (step_ > summed_step_)
        add(fmt::format("there are so many samples that they are shown in sums over {}; --time "
                        "shows a part of the run more finely",
                        format_duration(step_)));
    if (has_divided_ && accounts_.summed.longest_ns != 0)
        add(fmt::format("sums over up to {} were divided in proportion to time where a range or a "
                        "mark cuts through them, so the figures near each cut are estimates",
                        format_duration(accounts_.summed.longest_ns)));
    if (marks_per_edge_ > 1)
        add(fmt::format("there are too many marks to tell all apart; the first of every {} has the "
                        "samples of all of them",
                        marks_per_edge_));
    if (has_short_instances_)
        add(fmt::format("instances of regions that are shorter than {} have no samples where those "
                        "were summed; --region NAME has them all",
                        format_duration(accounts_.summed.step)));
    return warnings;
}

} // namespace prof::experiment
