// A set of 64-bit hashes, each with an id.
//
// Lock-free and re-entrant: an entry is one word, so it is never half inserted. It grows by adding
// levels, never by moving entries, and is bounded at about 2.7 million of them. It must start
// zeroed. Two hashes are taken as equal when 40 bits and their position agree.
#pragma once

#include "base/arena.hpp"
#include "base/kernel.hpp"

#include <atomic>
#include <sys/mman.h>

namespace prof::collector {

class IdIndex {
public:
    static constexpr uint32_t max_id = (1U << 24) - 1;

    /// The id of `hash`. If it is new, `create()` gives one from 1 to `max_id`, or 0 to fail; when
    /// two threads race, both create and one wins. 0 when the index is full.
    template <class Create>
    uint32_t find_or_add(uint64_t hash, Create create) {
        const uint64_t tag = hash & ~uint64_t{max_id};
        uint32_t created = 0;
        for (unsigned level = 0; level < level_count; level++) {
            if (level == first_large_level)
                prefetch_large_levels(hash);
            Entry *entries = level_entries(level);
            for (size_t probe = 0; entries != nullptr && probe < max_probes; probe++) {
                Entry &entry = entries[(hash + probe) & (level_size(level) - 1)];
                uint64_t seen = entry.load(std::memory_order_acquire);
                if (seen == 0) {
                    if (created == 0 && (created = create()) == 0)
                        return 0;
                    if (entry.compare_exchange_strong(seen, tag | created))
                        return created;
                }
                if ((seen & ~uint64_t{max_id}) == tag)
                    return static_cast<uint32_t>(seen & max_id);
            }
        }
        return created;
    }

    /// Only while no other thread uses it, as in a fork child.
    void clear() {
        for (unsigned level = 0; level < level_count; level++) {
            // Not unmapped, since fork may have interrupted a look-up. Locked pages are abandoned.
            Entry *entries = levels_[level].load();
            if (entries != nullptr &&
                kernel::call(SYS_madvise, entries, level_bytes(level), MADV_DONTNEED) < 0)
                levels_[level] = nullptr;
        }
    }

private:
    using Entry = std::atomic<uint64_t>;
    static constexpr unsigned level_count = 7, first_large_level = 3;
    static constexpr size_t max_probes = 16;

    static constexpr size_t level_size(unsigned level) { return size_t{512} << (2 * level); }
    static constexpr size_t level_bytes(unsigned level) {
        return level_size(level) * sizeof(Entry);
    }

    /// So that their cache misses overlap.
    void prefetch_large_levels(uint64_t hash) const {
        constexpr size_t line_entries = 8;
        for (unsigned level = first_large_level; level < level_count; level++)
            if (const Entry *entries = levels_[level].load(std::memory_order_relaxed))
                for (size_t probe = 0; probe <= max_probes; probe += line_entries)
                    __builtin_prefetch(entries + ((hash + probe) & (level_size(level) - 1)));
    }

    Entry *level_entries(unsigned level) { return map_once(levels_[level], level_bytes(level)); }

    std::atomic<Entry *> levels_[level_count];
};

} // namespace prof::collector
