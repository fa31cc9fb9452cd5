// Waits that have a time.
#pragma once

#include "query/values.hpp"

namespace prof {

/// The time that each row of a table of spans waited. Null if they are no waits.
const std::vector<int64_t> *waited_column(const Profile &profile, const Table &table);

/// A row's stack, less the call that waited if it ends in that.
StackId caller_stack(const Profile &profile, const Table &table, size_t row);

} // namespace prof
