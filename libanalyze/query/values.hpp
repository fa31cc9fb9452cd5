// The values of all metrics, for one thing or for many.
#pragma once

#include "model/profile.hpp"

#include <span>

namespace prof {

/// One value for each metric of a profile, at `MetricId::index`.
using Values = std::span<const int64_t>;

/// Combines two values of a metric by its fold.
inline void fold_value(Metric::Fold fold, int64_t &into, int64_t value) {
    if (fold == Metric::Fold::sum)
        into += value;
    else if (value != 0 && (into == 0 || (fold == Metric::Fold::minimum) == (value < into)))
        into = value;
}

bool is_zero(Values values);
/// Null if the table does not have the metric.
const std::vector<int64_t> *metric_column(const Table &table, MetricId metric);
bool holds_metric(std::span<const Table> tables, MetricId metric);
/// The innermost function, inlined or not.
FunctionId leaf_function(const Profile &profile, StackId stack);

/// `Values` for each of a number of rows, all zero at first.
class ValueGrid {
public:
    ValueGrid() = default;
    ValueGrid(const IdVector<Metric> &metrics, size_t rows);

    size_t size() const { return rows_; }
    void resize(size_t rows);
    Values operator[](size_t row) const { return {&cells_[row * folds_.size()], folds_.size()}; }
    int64_t at(size_t row, MetricId metric) const { return (*this)[row][metric.index]; }

    /// Folds in every metric.
    void add(size_t row, Values values);
    void add(size_t row, const Table &table, size_t table_row);
    void add(size_t row, MetricId metric, int64_t value) {
        fold_value(folds_[metric.index], cells_[row * folds_.size() + metric.index], value);
    }
    /// Adds only the metrics that sum, which is what a caller inherits.
    void add_sums(size_t row, Values values);

private:
    std::vector<Metric::Fold> folds_;
    std::vector<int64_t> cells_;
    size_t rows_ = 0;
};

/// The sum of every row; 0 for a metric that does not sum.
std::vector<int64_t> totals_of(const Profile &profile);

/// The rows of some tables, summed by stack.
struct StackValues {
    std::vector<StackId> stacks; ///< Each once, and only those that have a value.
    ValueGrid values;            ///< `values[i]` belongs to `stacks[i]`.
};
StackValues sum_by_stack(const Profile &profile, std::span<const Table> tables);

/// Numbers from 0, with few gaps; none for a row that belongs to no group.
using GroupOfRow = std::function<std::optional<uint32_t>(const Table &table, size_t row)>;
std::vector<StackValues> sum_by_group_and_stack(const Profile &profile, const GroupOfRow &group_of);

/// All rows, summed into `groups` by the number that `group_of` gives their context.
ValueGrid sum_by_context(const Profile &profile, size_t groups,
                         const std::function<uint32_t(const Context &)> &group_of);

/// The metric to show first: a `primary` one that is not all zero, or else `cpu`.
MetricId default_metric(const Profile &profile);

} // namespace prof
