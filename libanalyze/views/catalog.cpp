#include "views/catalog.hpp"

namespace prof::report {

std::span<const View> all_views() {
    static constexpr View views[] = {
        {"functions", "", "Each function's own and total cost (the default)", functions_view},
        {"calltree", "", "The call tree, from the top", calltree_view},
        {"callers", "", "The call tree, from the hot functions to their callers", callers_view},
        {"threads", "", "Cost by thread", threads_view},
        {"processes", "", "The process tree, with command lines", processes_view},
        {"summary", "", "What ran, where, and what it used", summary_view},
    };
    return views;
}

} // namespace prof::report
