// What the timeline shows beside the samples, each in bounded number.
#pragma once

#include "output/exports/instances.hpp"
#include "output/html/condensed.hpp"

namespace prof {

struct TimelineItems {
    std::vector<RegionInstance> regions; ///< The longest, in the order of `region_instances`.
    std::vector<Mark> marks;
    std::vector<Gauge> gauges;      ///< With resident memory as `rss`. Each keeps its peak.
    std::vector<std::string> notes; ///< What was left out.
};

TimelineItems timeline_items(const Profile &profile, const CondensedProfile &condensed);

} // namespace prof
