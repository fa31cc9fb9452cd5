// What `prof compare` needs beyond the rows of `--functions`, so that a saved report serves as
// well as its experiment. man/schemas/report.schema.json describes it.
#pragma once

#include "model/profile.hpp"

namespace prof::compare {

inline constexpr char run_details_key[] = "run_details";

/// How a node of the saved call tree hangs from its parent.
enum class CallKind { direct, inlined, indirect };

/// One JSON object: each function's cost and each region's quantiles run by
/// run, and a call tree of bounded size.
std::string run_details_json(const Profile &profile);

} // namespace prof::compare
