// What `prof compare` needs beyond the rows of `--functions`, so that a saved report serves as
// well as its experiment. man/schemas/report.schema.json describes it.
#pragma once

#include "model/profile.hpp"

namespace prof::report {

/// One JSON object: each function's cost and each region's quantiles run by
/// run, and a call tree of bounded size.
std::string run_details_json(const Profile &profile);

} // namespace prof::report
