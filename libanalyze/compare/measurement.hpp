// One side of a comparison: one metric of a saved report, run by run.
#pragma once

#include "compare/series.hpp"
#include "query/bounded_tree.hpp"
#include "query/quality.hpp"

#include <map>

namespace prof::compare {

inline constexpr char run_details_key[] = "run_details";

inline constexpr uint32_t nobody = UINT32_MAX;

struct FunctionName {
    std::string name, full_name, module, file;
    uint32_t line = 0;

    /// A row such as `<unsampled>`, which is no code of the program's.
    bool is_stand_in() const {
        return module.empty() && name.starts_with('<') && name.ends_with('>');
    }
};

struct MeasuredFunction : FunctionName {
    Series self, total;
    bool is_inlined = false;
};

struct MeasuredCall {
    uint32_t parent = nobody; ///< An earlier call.
    uint32_t function = nobody;
    CallKind kind = CallKind::direct;
    double self = 0; ///< In the mean run.
};

struct Measurement {
    Metric metric;
    size_t runs = 1; ///< A series has one value, their mean, if they were not kept apart.
    Series whole;
    std::vector<MeasuredFunction> functions;
    std::vector<MeasuredCall> calls; ///< Empty if the report has no tree.
    /// By region, then by `median` or `p95`.
    std::map<std::string, std::map<std::string, Series>> regions;

    std::vector<std::string> command;
    std::string directory, host, cpu_model;
    int64_t cpu_count = 0, interval_ns = 0;
    std::optional<int> exit_status = 0; ///< Of the first run that did not end well.
    Quality quality;
    bool is_cut = false;    ///< Some of its functions were left out.
    bool is_edited = false; ///< Its rows disagree with its run details, which were set aside.
};

/// Reads the JSON of `prof display --functions`. Throws an `Error` that starts with `source`.
Measurement read_measurement(std::string_view json, const std::string &metric,
                             const std::string &source);

} // namespace prof::compare
