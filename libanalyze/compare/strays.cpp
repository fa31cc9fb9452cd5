#include "compare/strays.hpp"

#include <algorithm>
#include <cmath>

namespace prof::compare {
namespace {

constexpr size_t fewest_pairs = 5;

// A stray is further from the usual difference than all three of these.
constexpr double least_share_of_run = 0.03;
constexpr double usual_distances = 8;
constexpr double sampling_errors = 6;

double median_of(std::vector<double> values) {
    std::ranges::sort(values);
    return values[values.size() / 2];
}

/// Differences are taken as shares of their pair's runs, which cancels the machine's drift.
std::vector<size_t> strays_in(const SeriesPair &cost, const SeriesPair &whole,
                              double sampling_error) {
    std::vector<double> distances;
    for (size_t pair = 0; pair < whole.base.runs.size(); pair++)
        distances.push_back(2 * (cost.next.runs[pair] - cost.base.runs[pair]) /
                            (whole.base.runs[pair] + whole.next.runs[pair] + 1));
    const double usual = median_of(distances);
    for (double &distance : distances)
        distance = std::abs(distance - usual);
    const double limit = std::max({least_share_of_run, usual_distances * median_of(distances),
                                   sampling_errors * sampling_error});
    std::vector<size_t> strays;
    for (size_t pair = 0; pair < distances.size(); pair++)
        if (distances[pair] > limit)
            strays.push_back(pair);
    return strays;
}

} // namespace

std::vector<Stray> stray_pairs(const Matched &matched) {
    const SeriesPair &whole = matched.whole;
    const size_t count = whole.base.runs.size();
    if (count < fewest_pairs || whole.next.runs.size() != count)
        return {};
    std::map<size_t, Stray> strays;
    const auto search = [&](const SeriesPair &cost, const std::string &name, double error) {
        std::map<size_t, Stray> more = strays;
        for (const size_t pair : strays_in(cost, whole, error))
            more.emplace(pair, Stray{pair, name, cost.next.runs[pair] / cost.base.runs[pair] - 1});
        // More than a few are how the program behaves.
        if (more.size() <= (count + 7) / 8)
            strays = std::move(more);
    };
    search(whole, "", 0);
    for (const MatchedFunction &function : matched.functions) {
        const SeriesPair &self = function.self;
        const double variance_of_mean = self.base.sampling_variance + self.next.sampling_variance;
        search(self, function.name,
               std::sqrt(variance_of_mean * static_cast<double>(count)) / (whole.base.mean() + 1));
    }
    std::vector<Stray> ascending;
    for (const auto &entry : strays)
        ascending.push_back(entry.second);
    return ascending;
}

} // namespace prof::compare
