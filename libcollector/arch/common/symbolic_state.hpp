// The registers and the stack during a dry run, in terms of what they held at its start.
#pragma once

#include "arch/instruction.hpp"

#include <iterator>

namespace prof::arch {

/// Each processor's `DryRun` builds on it. Registers have the numbers that its decoder gives them.
template <uint16_t count>
class SymbolicState {
protected:
    /// A first value, plus an offset, and then up to twice the word there plus another.
    struct Value {
        uint16_t origin; ///< A register as it was at the start, or a number for something unknown.
        uint16_t loads;
        int32_t offsets[3];

        bool is_known() const { return origin < count; }
        /// They differ by a constant.
        bool is_near(const Value &other) const {
            return origin == other.origin && loads == other.loads &&
                   (loads < 1 || offsets[0] == other.offsets[0]) &&
                   (loads < 2 || offsets[1] == other.offsets[1]);
        }
        int64_t minus(const Value &other) const {
            return int64_t{offsets[loads]} - other.offsets[loads];
        }
        bool is(const Value &other) const { return is_near(other) && minus(other) == 0; }
    };
    struct Stored {
        Value address, value;
    };

    void reset() {
        for (uint16_t number = 0; number < count; number++)
            registers[number] = {number, 0, {}};
        stored_count = 0;
        last_unknown = count;
    }

    Value unknown() {
        last_unknown = last_unknown == UINT16_MAX ? count : last_unknown + 1;
        return {last_unknown, 0, {}};
    }

    void clobber(unsigned bits) {
        for (; bits != 0; bits &= bits - 1)
            registers[__builtin_ctz(bits)] = unknown();
    }

    Value plus(Value value, int32_t offset) {
        int32_t &last = value.offsets[value.loads];
        return __builtin_add_overflow(last, offset, &last) ? unknown() : value;
    }

    Value word_at(Value address) {
        if (!address.is_known() || address.loads == 2)
            return unknown();
        address.offsets[++address.loads] = 0;
        return address;
    }

    Value load(const Value &address) {
        for (unsigned index = 0; index < stored_count; index++)
            if (stored[index].address.is(address))
                return stored[index].value;
        return word_at(address);
    }

    /// A new address is remembered only while fewer than `room` are.
    void store(const Value &address, const Value &value, unsigned room) {
        unsigned index = 0;
        while (index < stored_count && !stored[index].address.is(address))
            index++;
        if (index == stored_count && stored_count >= room)
            return;
        stored[index] = {address, value};
        stored_count += index == stored_count ? 1 : 0;
    }

    static Place place_of(const Value &value, const Value *cfa) {
        if (!value.is_known())
            return {};
        const uint8_t base = dwarf_number(value.origin);
        if (value.loads == 0)
            return {value.offsets[0], 0, base, false};
        const auto addend = static_cast<int16_t>(value.offsets[value.loads]);
        Value address = value;
        address.loads--;
        if (addend != value.offsets[value.loads])
            return {};
        if (cfa != nullptr && address.is_near(*cfa))
            return {static_cast<int32_t>(address.minus(*cfa)), addend, Place::from_cfa, true};
        return value.loads == 1 ? Place{value.offsets[0], addend, base, true} : Place{};
    }

    /// Fills in `kept` and `slots`.
    void describe_preserved(const Value &cfa, WayOut &way) const {
        constexpr int32_t word = word_bytes;
        for (uint16_t number = 0; number < count; number++)
            if (dwarf_number(number) != Place::nowhere && registers[number].is({number, 0, {}}))
                way.kept = static_cast<RegisterBits>(way.kept | 1U << dwarf_number(number));
        // DWARF and the processors agree on the numbers of these.
        for (size_t index = 0; index < std::size(preserved_registers); index++) {
            const Place place = place_of(registers[preserved_registers[index]], &cfa);
            if (place.base == Place::from_cfa && place.addend == 0 && place.offset % word == 0 &&
                place.offset < 0 && place.offset >= -UINT8_MAX * word)
                way.slots[index] = static_cast<uint8_t>(place.offset / -word);
        }
    }

    Value registers[count];
    Stored stored[32];
    unsigned stored_count;

private:
    uint16_t last_unknown;
};

} // namespace prof::arch
