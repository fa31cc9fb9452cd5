// The words with which reports and exports say how a run ended and how far to trust it.
#pragma once

#include "query/quality.hpp"

namespace prof {

/// The first that is not 0, so that one failed run or rank shows.
std::optional<int> overall_exit_status(const Profile &profile);
/// `exit 0`, `killed by SIGSEGV`
std::string ending_text(const Profile &profile);

/// `99.8% of CPU time sampled, 100% of stacks complete`
std::string quality_line(const Quality &quality);

} // namespace prof
