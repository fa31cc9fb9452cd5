// A cost, run by run, on one side or on both.
#pragma once

#include <cstddef>
#include <numeric>
#include <vector>

namespace prof::compare {

struct Series {
    std::vector<double> runs;
    double sampling_variance = 0; ///< Of the mean.
    double sample_worth = 0;      ///< What one more sample would add to the mean.

    double mean() const {
        return runs.empty() ? 0
                            : std::accumulate(runs.begin(), runs.end(), 0.0) /
                                  static_cast<double>(runs.size());
    }

    /// Adds a share of a cost or, with a negative one, takes away a share that it holds.
    void add(const Series &other, double share = 1) {
        runs.resize(other.runs.size());
        for (size_t run = 0; run < runs.size(); run++)
            runs[run] += share * other.runs[run];
        sampling_variance += share * other.sampling_variance;
        sample_worth = other.sample_worth;
    }
};

struct SeriesPair {
    Series base, next;

    void add(const SeriesPair &other, double share = 1) {
        base.add(other.base, share);
        next.add(other.next, share);
    }
};

} // namespace prof::compare
