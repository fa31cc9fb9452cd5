// The list of the collector's own mappings, which tells them from the program's. Lock-free.
#pragma once

#include "arch/system.hpp"
#include "base/export.hpp"

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>

namespace prof::collector {

/// Set before the program's `mlockall`, after which a new mapping would count as locked memory.
extern std::atomic<bool> may_lock_new_mappings;

/// A writable mapping that is listed, and never locked. Returns it, or minus an error number.
long map_own(size_t bytes, int flags, long fd = -1, uint64_t offset = 0);

/// What a fork child finds in a mapping.
enum class AfterFork : uint8_t { copied, shared, wiped };

PROF_EXPORT void list_mapping(const void *start, size_t bytes,
                              AfterFork after_fork = AfterFork::copied);
/// For one that is listed, and private.
PROF_EXPORT void wipe_on_fork(const void *start);
void forget_mapping(const void *start);

/// A stretch of the list. The first is `own_mappings`.
struct MappingList {
    struct Entry {
        std::atomic<uintptr_t> start, bytes; ///< Both 0 while it is free.
        std::atomic<AfterFork> after_fork;
    };
    Entry entries[170];
    std::atomic<MappingList *> next;
};
extern PROF_EXPORT MappingList own_mappings;

/// Calls `visit(start, end)`, for all or `only` for some.
template <class Visit>
void for_each_own_mapping(Visit visit, std::optional<AfterFork> only = {}) {
    const uintptr_t page = arch::kernel_page_bytes();
    for (const MappingList *list = &own_mappings; list != nullptr; list = list->next)
        for (const MappingList::Entry &entry : list->entries)
            if (const uintptr_t start = entry.start, bytes = entry.bytes;
                bytes != 0 && start == entry.start && (!only || *only == entry.after_fork))
                visit(start, start + (bytes + page - 1) / page * page);
}

/// The end of the listed mapping that holds `address`, or 0.
uintptr_t end_of_own_mapping(uintptr_t address);

} // namespace prof::collector
