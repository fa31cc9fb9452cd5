#include "symbols/debug_frames.hpp"

#include "symbols/mangling.hpp"

#include <dwarf.h>
#include <fmt/core.h>

namespace prof {
namespace {

std::string position_of(const Declaration &declared) {
    return fmt::format("{}:{}:{}", declared.file, declared.line, declared.column);
}

/// Which of the functions that share some code is the declared one; the end if none is.
std::vector<std::string>::iterator find_declared(std::vector<std::string> &symbols,
                                                 const Declaration &declared) {
    if (!declared.symbol.empty())
        return std::find(symbols.begin(), symbols.end(), declared.symbol);
    const std::string_view name = declared.name.substr(0, declared.name.find('<'));
    const std::string mangled = std::to_string(name.size()).append(name);
    return std::find_if(symbols.begin(), symbols.end(), [&](const std::string &symbol) {
        return symbol == name || symbol.find(mangled) != symbol.npos;
    });
}

/// Sets all of a frame's identity from its symbol, which may be empty, and its declaration.
void identify(ResolvedFrame &frame, const Declaration &declared) {
    frame.declared_file = declared.file;
    frame.declared_line = declared.line;
    // The file that declares it, not the unit: a header's static function is one function.
    const bool is_global = declared.is_external || is_rust_symbol(frame.symbol);
    frame.scope = is_global ? "" : declared.file;
    if (!frame.symbol.empty())
        return;
    frame.symbol = frame.source_name = declared.qualified_name;
    if (!is_global) // The name lacks the parameters that tell overloads apart.
        frame.scope = position_of(declared);
}

} // namespace

void DebugFrames::refine(const std::vector<uint64_t> &addresses,
                         const std::vector<ResolvedAddress *> &answers) {
    // Out-of-line copies go first, since inlined ones may have to borrow their symbols.
    std::vector<DwarfIndex::Place> places;
    places.reserve(addresses.size());
    for (size_t i = 0; i < addresses.size(); i++) {
        DwarfIndex::Place &place = places.emplace_back(index_.find(addresses[i]));
        if (only_lines_)
            place.functions.clear();
        if (!place.functions.empty())
            name_outermost(place, *answers[i]);
    }
    for (size_t i = 0; i < addresses.size(); i++) {
        add_inlined(places[i], *answers[i]);
        int line = 0;
        if (!places[i].line || dwarf_lineno(places[i].line, &line) != 0)
            continue;
        ResolvedFrame &innermost = answers[i]->frames.front();
        innermost.line = uint32_t(line);
        innermost.file =
            declarations_.path_of(dwarf_linesrc(places[i].line, nullptr, nullptr), places[i].unit);
    }
}

void DebugFrames::name_outermost(const DwarfIndex::Place &place, ResolvedAddress &answer) {
    const Declaration &declared = declarations_.of(place.functions.back());
    ResolvedFrame &frame = answer.frames.back();
    if (frame.symbol.empty()) {
        frame.symbol = declared.symbol;
        answer.symbol_start = place.range.start;
        answer.symbol_end = place.range.end;
    } else if (!answer.aliases.empty()) {
        // The lines belong to one of the merged functions, so that one gives the name.
        if (const auto own = find_declared(answer.aliases, declared); own != answer.aliases.end())
            std::swap(*own, frame.symbol);
    }
    if (declared.symbol.empty() && !frame.symbol.empty())
        symbols_by_position_.emplace(declared.qualified_name + position_of(declared), frame.symbol);
    identify(frame, declared);
}

const ResolvedFrame &DebugFrames::inlined_frame(Dwarf_Die call) {
    const Declaration &declared = declarations_.of(call);
    const auto [found, is_new] = inlined_frames_.try_emplace(&declared);
    ResolvedFrame &frame = found->second;
    if (!is_new)
        return frame;

    if (!declared.symbol.empty()) {
        frame.symbol =
            declared.is_external ? symbols_.known_name(declared.symbol) : declared.symbol;
    } else if (auto copy = symbols_.function_at(index_.out_of_line_address(origin_of(call)))) {
        const auto own = find_declared(copy->names, declared);
        frame.symbol = own == copy->names.end() ? copy->names.front() : *own;
    } else if (const auto elsewhere =
                   symbols_by_position_.find(declared.qualified_name + position_of(declared));
               elsewhere != symbols_by_position_.end()) {
        frame.symbol = elsewhere->second;
    }
    identify(frame, declared);
    return frame;
}

/// GCC describes the `.part` that it splits off as a call from the function's own name to itself.
bool DebugFrames::is_own_split_part(Dwarf_Die call, Dwarf_Die caller) {
    const Declaration &declared = declarations_.of(call);
    const uint64_t line = number_attribute(call, DW_AT_call_line);
    const bool is_at_name =
        line == declared.line && number_attribute(call, DW_AT_call_column) == declared.column;
    return (line == 0 || is_at_name) && origin_of(call).addr == origin_of(caller).addr;
}

void DebugFrames::add_inlined(const DwarfIndex::Place &place, ResolvedAddress &answer) {
    std::vector<ResolvedFrame> &frames = answer.frames;
    frames.reserve(place.functions.size());
    for (size_t caller = place.functions.size(); caller-- > 1;) {
        const Dwarf_Die call = place.functions[caller - 1];
        const ResolvedFrame &callee = inlined_frame(call);
        if (callee.symbol.empty() || is_own_split_part(call, place.functions[caller]))
            continue;
        frames.back().file = declarations_.file_attribute(call, DW_AT_call_file);
        frames.back().line = uint32_t(number_attribute(call, DW_AT_call_line));
        frames.push_back(callee);
    }
    std::reverse(frames.begin(), frames.end());
}

} // namespace prof
