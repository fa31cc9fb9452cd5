#include "sigsafe/time.hpp"

#include "sigsafe/kernel.hpp"

namespace prof::collector {

int (*vdso_clock_gettime)(clockid_t, timespec *) = nullptr;

uint64_t now() {
    if (vdso_clock_gettime == nullptr)
        return kernel::read_clock(CLOCK_MONOTONIC);
    timespec time{};
    vdso_clock_gettime(CLOCK_MONOTONIC, &time);
    return kernel::to_ns(time);
}

} // namespace prof::collector
