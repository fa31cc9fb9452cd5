// The words that all formats share. None of it is escaped.
#pragma once

#include "output/comparison/advice.hpp"

namespace prof::compare {

std::string_view name_of(Verdict verdict);
std::string_view name_of(Outcome outcome);
std::string_view name_of(Schedule schedule);
/// Only a time is slower or faster.
std::string_view word_for(Verdict verdict, Unit unit);

/// The kinds of time that make up the total, the one that grew most first.
std::vector<std::pair<std::string, Means>> changed_parts(const Comparison &comparison);

/// As a JSON number, or `null` if it is not finite.
std::string json_fraction(double value);

/// One finding, as the cells of a table.
struct Line {
    const Finding *finding;
    const FunctionFinding *function; ///< Null for the total or a region.
    std::string verdict, name, base, next, change, interval;
    std::string where;                ///< `gate.c:26`, or the module.
    std::string cost;                 ///< `self` or `total`, for a function.
    std::vector<std::string> details; ///< Its call path, and what it traded cost with.
    bool decides = false;             ///< The outcome rests on it.
    std::string benchmark;            ///< That it is, or that it belongs to; may be empty.
    double whole = 0;                 ///< The base's total, of which it is a part.

    /// Its name, after `indent` if it belongs under a benchmark.
    std::string nested_name(std::string_view indent) const {
        return std::string(function && !benchmark.empty() ? indent : "") + name;
    }

    /// `checksum: slower, +10.3% (+9.2% to +11.4%), 381 ms to 420 ms`
    std::string sentence() const;
};

/// The regions, the total, and then each function.
std::vector<Line> all_lines(const Comparison &comparison);

/// Those worth a reader's time: what changed and what keeps the outcome open.
struct Excerpt {
    std::vector<Line> lines;
    std::string rest; ///< What was left out; may be empty.
};
Excerpt excerpt(const Comparison &comparison, size_t most_functions);

/// Why the outcome is what it is, in one line.
std::string reason(const Comparison &comparison);
/// The runs and the thresholds.
std::string circumstances(const Comparison &comparison);
/// What was judged as own code; empty if every function was judged by itself.
std::string own_code_line(const Comparison &comparison);

} // namespace prof::compare
