// A huge array of which only the touched pages exist.
//
// Lock-free and re-entrant. Entries never move, start as zeros, and are zeros again in a fork
// child, at no cost to fork. It must start zeroed.
#pragma once

#include "base/arena.hpp"

#include <bit>
#include <span>

namespace prof::collector {

template <class Entry, unsigned index_bits>
class SparseArray {
public:
    /// Null if nothing near `index` was ever made.
    Entry *find(uint64_t index) const {
        if (index >> index_bits != 0)
            return nullptr;
        const Branch *branch = root_[root_slot(index)].load(std::memory_order_acquire);
        if (branch == nullptr)
            return nullptr;
        Entry *leaf = branch[branch_slot(index)].load(std::memory_order_acquire);
        return leaf != nullptr ? leaf + leaf_slot(index) : nullptr;
    }

    /// Null if `index` is out of range or memory is out.
    Entry *make(uint64_t index) {
        Entry *entry = find(index);
        return __builtin_expect(entry != nullptr, 1) ? entry : make_leaf(index);
    }

    /// Calls `visit(first_index, entries)` for each stretch that was made, in order.
    template <class Visit>
    void for_each_leaf(Visit visit) const {
        for (uint64_t top = 0; top < 1U << root_bits; top++)
            if (const Branch *branch = root_[top])
                for (uint64_t slot = 0; slot < 1U << branch_bits; slot++)
                    if (Entry *leaf = branch[slot])
                        visit((top << branch_bits | slot) << leaf_bits,
                              std::span(leaf, size_t{1} << leaf_bits));
    }

    /// How many entries lie before this one in memory.
    static size_t neighbours_before(uint64_t index) { return leaf_slot(index); }

private:
    using Branch = std::atomic<Entry *>;
    static constexpr size_t leaf_bytes = 1 << 20;
    static constexpr unsigned leaf_bits = std::bit_width(leaf_bytes / sizeof(Entry)) - 1;
    static constexpr unsigned root_bits = (index_bits - leaf_bits) / 2;
    static constexpr unsigned branch_bits = index_bits - leaf_bits - root_bits;

    static size_t root_slot(uint64_t index) { return index >> (leaf_bits + branch_bits); }
    static size_t branch_slot(uint64_t index) { return (index >> leaf_bits) % (1U << branch_bits); }
    static size_t leaf_slot(uint64_t index) { return index % (1U << leaf_bits); }

    [[gnu::noinline]] Entry *make_leaf(uint64_t index) {
        if (index >> index_bits != 0)
            return nullptr;
        Branch *branch = map_once(root_[root_slot(index)], sizeof(Branch) << branch_bits);
        if (branch != nullptr)
            map_once(branch[branch_slot(index)], leaf_bytes, AfterFork::wiped);
        return find(index);
    }

    std::atomic<Branch *> root_[1U << root_bits];
};

} // namespace prof::collector
