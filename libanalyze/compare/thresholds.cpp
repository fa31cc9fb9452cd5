#include "compare/thresholds.hpp"

#include <cmath>

namespace prof::compare {

Finding Thresholds::judge(const Estimate &estimate) const {
    Finding finding{estimate};
    // Exactly at a threshold is not above it, however the two were rounded.
    const double limit = allowed(estimate.base) + 1e-13 * estimate.base, growth = estimate.growth;
    if (estimate.is_significant() && growth > limit) {
        finding.verdict = Verdict::slower;
        finding.gate = growth - estimate.bound > limit ? Gate::established : Gate::regression;
    } else if (estimate.is_significant() && -growth > limit) {
        finding.verdict = Verdict::faster;
    } else if (growth + estimate.bound > limit) {
        finding.verdict = Verdict::unsure;
        finding.gate = Gate::open;
        // Margins shrink with the root of the data; the third is room for the estimate to move.
        const double to_pass = estimate.bound / std::max(limit - growth, limit / 3);
        const double shrinkage =
            1.3 * (growth > limit ? std::max(1.0, estimate.margin / growth) : to_pass);
        finding.data_needed =
            limit > 0 || growth > 0 ? std::max(1.5, shrinkage * shrinkage) : HUGE_VAL;
    }
    return finding;
}

Estimate recentered(Estimate estimate, double base, double growth) {
    estimate.base = base;
    estimate.growth = growth;
    estimate.low = base > 0 ? std::max(-1.0, (growth - estimate.margin) / base) : HUGE_VAL;
    estimate.high = base > 0 ? (growth + estimate.margin) / base : HUGE_VAL;
    return estimate;
}

} // namespace prof::compare
