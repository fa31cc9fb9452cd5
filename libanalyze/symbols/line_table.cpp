#include "symbols/line_table.hpp"

#include "symbols/elf_file.hpp"

#include <dwarf.h>

#include <algorithm>

namespace prof {
namespace {

/// Reads zeros past the end.
struct LineReader {
    std::string_view rest;

    std::string_view take(uint64_t size) {
        const std::string_view taken = rest.substr(0, size);
        rest.remove_prefix(taken.size());
        return taken;
    }

    template <class Number>
    Number fixed() {
        return read_plain<Number>(take(sizeof(Number)));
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
};

LineProgram read_line_header(std::string_view bytes) {
    LineReader unit{bytes};
    const auto short_length = unit.fixed<uint32_t>();
    const bool is_wide = short_length == UINT32_MAX;
    unit.rest = unit.take(is_wide ? unit.fixed<uint64_t>() : short_length);
    const auto version = unit.fixed<uint16_t>();
    unit.take(version >= 5 ? 2 : 0); // The sizes of an address and a segment.
    LineReader header{unit.take(is_wide ? unit.fixed<uint64_t>() : unit.fixed<uint32_t>())};

    LineProgram program{.code = unit};
    program.address_step = header.fixed<uint8_t>();
    header.take(version >= 4 ? 2 : 1); // Operations per instruction, and the default of is_stmt.
    program.line_base = header.fixed<int8_t>();
    program.line_range = header.fixed<uint8_t>();
    program.first_special = header.fixed<uint8_t>();
    program.operand_counts = header.rest;
    return program;
}

/// Runs one instruction. Returns whether it completes a row.
bool step_line_program(LineProgram &program, LineTable::Row &row) {
    LineReader &code = program.code;
    const auto opcode = code.fixed<uint8_t>();
    const auto advance = [&](uint64_t steps) { row.address += steps * program.address_step; };
    if (opcode >= program.first_special) {
        const int special = opcode - program.first_special;
        advance(special / program.line_range);
        row.line += program.line_base + special % program.line_range;
        return true;
    }
    switch (opcode) {
    case 0: {
        LineReader extended{code.take(code.varying())};
        const auto kind = extended.fixed<uint8_t>();
        if (kind == DW_LNE_set_address)
            row.address = extended.fixed<uint64_t>();
        return row.ends_sequence = kind == DW_LNE_end_sequence;
    }
    case DW_LNS_copy:
        return true;
    case DW_LNS_advance_pc:
        advance(code.varying());
        break;
    case DW_LNS_advance_line:
        row.line += uint32_t(code.varying(true));
        break;
    case DW_LNS_set_file:
        row.file = uint32_t(code.varying());
        break;
    case DW_LNS_const_add_pc:
        advance((255 - program.first_special) / program.line_range);
        break;
    case DW_LNS_fixed_advance_pc:
        row.address += code.fixed<uint16_t>();
        break;
    default:
        for (auto left = read_plain<uint8_t>(program.operand_counts, opcode - 1); left > 0; left--)
            code.varying();
    }
    return false;
}

} // namespace

LineTable::LineTable(std::string_view bytes) {
    LineProgram program = read_line_header(bytes);
    std::vector<Row> read;
    struct Sequence {
        size_t first, end;
    };
    std::vector<Sequence> sequences;
    size_t first = 0;
    for (Row row; program.line_range != 0 && !program.code.rest.empty();) {
        if (!step_line_program(program, row))
            continue;
        read.push_back(row);
        if (!row.ends_sequence)
            continue;
        if (was_kept_by_linker(read[first].address))
            sequences.push_back({first, read.size()});
        first = read.size();
        row = {};
    }

    std::stable_sort(sequences.begin(), sequences.end(), [&](Sequence left, Sequence right) {
        return read[left.first].address < read[right.first].address;
    });
    rows_.reserve(read.size());
    // Functions that the linker merged can each leave a sequence for the same code.
    for (const Sequence sequence : sequences)
        if (rows_.empty() || rows_.back().address <= read[sequence.first].address)
            rows_.insert(rows_.end(), read.data() + sequence.first, read.data() + sequence.end);
}

const LineTable::Row *LineTable::find(uint64_t address) const {
    const auto after = std::partition_point(rows_.begin(), rows_.end(),
                                            [&](const Row &row) { return row.address <= address; });
    return after == rows_.begin() || after[-1].ends_sequence ? nullptr : &after[-1];
}

const LineTable::Row *LineTable::first_at(uint64_t address) const {
    const Row *row = find(address);
    if (!row || row->address != address)
        return nullptr;
    while (row != rows_.data() && row[-1].address == address && !row[-1].ends_sequence)
        row--;
    return row;
}

} // namespace prof
