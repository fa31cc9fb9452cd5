#pragma once

#include "sigsafe/export.hpp"

#include <cstdint>
#include <ctime>

namespace prof::collector {

/// The vDSO's `clock_gettime`, which no sanitizer or fake-time library stands in front of.
extern int (*vdso_clock_gettime)(clockid_t, timespec *);

/// CLOCK_MONOTONIC in ns: the time in every record.
PROF_EXPORT uint64_t now();

} // namespace prof::collector
