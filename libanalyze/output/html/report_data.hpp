// The parts of the JSON that the report's scripts read. report_data.js describes it.
#pragma once

#include "base/json_writer.hpp"
#include "output/html/condensed.hpp"
#include "views/view.hpp"

namespace prof {

/// Adds the runs, lanes, regions, marks and gauges. Returns notes on what it left out.
std::vector<std::string> add_timeline_data(const Profile &profile,
                                           const CondensedProfile &condensed, JsonWriter &json);

/// Adds each source file's path, and its text around the frames, for the costliest functions first.
/// `total` has the functions' total costs.
void add_source_data(const report::ViewInput &input, const PageFrames &frames,
                     const ValueGrid &total, bool with_text, JsonWriter &json);

/// Adds the tables that the page shows just as the terminal does: leaks and parallel regions.
void add_whole_run_tables(const Profile &profile, JsonWriter &json);

} // namespace prof
