// Each is defined in the file of its name.
#pragma once

#include "views/view.hpp"

namespace prof::report {

MakeView functions_view, calltree_view, callers_view, callers_callees_view, lines_view, pcs_view,
    source_view, disasm_view, modules_view, threads_view, processes_view, ranks_view, timeline_view,
    marks_view, regions_view, frames_view, leaks_view, locks_view, io_view, summary_view;

} // namespace prof::report
