#include "base/mappings.hpp"

#include "base/kernel.hpp"

#include <sys/mman.h>

namespace prof::collector {
namespace {

long map_unlocked(size_t bytes, int flags, long fd, uint64_t offset) {
    constexpr int access = PROT_READ | PROT_WRITE;
    if (!may_lock_new_mappings)
        return kernel::call(SYS_mmap, 0, bytes, access, flags, fd, offset);
    // A mapping that grows stays as it is, whatever the rule for new ones.
    const long seed = kernel::call(SYS_mmap, 0, arch::page_bytes, access, flags, fd, offset);
    if (seed < 0)
        return seed;
    kernel::call(SYS_munlock, seed, arch::page_bytes);
    const long grown = kernel::call(SYS_mremap, seed, arch::page_bytes, bytes, MREMAP_MAYMOVE);
    if (grown < 0)
        kernel::call(SYS_munmap, seed, arch::page_bytes);
    return grown;
}

MappingList *next_list(MappingList &list) {
    MappingList *next = list.next;
    if (next != nullptr)
        return next;
    auto *fresh = kernel::to_pointer<MappingList>(
        map_unlocked(sizeof(MappingList), MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    if (fresh == nullptr)
        return nullptr;
    fresh->entries[0].start = reinterpret_cast<uintptr_t>(fresh);
    fresh->entries[0].bytes = sizeof(MappingList);
    if (list.next.compare_exchange_strong(next, fresh))
        return fresh;
    kernel::call(SYS_munmap, fresh, sizeof(MappingList));
    return next;
}

MappingList::Entry *find_entry(const void *start) {
    for (MappingList *list = &own_mappings; list != nullptr; list = list->next)
        for (MappingList::Entry &entry : list->entries)
            if (entry.start.load(std::memory_order_relaxed) == reinterpret_cast<uintptr_t>(start))
                return &entry;
    return nullptr;
}

} // namespace

std::atomic<bool> may_lock_new_mappings;
MappingList own_mappings;

long map_own(size_t bytes, int flags, long fd, uint64_t offset) {
    const long result = map_unlocked(bytes, flags, fd, offset);
    if (result >= 0)
        list_mapping(reinterpret_cast<void *>(result), bytes,
                     (flags & MAP_SHARED) != 0 ? AfterFork::shared : AfterFork::copied);
    return result;
}

void list_mapping(const void *start, size_t bytes, AfterFork after_fork) {
    for (MappingList *list = &own_mappings; list != nullptr; list = next_list(*list))
        for (MappingList::Entry &entry : list->entries)
            if (uintptr_t none = 0;
                entry.start.load(std::memory_order_relaxed) == 0 &&
                entry.start.compare_exchange_strong(none, reinterpret_cast<uintptr_t>(start))) {
                entry.after_fork = after_fork;
                entry.bytes = bytes;
                return;
            }
}

void wipe_on_fork(const void *start) {
    if (MappingList::Entry *entry = find_entry(start)) {
        entry->after_fork = AfterFork::wiped;
        kernel::call(SYS_madvise, start, entry->bytes.load(), MADV_WIPEONFORK);
    }
}

void forget_mapping(const void *start) {
    if (MappingList::Entry *entry = find_entry(start)) {
        entry->bytes = 0;
        entry->start = 0;
    }
}

uintptr_t end_of_own_mapping(uintptr_t address) {
    uintptr_t found = 0;
    for_each_own_mapping([&](uintptr_t start, uintptr_t end) {
        if (address >= start && address < end)
            found = end;
    });
    return found;
}

} // namespace prof::collector
