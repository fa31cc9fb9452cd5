// What a saved report says besides its costs: its metrics, what ran, and how far to trust it.
#pragma once

#include "load/saved/report_stream.hpp"
#include "model/measurement.hpp"

namespace prof {

/// Sets the metric of that name, and what the others tell. `traits` are those of `run_details`.
void read_saved_metric(const Json &listed_metrics, const Json &traits, const std::string &name,
                       Measurement &side);

/// The experiment, its filters and its quality.
void read_circumstances(const Json &report, Measurement &side);

} // namespace prof
