// Formats that write a report. None of them knows a view. A new one is a file, named here.
#pragma once

#include "model/report.hpp"

#include <iosfwd>

namespace prof::report {

struct Screen {
    size_t width = 100;
    bool is_terminal = false;
    bool has_colour = false;
};

using WriteReport = void(const Report &report, const Screen &screen, std::ostream &out);

struct Format {
    std::string_view name;          ///< As given to `--format`.
    std::string_view extensions[2]; ///< That choose it for an output file.
    bool is_for_people;             ///< Views then pick and fold their entries.
    bool holds_warnings;
    WriteReport *write;
};

WriteReport write_text, write_json, write_csv, write_markdown;

/// The default comes first.
inline constexpr Format formats[] = {
    {.name = "text", .is_for_people = true, .holds_warnings = true, .write = write_text},
    {.name = "json", .extensions = {".json"}, .holds_warnings = true, .write = write_json},
    {.name = "csv", .extensions = {".csv"}, .write = write_csv},
    {.name = "markdown",
     .extensions = {".md"},
     .is_for_people = true,
     .holds_warnings = true,
     .write = write_markdown},
};

} // namespace prof::report
