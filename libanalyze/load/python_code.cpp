#include "load/python_code.hpp"

#include "model/python.hpp"
#include "store/records.hpp"

#include <fmt/format.h>

namespace prof::experiment {

PythonCode::PythonCode(std::string_view records) {
    each_record<format::PythonCodeRecord>(records, [&](const auto &record, std::string_view tail) {
        const std::string_view table = tail.substr(0, record.table_bytes);
        tail.remove_prefix(table.size());
        codes_.emplace(record.id, Code{record, table, take_text(tail), take_text(tail)});
    });
}

LocationId PythonCode::location(format::Frame frame, CodeTables &code) {
    if (frame == format::out_of_step_frame)
        return code.stand_in(stand_in::out_of_step);
    const auto found = codes_.find(format::python_code_of(frame));
    if (found == codes_.end())
        return code.stand_in(stand_in::unknown_python);
    auto &[record, table, name, path, lines] = found->second;
    if (!lines)
        lines.emplace(table, record.first_line, record.minor_version);
    // What sets a call up has no line, and belongs to the `def`.
    const uint32_t line = lines->line_at(format::python_offset_of(frame));
    const std::string symbol(name.empty() ? "<unnamed>" : name), file(path);
    return code.script_location({symbol, symbol, std::to_string(record.first_line), file,
                                 record.first_line, file, line != 0 ? line : record.first_line});
}

void PythonCode::add_paths_to(std::set<std::string> &paths) const {
    for (const auto &[id, code] : codes_)
        paths.emplace(code.path);
}

namespace {

enum PythonTrait : uint8_t { evaluates = 1, has_script = 2, has_unknown = 4, is_out_of_step = 8 };

IdVector<StackNode, uint8_t> python_traits(const Profile &profile) {
    IdVector<Function, uint8_t> of_function;
    for (const Function &function : profile.functions)
        of_function.push_back(is_python(profile, function)                ? has_script
                              : function.full_name == python_eval_name    ? evaluates
                              : function.name == stand_in::unknown_python ? has_unknown
                              : function.name == stand_in::out_of_step    ? is_out_of_step
                                                                          : 0);
    IdVector<StackNode, uint8_t> traits;
    if (std::ranges::any_of(of_function, std::identity()))
        for (const StackNode &node : profile.stacks)
            traits.push_back((node.parent ? traits[node.parent] : 0) |
                             of_function[profile.locations[node.location].lines.back().function]);
    return traits;
}

} // namespace

void warn_of_python_gaps(const Profile &profile, WarningList &warnings) {
    const IdVector<StackNode, uint8_t> traits = python_traits(profile);
    if (traits.empty())
        return;
    double all = 0, unknown = 0, out_of_step = 0;
    for (const Table &table : profile.tables) {
        const auto *column = metric_column(table, samples_metric);
        for (size_t row = 0; column != nullptr && row < table.size(); row++) {
            const auto count = static_cast<double>((*column)[row]);
            all += count;
            unknown += (traits[table.stacks[row]] & has_unknown) != 0 ? count : 0;
            out_of_step += (traits[table.stacks[row]] & is_out_of_step) != 0 ? count : 0;
        }
    }
    // Now and then a sample meets the interpreter as it links a frame in.
    constexpr double few_samples = 10;
    if (unknown > std::max(0.02 * all, few_samples))
        warnings.add({"python-frames-missing",
                      fmt::format("{} of the samples have Python frames that could not be read, "
                                  "and are under {}",
                                  format_share(unknown / all), stand_in::unknown_python)});
    if (out_of_step > std::max(0.1 * all, few_samples))
        warnings.add({"python-out-of-step",
                      fmt::format("in {} of the samples Python had gone on before its frames were "
                                  "read, so native code under {} may have the wrong Python caller; "
                                  "--engine inside is exact",
                                  format_share(out_of_step / all), stand_in::out_of_step)});
    const auto any_stack = [&](uint8_t wanted) {
        return std::ranges::any_of(traits, [&](uint8_t trait) { return (trait & wanted) != 0; });
    };
    if (any_stack(evaluates) && !any_stack(has_script | has_unknown) &&
        !warnings.has("python-unsupported") && !warnings.has("python-refused"))
        warnings.add({"python-unread",
                      "Python ran, but its functions are not in this recording; they are read when "
                      "prof collect samples an interpreter that exports its symbols"});
}

} // namespace prof::experiment
