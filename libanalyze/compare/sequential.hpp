// When to look at the runs so far, and how sure to be before stopping.
#pragma once

#include "compare/comparison.hpp"

namespace prof::compare {

/// Every look spends part of the risk, and the parts add up to the whole, so stopping early makes
/// no error more likely than it is for one look at the end.
class SequentialRule {
public:
    /// Looks grow rarer, since each costs risk and time.
    bool is_look_due(size_t pairs) const { return pairs >= next_look_; }
    /// The early looks share half of the risk.
    Risk spend_on_early_look(size_t pairs);
    /// What is left, for the look at the end of the budget.
    Risk remaining() const;

    /// Whether more runs would be wasted after an early look.
    static bool is_settled(const Comparison &comparison);

private:
    size_t next_look_ = 3;
    int looks_ = 0;
    double spent_ = 0;
};

} // namespace prof::compare
