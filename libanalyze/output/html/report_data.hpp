#pragma once

#include "model/profile.hpp"

namespace prof {

/// The JSON that the report's scripts read. Its size is bounded, whatever the profile's.
std::string html_report_data(const Profile &profile, MetricId metric);

} // namespace prof
