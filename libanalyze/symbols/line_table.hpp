// The rows of one DWARF line program. libdw sorts all sequences together, so the rows of a function
// that the linker discarded, which start at address 0, would mix with those of real code.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace prof {

/// Linkers leave the debug data of discarded code at address 0 or 1, or at the very top.
inline bool was_kept_by_linker(uint64_t start) {
    return start > 1 && start < UINT64_MAX - 1;
}

class LineTable {
public:
    struct Row {
        uint64_t address = 0;
        uint32_t file = 1; ///< An index into the unit's file table.
        uint32_t line = 1;
        bool ends_sequence = false;
    };

    LineTable() = default;
    /// `bytes` is `.debug_line` from the program's header on. Keeps what is whole of a damaged one.
    explicit LineTable(std::string_view bytes);

    /// The row that covers an address; null if none does.
    const Row *find(uint64_t address) const;
    /// The first of the rows at exactly this address; null if there is none.
    const Row *first_at(uint64_t address) const;

private:
    std::vector<Row> rows_;
};

} // namespace prof
