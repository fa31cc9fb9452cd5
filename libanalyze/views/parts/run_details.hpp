// What `prof compare` needs beyond the entries of `--functions`, so that a saved report serves as
// well as its experiment. man/schemas/report.schema.json describes it.
#pragma once

#include "query/costs.hpp"
#include "views/view.hpp"

namespace prof::report {

/// One JSON object: each function's cost and each region's quantiles run by run, and a call tree of
/// bounded size. `sums` and `costs` are those of the whole profile.
std::string run_details_json(const ViewInput &input, const StackValues &sums,
                             const FunctionCosts &costs);

} // namespace prof::report
