#include "output/exports.hpp"

namespace prof {

WriteExport write_html, write_pprof, write_folded, write_speedscope, write_callgrind, write_trace;

std::span<const ExportFormat> export_formats() {
    static constexpr ExportFormat formats[] = {
        {.name = "html", .needs_times = true, .write = write_html},
        {.name = "pprof", .is_binary = true, .write = write_pprof},
        {.name = "folded", .write = write_folded},
        {.name = "speedscope", .needs_times = true, .write = write_speedscope},
        {.name = "callgrind", .write = write_callgrind},
        {.name = "trace", .needs_times = true, .write = write_trace},
    };
    return formats;
}

} // namespace prof
