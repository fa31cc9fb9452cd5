// Formats that hold a whole profile rather than a report.
#pragma once

#include "model/profile.hpp"

#include <iosfwd>
#include <span>

namespace prof {

struct ExportFormat {
    std::string_view name; ///< As given to `--format`.
    bool needs_times;
    bool is_binary; ///< Not for a terminal.
    /// The profile is already filtered, and `Function::name` is in the style that the user chose.
    /// `metric` adds up. It is shown first, or is the only one where the format holds just one.
    void (*write)(const Profile &profile, MetricId metric, std::ostream &out);
};

std::span<const ExportFormat> export_formats();

} // namespace prof
