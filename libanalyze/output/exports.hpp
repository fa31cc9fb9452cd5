// Formats that hold a whole profile rather than a report. A new one is a file, named here.
#pragma once

#include "views/view.hpp"

#include <iosfwd>

namespace prof {

struct ExportOptions {
    /// It adds up. It is shown first, or is the only one where the format holds just one.
    MetricId metric;
    std::vector<report::PathMapping> path_map;
    bool has_source = true; ///< Whether a format that can hold the text of sources does.
    bool is_mine = false;   ///< Library code was charged to own code.
    /// For pprof: samples are labelled with their thread and process, besides their own labels.
    bool names_owners = true;
    /// For Pyroscope, which refuses an old profile, and dates one without a start by its request.
    bool is_fresh = false;
};

/// The profile is already filtered, and `Function::name` is in the style that the user chose.
using WriteExport = void(const Profile &profile, const ExportOptions &options, std::ostream &out);

struct ExportFormat {
    std::string_view name;          ///< As given to `--format`.
    std::string_view extensions[2]; ///< That choose it for an output file.
    bool is_for_people;             ///< Python's own frames are then folded.
    bool needs_times;
    bool is_binary;      ///< Not for a terminal.
    bool takes_no_notes; ///< Hints and the like are not to be added to the profile's warnings.
    WriteExport *write;
};

WriteExport write_html, write_pprof, write_folded, write_speedscope, write_callgrind, write_trace,
    write_baseline, write_pyroscope;

inline constexpr ExportFormat export_formats[] = {
    {.name = "html",
     .extensions = {".html", ".htm"},
     .is_for_people = true,
     .needs_times = true,
     .write = write_html},
    {.name = "pprof", .extensions = {".pprof", ".pb.gz"}, .is_binary = true, .write = write_pprof},
    {.name = "pyroscope", .is_binary = true, .write = write_pyroscope},
    {.name = "folded", .extensions = {".folded"}, .write = write_folded},
    {.name = "speedscope",
     .extensions = {".speedscope.json"},
     .needs_times = true,
     .write = write_speedscope},
    {.name = "callgrind", .extensions = {".callgrind"}, .write = write_callgrind},
    {.name = "trace", .extensions = {".trace.json"}, .needs_times = true, .write = write_trace},
    {.name = "baseline", .takes_no_notes = true, .write = write_baseline},
};

} // namespace prof
