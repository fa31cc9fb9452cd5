// The kinds of data that `prof collect` can record beside CPU time.
#pragma once

#include "format/layout.hpp"

#include <string_view>

namespace prof {

struct DataKind {
    /// Gives its option `--NAME`, its folder in libcollector/kinds, and so `libprof-NAME.so`.
    std::string_view name;
    format::Kind bit;
    std::string_view help;
    std::string_view metrics; ///< Those that its library records, with spaces between them.
    uint32_t needs = 0;       ///< The bits of other kinds that its option turns on.
};

/// In the order in which they are preloaded.
inline constexpr DataKind data_kinds[] = {
    {"calls", format::calls, "Count and time calls (needs -finstrument-functions)",
     "calls call_time call_shortest call_longest"},
    {"heap", format::heap, "Allocations, the peak and leaks",
     "allocations allocated peak leaked leaked_blocks temporary"},
    {"locks", format::locks, "Time blocked on locks", "lock_wait lock_waits"},
    {"io", format::io, "Calls, bytes and time of I/O",
     "io_wait io_calls io_errors read_bytes write_bytes"},
    {"wall", format::wall, "Elapsed time, with all waiting", "wall sleep",
     format::locks | format::io},
};

} // namespace prof
