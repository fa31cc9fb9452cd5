// Finds the innermost of a set of address ranges, which may nest.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace prof {

struct AddressRange {
    uint64_t start = 0, end = 0;

    bool holds(uint64_t address) const { return address >= start && address < end; }
};

template <class Value>
class RangeIndex {
public:
    struct Entry : AddressRange {
        Value value;
        uint32_t enclosing; ///< The range that was still open where this one starts.
    };

    /// Of equal ranges, the one added last is the innermost.
    void add(AddressRange range, Value value) {
        if (range.start < range.end)
            entries_.push_back({range, value, none});
    }

    /// Call it between `add` and `find`.
    void sort() {
        const auto outer_first = [](const Entry &left, const Entry &right) {
            return left.start != right.start ? left.start < right.start : left.end > right.end;
        };
        if (!std::is_sorted(entries_.begin(), entries_.end(), outer_first))
            std::stable_sort(entries_.begin(), entries_.end(), outer_first);
        for (uint32_t i = 0; i < entries_.size(); i++)
            entries_[i].enclosing = first_open(i - 1, entries_[i].start);
    }

    /// Null where no range holds the address.
    const Entry *find(uint64_t address) const {
        const auto after = std::partition_point(entries_.begin(), entries_.end(),
                                                [&](const Entry &e) { return e.start <= address; });
        const uint32_t found = first_open(uint32_t(after - entries_.begin()) - 1, address);
        return found == none ? nullptr : &entries_[found];
    }

    const std::vector<Entry> &entries() const { return entries_; }

private:
    static constexpr uint32_t none = UINT32_MAX;

    uint32_t first_open(uint32_t index, uint64_t address) const {
        while (index != none && entries_[index].end <= address)
            index = entries_[index].enclosing;
        return index;
    }

    std::vector<Entry> entries_;
};

} // namespace prof
