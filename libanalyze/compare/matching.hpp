// The functions and call trees of two builds, side by side.
#pragma once

#include "compare/estimate.hpp"

namespace prof::compare {

/// A cost in the mean run of each side.
struct Means {
    double base = 0, next = 0;

    /// `speed` is the drift to cancel, as in `Estimate`.
    double growth(double speed) const { return next / speed - base; }

    Means &operator+=(const Means &other) {
        base += other.base;
        next += other.next;
        return *this;
    }
};

/// Named as in the new build, where that has it.
struct MatchedFunction : FunctionName {
    SeriesPair self, total;
    bool is_inlined = false; ///< On either side.
    std::string base_name;   ///< Which differs if the sides were saved with other `--names`.
    bool is_library = false;
    /// The library code in its self cost: by the function that it called, then by the leaf.
    std::map<std::string, std::map<std::string, Means>> library;

    bool is_on_one_side() const { return total.base.mean() == 0 || total.next.mean() == 0; }
};

struct MatchedCall {
    uint32_t parent = nobody; ///< An earlier call.
    uint32_t function = nobody;
    bool is_inlined = false; ///< On either side.
    bool is_indirect = false;
    Means self, total;
};

/// How much of one function's self cost lies somewhere.
struct Part {
    uint32_t function;
    Means cost;
};

struct Matched {
    SeriesPair whole;
    std::vector<MatchedFunction> functions;
    std::vector<MatchedCall> calls; ///< Empty unless both sides have a tree.

    Part self_part(uint32_t function) const;
    /// Adds a part's cost in each run, taking it to be a steady share of its function's.
    void add_part(SeriesPair &to, const Part &part, double sign = 1) const;
    /// The self costs that make up a function's total. Without a tree, those of all functions that
    /// are small enough to be its callees.
    std::vector<Part> parts_under(uint32_t function) const;
};

/// Pairs functions by the most of name, file and module that still tells them apart, so that
/// addresses, folders, the program's name and clone suffixes do not matter.
Matched match(const Measurement &base, const Measurement &next);

} // namespace prof::compare
