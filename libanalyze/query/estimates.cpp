#include "query/estimates.hpp"

#include "base/wording.hpp"
#include "model/measurement.hpp"

#include <cmath>
#include <fmt/format.h>
#include <fmt/ranges.h>

namespace prof {
namespace {

std::string error_text(const Metric &metric, double value, double error) {
    // Beyond 100%, a ± would reach below zero.
    if (error >= value)
        return fmt::format("{} at most {}", metric.name,
                           format_quantity(std::llround(value + error), metric.unit));
    const double percent = std::max(0.1, 100 * error / value);
    return fmt::format("{} ±{:.{}f}%", metric.name, percent, percent < 10 ? 1 : 0);
}

} // namespace

std::optional<std::string> estimates_note(const Profile &profile, Values totals) {
    constexpr double deviations = 1.96;
    int64_t interval = 0;
    std::vector<std::string> errors;
    for (const MetricId id : profile.metrics.ids()) {
        const Metric &metric = profile.metrics[id];
        if (!metric.is_estimate)
            continue;
        interval = std::max(interval, metric.period);
        const MetricId variance = profile.find_metric(variance_name(metric.name));
        if (!variance || totals[id.index] <= 0)
            continue;
        const CostSums sums{.value = static_cast<double>(totals[id.index]),
                            .variance = static_cast<double>(totals[variance.index])};
        // The small blocks that no sample met may be worth as much as one.
        const auto unseen = static_cast<double>(metric.period);
        const double error =
            deviations * std::sqrt(std::max(variance_of_estimate(metric, sums), unseen * unseen));
        errors.push_back(error_text(metric, sums.value, error));
    }
    if (interval == 0)
        return {};
    return fmt::format("the heap's figures are estimates, from one block in every {} allocated{}",
                       format_bytes(interval),
                       errors.empty()
                           ? "; none was sampled, so try a smaller --heap-interval"
                           : fmt::format("; with 95% confidence, {}", fmt::join(errors, ", ")));
}

} // namespace prof
