// Each is an `ExportFormat::write`, in a file of its own.
#pragma once

#include "model/profile.hpp"

#include <ostream>

namespace prof {

void write_html(const Profile &profile, MetricId metric, std::ostream &out);
void write_pprof(const Profile &profile, MetricId metric, std::ostream &out);
void write_folded(const Profile &profile, MetricId metric, std::ostream &out);
void write_speedscope(const Profile &profile, MetricId metric, std::ostream &out);
void write_callgrind(const Profile &profile, MetricId metric, std::ostream &out);
void write_trace(const Profile &profile, MetricId metric, std::ostream &out);

} // namespace prof
