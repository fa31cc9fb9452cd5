#include "compare/drift.hpp"

#include <algorithm>
#include <cmath>

namespace prof::compare {
namespace {

// Standard deviations, relative to the cost.
constexpr double least_run_noise = 0.004;    ///< Between two runs, however quiet the machine.
constexpr double least_session_drift = 0.02; ///< Between two experiments of several runs each.
constexpr double uneven_drift = 1.0 / 3;     ///< Of the drift: not all code feels it alike.

constexpr double outlier_deviations = 3;
constexpr double plausible_drift_deviations = 3.5;
constexpr double clear_majority = 2.0 / 3;

double square(double value) {
    return value * value;
}

double harmonic_runs(const SeriesPair &cost) {
    return 2 / (1 / static_cast<double>(cost.base.runs.size()) +
                1 / static_cast<double>(cost.next.runs.size()));
}

bool has_cost_in_every_run(const SeriesPair &cost, const SeriesPair &whole) {
    const auto has_cost = [](const Series &side, const Series &all) {
        return std::ranges::min(side.runs) > 0.01 * all.mean();
    };
    return has_cost(cost.base, whole.base) && has_cost(cost.next, whole.next);
}

/// What each run would have cost if its reference had cost `level`.
Series normalized(Series cost, const Series &reference, double level) {
    const double scale = level / reference.mean();
    cost.sampling_variance +=
        square(cost.mean() / reference.mean()) * std::max(0.0, reference.sampling_variance);
    cost.sampling_variance *= square(scale);
    cost.sample_weight *= scale;
    for (size_t run = 0; run < cost.runs.size(); run++)
        cost.runs[run] *= level / reference.runs[run];
    return cost;
}

SeriesPair normalized(const SeriesPair &cost, const SeriesPair &reference) {
    const double level = reference.base.mean();
    return {normalized(cost.base, reference.base, level),
            normalized(cost.next, reference.next, level)};
}

/// The ratio of new to base that half of the cost exceeds.
double median_ratio(const Matched &matched) {
    std::vector<std::pair<double, double>> ratios;
    double rest = 0;
    for (uint32_t function = 0; function < matched.functions.size(); function++)
        if (const Means cost = matched.self_part(function).cost; cost.base > 0 && cost.next > 0) {
            ratios.emplace_back(cost.next / cost.base, std::min(cost.base, cost.next));
            rest += ratios.back().second / 2;
        }
    std::ranges::sort(ratios);
    for (const auto &[ratio, weight] : ratios)
        if ((rest -= weight) <= 0)
            return ratio;
    return 1;
}

} // namespace

Noise noise_of_whole(const SeriesPair &whole, const Design &design) {
    Noise noise{.is_paired = design.is_paired};
    if (design.is_exact) {
        noise.sampling_factor = 0;
        return noise;
    }
    if (design.is_estimate)
        return noise;
    const double runs = harmonic_runs(whole);
    noise.least_variance = square(least_run_noise) / runs;
    if (runs == 1) {
        noise.systematic_variance = square(lone_run_drift);
        return noise;
    }
    noise.sampling_factor = design.is_clocked ? 0 : 1;
    // Two experiments may differ by as much as two runs do, and no number of runs averages that
    // out.
    if (!design.is_paired)
        noise.systematic_variance =
            std::max({square(least_session_drift), square(lone_run_drift / runs),
                      relative_variance(whole, false) * runs});
    return noise;
}

DriftModel::DriftModel(const Matched &matched, const Design &design, const Estimator &estimator)
    : matched_(matched), design_(design), estimator_(estimator),
      whole_noise_(noise_of_whole(matched.whole, design)), is_outlier_(matched.functions.size()),
      steady_(matched.whole) {
    drift_variance_ = whole_noise_.least_variance;
    design_.follows_cpu_speed &= has_cost_in_every_run(matched.whole, matched.whole);
    if (!design_.follows_cpu_speed)
        return;
    drift_variance_ = std::max(drift_variance_, relative_variance(matched.whole, design.is_paired));
    possible_drift_ = drift_variance_;
    // A few runs may agree by chance. Sharing a CPU leaves little drift, whatever they say.
    if (const double runs = harmonic_runs(matched.whole); runs > 1 && !design.shares_cpu)
        possible_drift_ *=
            square(student_quantile(0.002, design.is_paired ? runs - 1 : 2 * runs - 2) /
                   normal_quantile(0.002));
    possible_drift_ += whole_noise_.systematic_variance;
    find_outliers();
}

void DriftModel::find_outliers() {
    const size_t count = matched_.functions.size();
    std::vector<double> variances(count);
    for (uint32_t function = 0; function < count; function++) {
        const SeriesPair &self = matched_.functions[function].self;
        const double product = self.base.mean() * self.next.mean();
        variances[function] = std::max(
            self.base.sampling_variance + self.next.sampling_variance + product * square(0.005),
            product * relative_variance(normalized(self, matched_.whole), design_.is_paired));
    }
    double ratio = median_ratio(matched_);
    for (int round = 0; round < 3; round++) {
        steady_ = matched_.whole;
        for (uint32_t function = 0; function < count; function++) {
            const Means cost = matched_.self_part(function).cost;
            is_outlier_[function] = square(cost.next - ratio * cost.base) >
                                    square(outlier_deviations) * variances[function];
            if (is_outlier_[function])
                steady_.add(matched_.functions[function].self, -1);
        }
        if (!has_cost_in_every_run(steady_, matched_.whole))
            break;
        ratio = steady_.next.mean() / steady_.base.mean();
    }
    double largest = 0;
    for (uint32_t function = 0; function < count; function++)
        if (const double cost = matched_.self_part(function).cost.base;
            !is_outlier_[function] && cost > largest) {
            largest = cost;
            largest_steady_ = function;
        }
}

DriftModel::Reference DriftModel::reference(SeriesPair cost, bool is_broad) const {
    if (!has_cost_in_every_run(cost, matched_.whole))
        return {.variance = HUGE_VAL};
    const double base = cost.base.mean(), next = cost.next.mean(), drift = std::log(next / base);
    // More than the machine could have done is a change in the program.
    if (square(drift / plausible_drift_deviations) > possible_drift_)
        return {.variance = HUGE_VAL};
    // The change in a small or lopsided reference may be all its own, and so may a lack of
    // change, where a gain happens to match the drift.
    const double systematic = !is_broad ? square(drift) + whole_noise_.systematic_variance / 4
                              : whole_noise_.systematic_variance > 0 ? square(uneven_drift * drift)
                                                                     : 0;
    const double sampling =
        cost.base.sampling_variance / square(base) + cost.next.sampling_variance / square(next);
    return {std::move(cost), systematic, systematic + sampling};
}

Estimate DriftModel::as_measured(const SeriesPair &cost) const {
    Noise noise = whole_noise_;
    noise.least_variance = drift_variance_;
    const double whole = matched_.whole.base.mean() + matched_.whole.next.mean();
    if (design_.is_clocked && whole > 0 && harmonic_runs(cost) > 1)
        noise.sampling_factor = std::max(0.0, 1 - (cost.base.mean() + cost.next.mean()) / whole);
    return estimator_.estimate(cost, noise);
}

Estimate DriftModel::against(const SeriesPair &cost, const Reference &reference) const {
    Estimate estimate = estimator_.estimate(normalized(cost, reference.cost),
                                            {.is_paired = design_.is_paired,
                                             .least_variance = whole_noise_.least_variance,
                                             .systematic_variance = reference.systematic_variance});
    estimate.speed = reference.cost.next.mean() / reference.cost.base.mean();
    return estimate;
}

Estimate DriftModel::of(const SeriesPair &cost, const std::vector<Part> &parts) const {
    if (!design_.follows_cpu_speed)
        return as_measured(cost);
    SeriesPair rest = matched_.whole, steady_rest = steady_;
    rest.add(cost, -1);
    steady_rest.add(cost, -1);
    double largest = largest_steady_ == nobody ? 0 : matched_.self_part(largest_steady_).cost.base;
    for (const Part &part : parts) {
        if (part.function == largest_steady_)
            largest -= part.cost.base;
        if (is_outlier_[part.function])
            matched_.add_part(steady_rest, part);
    }
    const double steady_cost = steady_rest.base.mean();
    const bool is_broad = steady_cost >= clear_majority * matched_.whole.base.mean() &&
                          largest <= clear_majority * steady_cost;
    const Reference steady = reference(std::move(steady_rest), is_broad),
                    all = reference(std::move(rest), false);
    const Reference &best = steady.variance <= all.variance ? steady : all;
    return best.variance < possible_drift_ ? against(cost, best) : as_measured(cost);
}

Estimate DriftModel::of_self(uint32_t function) const {
    return of(matched_.functions[function].self, {matched_.self_part(function)});
}

Estimate DriftModel::of_total(uint32_t function) const {
    const SeriesPair &total = matched_.functions[function].total;
    // Finding the parts takes a pass over the tree, and those of a small function hardly matter.
    const bool is_large = design_.follows_cpu_speed &&
                          total.next.mean() + total.base.mean() > 0.01 * matched_.whole.base.mean();
    return of(total, is_large ? matched_.parts_under(function)
                              : std::vector{matched_.self_part(function)});
}

} // namespace prof::compare
