// Whether a command can run beside others, and beside its partner on one CPU.
#pragma once

#include "model/profile.hpp"

namespace prof::compare {

/// How many pairs may run at once, each on a CPU of its own; 0 if not even the two sides may.
/// `profile` is of one run, recorded with `--io`. Files under `scratch` belong to that run alone.
size_t pairs_at_once(const Profile &profile, const std::string &scratch);

/// The CPUs that this process may use, starting with the one that it is on.
std::vector<size_t> usable_cpus();

} // namespace prof::compare
