// Numbers the distinct pairs of two ids. A tree of millions of nodes finds its children with it,
// for which `std::unordered_map` takes several times the time and memory.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace prof {

class PairIndex {
public:
    /// Counts from 0, so a result equal to the `size()` before the call means a new pair.
    uint32_t number(uint32_t first, uint32_t second) {
        if (2 * pairs_.size() >= slots_.size())
            grow();
        const uint64_t pair = uint64_t{first} << 32 | second;
        uint32_t &slot = find(pair);
        if (slot == empty) {
            slot = static_cast<uint32_t>(pairs_.size());
            pairs_.push_back(pair);
        }
        return slot;
    }
    size_t size() const { return pairs_.size(); }

private:
    static constexpr uint32_t empty = UINT32_MAX;

    uint32_t &find(uint64_t pair) {
        size_t at = pair * 0x9e3779b97f4a7c15 >> (64 - std::countr_zero(slots_.size()));
        while (slots_[at] != empty && pairs_[slots_[at]] != pair)
            at = (at + 1) & (slots_.size() - 1);
        return slots_[at];
    }

    void grow() {
        slots_.assign(slots_.empty() ? 64 : 2 * slots_.size(), empty);
        for (uint32_t number = 0; number < pairs_.size(); number++)
            find(pairs_[number]) = number;
    }

    std::vector<uint64_t> pairs_;
    std::vector<uint32_t> slots_;
};

} // namespace prof
