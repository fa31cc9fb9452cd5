#include "output/html/timeline_items.hpp"

#include "text/quantity.hpp"

#include <algorithm>
#include <fmt/core.h>
#include <map>

namespace prof {
namespace {

constexpr size_t most_region_instances = 20'000;
constexpr size_t most_marks = 2'000;
constexpr size_t most_gauges_of_a_name = 4;
constexpr size_t most_gauge_points = 1'000;

void note_if_fewer(TimelineItems &items, size_t shown, size_t all, std::string_view what) {
    if (shown < all)
        items.notes.push_back(fmt::format("The timeline shows {} of the {} {}.",
                                          format_count(static_cast<int64_t>(shown)),
                                          format_count(static_cast<int64_t>(all)), what));
}

void add_longest_regions(const Profile &profile, const CondensedProfile &condensed,
                         TimelineItems &items) {
    std::vector<RegionInstance> &regions = items.regions = region_instances(profile);
    const size_t all = regions.size();
    // Those of several threads would overlap in the lane that they share.
    std::erase_if(regions, [&](const RegionInstance &instance) {
        return condensed.lanes[condensed.lane_of[instance.frame->thread]].threads.size() > 1;
    });
    std::ranges::stable_sort(regions, {}, [](const RegionInstance &instance) {
        return instance.frame->start - instance.frame->end;
    });
    regions.resize(std::min(regions.size(), most_region_instances));
    std::ranges::stable_sort(regions, {},
                             [](const RegionInstance &instance) { return instance.frame->start; });
    items.notes = missing_instance_notes(profile);
    note_if_fewer(items, regions.size(), all, "recorded region instances, preferring the longest");
}

void add_spread_marks(const Profile &profile, TimelineItems &items) {
    const size_t stride = profile.marks.size() / (most_marks + 1) + 1;
    for (size_t index = 0; index < profile.marks.size(); index += stride)
        items.marks.push_back(profile.marks[index]);
    note_if_fewer(items, items.marks.size(), profile.marks.size(), "marks, evenly spread");
}

/// Keeps the highest of each run of points.
Gauge thinned_gauge(const Gauge &gauge) {
    Gauge thinned{gauge.name, gauge.unit, gauge.process};
    const size_t stride = gauge.values.size() / (most_gauge_points + 1) + 1;
    for (size_t point = 0; point < gauge.values.size(); point++) {
        if (point % stride == 0) {
            thinned.times.push_back(gauge.times[point]);
            thinned.values.push_back(gauge.values[point]);
        } else if (gauge.values[point] > thinned.values.back()) {
            thinned.times.back() = gauge.times[point];
            thinned.values.back() = gauge.values[point];
        }
    }
    return thinned;
}

void add_highest_gauges(const Profile &profile, TimelineItems &items) {
    IdVector<Process, Gauge> resident;
    for (const ProcessId process : profile.processes.ids())
        resident.add({"rss", Unit::bytes, process});
    for (const Usage &usage : profile.usage) {
        resident[usage.process].times.push_back(usage.time);
        resident[usage.process].values.push_back(usage.rss_bytes);
    }

    std::map<std::string, std::vector<std::pair<int64_t, const Gauge *>>> peaks_by_name;
    const std::vector<Gauge> *const sources[] = {&profile.gauges, &resident};
    for (const std::vector<Gauge> *gauges : sources)
        for (const Gauge &gauge : *gauges)
            if (gauge.values.size() > 1)
                peaks_by_name[gauge.name].emplace_back(std::ranges::max(gauge.values), &gauge);

    for (auto &[name, peaks] : peaks_by_name) {
        std::ranges::stable_sort(peaks, {}, [](const auto &peak) { return -peak.first; });
        const size_t shown = std::min(peaks.size(), most_gauges_of_a_name);
        for (size_t rank = 0; rank < shown; rank++)
            items.gauges.push_back(thinned_gauge(*peaks[rank].second));
        note_if_fewer(items, shown, peaks.size(), name + " curves, those with the highest peaks");
    }
}

} // namespace

TimelineItems timeline_items(const Profile &profile, const CondensedProfile &condensed) {
    TimelineItems items;
    add_longest_regions(profile, condensed, items);
    add_spread_marks(profile, items);
    add_highest_gauges(profile, items);
    return items;
}

} // namespace prof
