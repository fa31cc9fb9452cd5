// The collector's own memory. All of it is zeroed, costs nothing until touched, and is copied by
// fork. Safe in any thread and in signal handlers. Every function returns null when memory is out.
#pragma once

#include "base/mappings.hpp"

#include <atomic>
#include <cstddef>

namespace prof::collector {

/// Whole pages, for what is large or is given back.
PROF_EXPORT void *map_pages(size_t bytes);
PROF_EXPORT void unmap_pages(void *pages, size_t bytes);

/// What `pages` points to, mapped by the first caller.
template <class T>
T *map_once(std::atomic<T *> &pages, size_t bytes, AfterFork after_fork = AfterFork::copied) {
    T *mapped = pages.load(std::memory_order_acquire);
    if (mapped != nullptr)
        return mapped;
    auto *fresh = static_cast<T *>(map_pages(bytes));
    if (fresh != nullptr && after_fork == AfterFork::wiped)
        wipe_on_fork(fresh);
    if (fresh == nullptr || pages.compare_exchange_strong(mapped, fresh))
        return fresh;
    unmap_pages(fresh, bytes);
    return mapped;
}

/// A 16-byte aligned block that lasts as long as the process.
PROF_EXPORT void *allocate_forever(size_t bytes);

} // namespace prof::collector
