// The header of a DWARF line program. libdw reads its file table only together with all of its
// rows, which is slow, and of no use to `LineTable`.
#pragma once

#include "symbols/elf_file.hpp"

#include <elfutils/libdw.h>

namespace prof {

/// Reads zeros past the end.
struct LineReader {
    std::string_view rest;

    std::string_view take(uint64_t size) {
        const std::string_view taken = rest.substr(0, size);
        rest.remove_prefix(taken.size());
        return taken;
    }

    std::string_view text() { return string_at(take(string_at(rest, 0).size() + 1), 0); }

    template <class Number>
    Number fixed() {
        Number value = 0;
        if (rest.size() >= sizeof value)
            std::memcpy(&value, rest.data(), sizeof value);
        rest.remove_prefix(std::min(rest.size(), sizeof value));
        return value;
    }

    uint64_t varying(bool is_signed = false) {
        uint64_t value = 0;
        for (unsigned shift = 0; shift < 64;) {
            const auto byte = fixed<uint8_t>();
            value |= uint64_t(byte & 0x7f) << shift;
            shift += 7;
            if (!(byte & 0x80))
                return is_signed && (byte & 0x40) && shift < 64 ? value | UINT64_MAX << shift
                                                                : value;
        }
        return value;
    }
};

struct LineProgram {
    uint8_t address_step = 0, line_range = 0, first_special = 0;
    int8_t line_base = 0;
    std::string_view operand_counts;
    LineReader code;
    uint16_t version = 0;
    bool is_wide = false; ///< Offsets have 64 bits.
    LineReader tables;    ///< Of folders, then of files.
};

/// A unit's program; it has no code if the unit has none of its own, as in a `.dwo` file.
LineProgram line_program_of(Dwarf_Die unit);

/// A unit's source files by their index, each with its folder, which may be relative.
std::vector<std::string> source_files_of(Dwarf_Die unit);

} // namespace prof
