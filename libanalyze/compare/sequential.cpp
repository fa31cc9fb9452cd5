#include "compare/sequential.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace prof::compare {
namespace {

Risk share_of_risk(double share) {
    return {Risk().interval * share, Risk().pass * share};
}

/// A function that is still open may hold most of what the total or a caller is blamed for.
bool has_open_suspect(const Comparison &comparison) {
    double blamed = comparison.total.is_regression() ? comparison.total.estimate.growth : HUGE_VAL;
    double suspected = 0;
    for (const FunctionFinding &function : comparison.functions)
        if (function.is_regression() && function.is_by_total)
            blamed = std::min(blamed, function.estimate.growth);
        else if (function.gate == Gate::open)
            suspected = std::max(suspected, function.self.growth);
    return suspected > blamed * 2 / 3;
}

} // namespace

Risk SequentialRule::spend_on_early_look(size_t pairs) {
    next_look_ = pairs + std::max<size_t>(2, pairs / 3);
    looks_++;
    const double spent = 0.5 * looks_ / (looks_ + 6);
    return share_of_risk(spent - std::exchange(spent_, spent));
}

Risk SequentialRule::remaining() const {
    return share_of_risk(1 - spent_);
}

bool SequentialRule::is_settled(const Comparison &comparison) {
    if (comparison.outcome == Outcome::regression)
        return std::ranges::count(comparison.deciding(), Gate::established, &Finding::gate) > 0 &&
               (!comparison.regions.empty() || !has_open_suspect(comparison));
    const bool has_lasting_problem =
        std::ranges::any_of(comparison.problems, [](const Problem &problem) {
            return problem.weight == Problem::Weight::bars_verdict && problem.code != "no-data";
        });
    const bool is_all_clear = std::ranges::all_of(
        comparison.deciding(), [](const Finding *finding) { return finding->gate == Gate::clear; });
    return has_lasting_problem || is_all_clear;
}

} // namespace prof::compare
