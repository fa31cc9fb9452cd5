#include "compare/sequential.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace prof::compare {
namespace {

Risk share_of_risk(double share) {
    return {Risk().interval * share, Risk().pass * share};
}

} // namespace

std::vector<size_t> stray_pairs(const SeriesPair &whole) {
    const size_t count = whole.base.runs.size();
    if (count < 5 || whole.next.runs.size() != count)
        return {};
    const auto median = [](std::vector<double> values) {
        std::ranges::sort(values);
        return values[values.size() / 2];
    };
    std::vector<double> distances;
    for (size_t pair = 0; pair < count; pair++)
        distances.push_back(std::log((whole.next.runs[pair] + 1) / (whole.base.runs[pair] + 1)));
    const double usual = median(distances);
    for (double &distance : distances)
        distance = std::abs(distance - usual);
    const double limit = std::max(0.03, 8 * median(distances));
    std::vector<size_t> strays;
    for (size_t pair = 0; pair < count; pair++)
        if (distances[pair] > limit)
            strays.push_back(pair);
    // More than a few are how the program behaves.
    return strays.size() <= (count + 7) / 8 ? strays : std::vector<size_t>();
}

Risk SequentialRule::spend_on_early_look(size_t pairs) {
    next_look_ = pairs + std::max<size_t>(1, pairs / 3);
    looks_++;
    const double spent = 0.5 * looks_ / (looks_ + 6);
    return share_of_risk(spent - std::exchange(spent_, spent));
}

Risk SequentialRule::remaining() const {
    return share_of_risk(1 - spent_);
}

bool SequentialRule::is_settled(const Comparison &comparison) {
    if (comparison.outcome == Outcome::regression)
        return std::ranges::any_of(comparison.deciding(), [](const Finding *finding) {
            return finding->gate == Gate::established;
        });
    const bool has_lasting_problem =
        std::ranges::any_of(comparison.problems, [](const Problem &problem) {
            return problem.weight == Problem::Weight::bars_verdict && problem.code != "no-data";
        });
    const bool is_all_clear = std::ranges::all_of(
        comparison.deciding(), [](const Finding *finding) { return finding->gate == Gate::clear; });
    return has_lasting_problem || is_all_clear;
}

} // namespace prof::compare
