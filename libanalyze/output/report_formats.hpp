// Formats that write a report. None of them knows a view.
#pragma once

#include "model/report.hpp"

#include <iosfwd>
#include <span>

namespace prof::report {

struct Screen {
    size_t width = 100;
    bool is_terminal = false;
    bool has_colour = false;
};

struct Format {
    std::string_view name; ///< As given to `--format`.
    bool is_for_people;    ///< Views then pick and fold their rows.
    bool holds_warnings;
    void (*write)(const Report &report, const Screen &screen, std::ostream &out);
};

void write_text(const Report &report, const Screen &screen, std::ostream &out);
void write_json(const Report &report, const Screen &screen, std::ostream &out);
void write_csv(const Report &report, const Screen &screen, std::ostream &out);
void write_markdown(const Report &report, const Screen &screen, std::ostream &out);

/// What `write_json` writes.
std::string as_json(const Report &report);

inline constexpr Format formats[] = {
    {"text", true, true, write_text},
    {"json", false, true, write_json},
    {"csv", false, false, write_csv},
    {"markdown", true, true, write_markdown},
};

} // namespace prof::report
