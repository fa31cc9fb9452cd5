// A section as people see it: its columns, with numbers put into words. Text is not yet escaped.
#pragma once

#include "model/report.hpp"
#include "output/report/formats.hpp"

namespace prof::report {

struct ShownCell {
    std::string text;
    std::vector<std::string> items; ///< Of a list, whose `text` has them joined.
    double share = 0;
};

struct ShownEntry {
    std::vector<ShownCell> cells;
    uint32_t depth = 0;
    bool is_faint = false;
    std::string guide, guide_below; ///< Before its name, and before further lines of its name.
};

struct ShownColumn : Column {
    bool is_number = false;
};

/// A cost becomes two columns, the parts of an entry follow it, and empty columns are left out.
struct ShownTable {
    std::vector<ShownColumn> columns;
    std::vector<ShownEntry> entries;
};

ShownTable show_table(const Report &report, const Section &section);

/// A picture in block characters, with its axes but without its title.
std::vector<std::string> draw_chart(const Chart &chart);

enum class Ink { plain, bold, faint, hot, warm, bar };

/// `text` is terminal-safe.
std::string painted(const Screen &screen, Ink ink, const std::string &text);

/// A paragraph that fits the screen; nothing for an empty text.
void write_wrapped(const std::string &text, size_t indent, Ink ink, const Screen &screen,
                   std::ostream &out);

/// Lays it out for a terminal.
void write_text_table(ShownTable table, const Screen &screen, std::ostream &out);

} // namespace prof::report
