// A view turns a profile into sections of a report. A new one is a file, named in catalog.cpp.
#pragma once

#include "base/typed_values.hpp"
#include "model/measurement.hpp"
#include "model/report.hpp"
#include "query/call_tree.hpp"

#include <memory>

namespace prof::report {

struct PathMapping {
    std::string from, to;
};

struct ViewOptions {
    MetricId metric; ///< None to leave the choice to the view.
    std::optional<SortKey> sort;
    std::optional<size_t> limit; ///< 0 for all entries.
    std::optional<double> min_share;
    bool is_for_people = false; ///< Pick and fold entries, where programs get them all.
    size_t width = 100;
    std::vector<PathMapping> path_map;
    std::vector<std::string> debug_directories;
    bool use_debuginfod = false;
    std::string filters; ///< As typed; empty for the whole profile.
    bool has_inlines = true;
    bool is_mine = false;                  ///< Library code was charged to own code.
    std::vector<MetricId> untimed_metrics; ///< Those that a filter had to leave out.
    std::vector<TimeRange> time_ranges;    ///< Of --time.
};

/// Cheap to copy into `Section::entries`. What it refers to outlives the report.
struct ViewInput {
    const Profile &profile;
    const ViewOptions &options;
    Values totals;
    MetricId metric;
    std::string argument;
    FunctionId function; ///< What a `FUNC` argument names.
    std::shared_ptr<const IdVector<Function, Origin>> origins;
};

/// Adds sections, and perhaps warnings and next steps. Throws `Error` if its data is missing.
using MakeView = void(const ViewInput &input, Report &report);

struct ViewNeeds {
    bool times = false;
    /// The metric that it shows first, and the flag of `prof collect` that records it.
    std::string_view metric, recorded_by;
    bool is_by_time_alone = false;   ///< It tells CPU samples apart by nothing but stack and time.
    bool interpreter_frames = false; ///< It is about machine code, so Python's own frames stay.
};

struct View {
    std::string_view option;
    std::string_view argument; ///< Its placeholder; empty if it takes none.
    std::string_view help;
    MakeView *make;
    ViewNeeds needs;

    bool takes_function() const { return argument == "FUNC"; }
};

/// The default comes first.
std::span<const View> all_views();

} // namespace prof::report
