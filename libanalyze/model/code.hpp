// The program's side of a profile: modules, functions, places in them, and stacks of places.
#pragma once

#include "base/id.hpp"

#include <cstdint>
#include <string>
#include <vector>

namespace prof {

struct Module {
    std::string name;        ///< The file's name without its folder, or `[vdso]`, `[generated]`.
    std::string path;        ///< Where it was when it was recorded.
    std::string build_id;    ///< Lower-case hex; may be empty.
    uint64_t file_bytes = 0; ///< With `modified_ns`, identifies a file that has no build ID.
    uint64_t modified_ns = 0;
    std::string archived_path; ///< The experiment's own copy, if it has one.
    bool is_main_program = false;
    bool is_script = false; ///< A file of Python source, which has no machine code.
};
using ModuleId = Id<Module>;

struct SourceFile {
    std::string path;
    std::string digest; ///< Of its content when the experiment was finalized; may be empty.
    std::string archived_path;
    bool is_newer_than_binary = false; ///< Already then, so it may not be what was compiled.
};
using FileId = Id<SourceFile>;

/// One source-level function of one module, with its clones, cold parts and inlined copies.
/// Rows such as `<unsampled>` are functions without a module.
struct Function {
    std::string name; ///< Short.
    std::string full_name;
    std::string mangled_name;
    std::vector<std::string> aliases; ///< Other functions that the linker merged with this one.
    ModuleId module;
    FileId file;
    uint32_t line = 0;

    const std::string &longest_name() const { return full_name.empty() ? name : full_name; }
};
using FunctionId = Id<Function>;

struct SourceLine {
    FunctionId function;
    FileId file;
    uint32_t line = 0; ///< 0 when unknown.
};

/// One instruction, or a stand-in such as `<unsampled>`.
struct Location {
    ModuleId module;
    uint64_t address = 0; ///< The ELF address; for a caller, one inside its call instruction.
    /// Never empty. Innermost first: all but the last are inlined, and each later entry holds the
    /// line that calls the one before.
    std::vector<SourceLine> lines;
    /// The ELF addresses of the symbol that holds it; both 0 when unknown.
    uint64_t symbol_start = 0, symbol_end = 0;
    /// The function of the last line had left the stack by a tail call, and was restored to it.
    bool is_tail_call = false;
};
using LocationId = Id<Location>;

/// Stacks form a tree, parents before children: a stack is its leaf's node. One whose walk ended
/// early has `<truncated>` as its root.
struct StackNode {
    Id<StackNode> parent;
    LocationId location;
};
using StackId = Id<StackNode>;

/// One reason why walks ended early. Each has its own location in the function `<truncated>`.
struct Truncation {
    LocationId root;
    std::string code; ///< Stable, such as `no-rule`.
    std::string explanation;
};

/// Machine code that has no file, kept for disassembly.
struct GeneratedCode {
    FunctionId function;
    uint64_t address = 0;
    std::string bytes;
};

/// The names of the functions that stand for what could not be attributed.
namespace stand_in {
inline constexpr char unsampled[] = "<unsampled>"; ///< CPU time that no sample covers.
inline constexpr char truncated[] = "<truncated>"; ///< The unknown callers of a broken walk.
inline constexpr char elided[] = "<elided>";       ///< The middle of a very deep stack.
inline constexpr char collector[] = "<collector>";
inline constexpr char generated[] = "<generated>"; ///< Code outside every module, with no name.
inline constexpr char lost[] = "<lost>";           ///< Its stack could not be stored.
inline constexpr char other[] = "<other>"; ///< The rest of a total, such as unexplained waiting.
inline constexpr char runnable[] = "<waiting for a CPU>";
inline constexpr char kernel[] = "<kernel>"; ///< System time whose callers are not known.
inline constexpr char unknown_python[] = "<unknown Python>"; ///< Frames that could not be read.
/// The Python frames above it were read a moment after the native ones below it.
inline constexpr char out_of_step[] = "<out of step>";
} // namespace stand_in

struct ResolvedFrame {
    /// Mangled, without clone or cold suffixes. For stripped code, `MODULE+0xSTART`. Where the
    /// compiler made no symbol, the function's bare name.
    std::string symbol;
    /// Only where the symbol cannot give it: the qualified name from the debug data.
    std::string source_name;
    /// Tells apart local functions of one name: the same for all copies of one function, and
    /// empty for a global one.
    std::string scope;
    std::string declared_file;
    uint32_t declared_line = 0;
    std::string file; ///< Of the instruction, or of the call to the frame before.
    uint32_t line = 0;
};

/// What an address of a module is, as the symbolizer says and an experiment stores it.
struct ResolvedAddress {
    std::vector<ResolvedFrame> frames; ///< Never empty. Innermost first; the last is not inlined.
    std::vector<std::string> aliases;  ///< Symbols that the linker merged with the last frame's.
    uint64_t symbol_start = 0, symbol_end = 0;
};

} // namespace prof
