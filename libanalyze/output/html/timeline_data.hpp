// What the timeline shows beside the samples, each in bounded number.
#pragma once

#include "output/html/condensed.hpp"

#include <nlohmann/json_fwd.hpp>

namespace prof {

/// Adds the lanes, regions, marks and gauges to the page's data. Returns notes on what it left out.
std::vector<std::string> add_timeline_data(const Profile &profile,
                                           const CondensedProfile &condensed, nlohmann::json &data);

} // namespace prof
