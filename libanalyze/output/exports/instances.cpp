#include "output/exports/instances.hpp"

#include "output/quantity.hpp"

#include <algorithm>
#include <fmt/core.h>
#include <map>

namespace prof {

std::vector<RegionInstance> region_instances(const Profile &profile) {
    std::vector<RegionInstance> instances;
    for (const Region &region : profile.regions)
        for (const RegionFrame &frame : region.frames)
            instances.push_back({&region, &frame});
    std::ranges::stable_sort(instances, {}, [](const RegionInstance &instance) {
        return std::pair(instance.frame->start, -instance.frame->end);
    });
    return instances;
}

std::vector<std::string> missing_instance_notes(const Profile &profile) {
    struct Counts {
        int64_t kept = 0, all = 0;
    };
    std::map<std::string_view, Counts> by_name;
    for (const Region &region : profile.regions) {
        by_name[region.name].kept += std::ssize(region.frames);
        by_name[region.name].all += static_cast<int64_t>(region.count);
    }
    std::vector<std::string> notes;
    for (const auto &[name, counts] : by_name)
        if (counts.kept < counts.all)
            notes.push_back(fmt::format("Only {} of the {} instances of region {} are included.",
                                        format_count(counts.kept), format_count(counts.all), name));
    return notes;
}

} // namespace prof
