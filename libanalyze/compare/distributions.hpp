// Quantiles, behind a header that is quick to compile.
#pragma once

namespace prof::compare {

/// The value that is exceeded with probability `tail`.
double normal_quantile(double tail);
double student_quantile(double tail, double degrees_of_freedom);

} // namespace prof::compare
