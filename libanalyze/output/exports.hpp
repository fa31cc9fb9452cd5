// Formats that hold a whole profile rather than a report. A new one is a file, named in
// exports.cpp.
#pragma once

#include "model/profile.hpp"

#include <iosfwd>
#include <span>

namespace prof {

/// The profile is already filtered, and `Function::name` is in the style that the user chose.
/// `metric` adds up. It is shown first, or is the only one where the format holds just one.
using WriteExport = void(const Profile &profile, MetricId metric, std::ostream &out);

struct ExportFormat {
    std::string_view name; ///< As given to `--format`.
    bool needs_times;
    bool is_binary; ///< Not for a terminal.
    WriteExport *write;
};

std::span<const ExportFormat> export_formats();

} // namespace prof
