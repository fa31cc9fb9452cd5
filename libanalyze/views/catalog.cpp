// The one place that names the views.
#include "views/view.hpp"

namespace prof::report {

MakeView functions_view, calltree_view, callers_view, callers_callees_view, lines_view, pcs_view,
    source_view, disasm_view, modules_view, threads_view, processes_view, ranks_view, timeline_view,
    marks_view, regions_view, frames_view, leaks_view, locks_view, io_view, parallel_view,
    truncated_view, summary_view;

namespace {

constexpr ViewNeeds timed{.times = true}, native{.interpreter_frames = true};

constexpr ViewNeeds recorded(std::string_view metric, std::string_view flag) {
    return {.metric = metric, .recorded_by = flag};
}

} // namespace

std::span<const View> all_views() {
    static constexpr View views[] = {
        {"functions", "", "Each function's own and total cost (the default)", functions_view},
        {"calltree", "", "The call tree, from the top", calltree_view},
        {"callers", "", "The call tree, from the hot functions to their callers", callers_view},
        {"callers-callees", "FUNC", "Who calls a function, and what it calls",
         callers_callees_view},
        {"lines", "", "Cost by source line", lines_view},
        {"pcs", "", "Cost by instruction", pcs_view, native},
        {"source", "FUNC", "A function's source, with the cost of each line", source_view},
        {"disasm", "FUNC", "A function's instructions, with their cost", disasm_view},
        {"modules", "", "Cost by executable and library", modules_view},
        {"threads", "", "Cost by thread", threads_view},
        {"processes", "", "The process tree, with command lines", processes_view},
        {"ranks", "", "Each MPI rank, and each function's imbalance", ranks_view},
        {"timeline",
         "",
         "CPU and memory over time",
         timeline_view,
         {.times = true, .is_by_time_alone = true}},
        {"marks", "", "What happened from each mark to the next", marks_view, timed},
        {"regions", "", "The count and durations of each region", regions_view},
        {"frames", "REGION", "A region's slowest instances, and why", frames_view, timed},
        {"leaks", "", "Memory that was never freed, by stack", leaks_view,
         recorded("leaked", "--heap")},
        {"locks", "", "Waiting, by lock and stack", locks_view, recorded("lock_wait", "--locks")},
        {"io", "", "Input and output, by file and stack", io_view, recorded("io_wait", "--io")},
        {"parallel", "", "Imbalance and waiting, by OpenMP region", parallel_view},
        {"truncated", "", "Why stacks are incomplete, and where their walks ended", truncated_view,
         native},
        {"summary", "", "What ran, where, and what it used", summary_view},
    };
    return views;
}

} // namespace prof::report
