// Numbers distinct keys. For millions of them, `std::unordered_map` takes several times the time
// and memory.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace prof {

class KeyIndex {
public:
    static constexpr uint32_t none = UINT32_MAX;

    /// Counts from 0, so a result equal to the `size()` before the call means a new key.
    uint32_t number(uint64_t key) {
        if (2 * keys_.size() >= slots_.size())
            grow();
        uint32_t &slot = slots_[place_of(key)];
        if (slot == none) {
            slot = static_cast<uint32_t>(keys_.size());
            keys_.push_back(key);
        }
        return slot;
    }
    uint32_t number(uint32_t first, uint32_t second) {
        return number(uint64_t{first} << 32 | second);
    }
    uint32_t find(uint64_t key) const { return slots_.empty() ? none : slots_[place_of(key)]; }

    size_t size() const { return keys_.size(); }
    /// By number.
    const std::vector<uint64_t> &keys() const { return keys_; }

private:
    size_t place_of(uint64_t key) const {
        // Keys that count up get neighbouring slots, and a collision steps over such a run.
        constexpr uint64_t run = 16;
        const uint64_t hash = (key / run ^ key >> 29) * 0x9e3779b97f4a7c15;
        const size_t mask = slots_.size() - 1;
        size_t at = ((hash >> std::countl_zero(mask)) + key % run) & mask;
        while (slots_[at] != none && keys_[slots_[at]] != key)
            at = (at + run + 1) & mask;
        return at;
    }

    void grow() {
        slots_.assign(slots_.empty() ? 16 : 2 * slots_.size(), none);
        for (uint32_t number = 0; number < keys_.size(); number++)
            slots_[place_of(keys_[number])] = number;
    }

    std::vector<uint64_t> keys_;
    std::vector<uint32_t> slots_;
};

} // namespace prof
