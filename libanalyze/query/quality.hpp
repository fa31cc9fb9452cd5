// How far a profile can be trusted.
#pragma once

#include "model/profile.hpp"

namespace prof {

struct Quality {
    std::string clock;          ///< `perf`, `timer` or `off`; `mixed` if the launches differ.
    double cpu_sampled = 1;     ///< The share of CPU time that is not `<unsampled>` or `<lost>`.
    double complete_stacks = 1; ///< The share of samples whose walk reached the thread's root.
    uint64_t lost_events = 0;
    std::vector<Warning> warnings;
};

Quality quality_of(const Profile &profile);

} // namespace prof
