#include "symbols/line_header.hpp"

#include <dwarf.h>
#include <gelf.h>

#include <optional>

namespace prof {
namespace {

/// `.debug_SUFFIX`, through libelf, because libdw may have inflated it.
std::string_view debug_section(Dwarf_Die unit, std::string_view suffix) {
    Elf *file = dwarf_getelf(dwarf_cu_getdwarf(unit.cu));
    size_t names = 0;
    elf_getshdrstrndx(file, &names);
    GElf_Shdr header;
    for (Elf_Scn *section = nullptr; gelf_getshdr(section = elf_nextscn(file, section), &header);) {
        const char *found = elf_strptr(file, names, header.sh_name);
        const std::string_view name = found ? found : "";
        const std::string_view prefix = name.starts_with(".z") ? ".zdebug_" : ".debug_";
        if (!name.starts_with(prefix) || name.substr(prefix.size()) != suffix)
            continue;
        if (const Elf_Data *data = elf_getdata(section, nullptr); data && data->d_buf)
            return {static_cast<const char *>(data->d_buf), data->d_size};
    }
    return {};
}

LineProgram read_line_header(std::string_view bytes) {
    LineReader unit{bytes};
    const auto short_length = unit.fixed<uint32_t>();
    const bool is_wide = short_length == UINT32_MAX;
    unit.rest = unit.take(is_wide ? unit.fixed<uint64_t>() : short_length);
    const auto version = unit.fixed<uint16_t>();
    unit.take(version >= 5 ? 2 : 0); // The sizes of an address and a segment.
    LineReader header{unit.take(is_wide ? unit.fixed<uint64_t>() : unit.fixed<uint32_t>())};

    LineProgram program{.code = unit, .version = version, .is_wide = is_wide};
    program.address_step = header.fixed<uint8_t>();
    header.take(version >= 4 ? 2 : 1); // Operations per instruction, and the default of is_stmt.
    program.line_base = header.fixed<int8_t>();
    program.line_range = header.fixed<uint8_t>();
    program.first_special = header.fixed<uint8_t>();
    program.operand_counts = header.take(uint8_t(program.first_special - 1));
    program.tables = header;
    return program;
}

struct ListedPath {
    std::string_view name;
    uint64_t folder = 0;
};
using ListedPaths = std::vector<ListedPath>;

/// Before DWARF 5, entry 0 is not stored and an empty name ends the list.
ListedPaths read_old_paths(LineReader &tables, bool has_details) {
    ListedPaths paths(1);
    for (std::string_view name; !(name = tables.text()).empty();) {
        paths.push_back({name, has_details ? tables.varying() : 0});
        for (int time_and_size = 0; has_details && time_and_size < 2; time_and_size++)
            tables.varying();
    }
    return paths;
}

/// Nothing if it is in a form that compilers do not use.
std::optional<ListedPaths> read_new_paths(LineProgram &program, std::string_view strings) {
    LineReader &tables = program.tables;
    std::vector<std::pair<uint64_t, uint64_t>> fields(tables.fixed<uint8_t>());
    for (auto &[content, form] : fields) {
        content = tables.varying();
        form = tables.varying();
    }
    const uint64_t count = tables.varying();
    ListedPaths paths(std::min<uint64_t>(count, tables.rest.size()));
    for (ListedPath &path : paths)
        for (const auto &[content, form] : fields) {
            ListedPath value;
            if (form == DW_FORM_line_strp)
                value.name = string_at(strings, program.is_wide ? tables.fixed<uint64_t>()
                                                                : tables.fixed<uint32_t>());
            else if (form == DW_FORM_string)
                value.name = tables.text();
            else if (form == DW_FORM_udata)
                value.folder = tables.varying();
            else if (form == DW_FORM_data16)
                tables.take(16);
            else
                return {};
            if (content == DW_LNCT_path)
                path.name = value.name;
            else if (content == DW_LNCT_directory_index)
                path.folder = value.folder;
        }
    return paths;
}

std::vector<std::string> source_files_from_libdw(Dwarf_Die unit) {
    Dwarf_Files *table = nullptr;
    size_t count = 0;
    std::vector<std::string> files;
    if (dwarf_getsrcfiles(&unit, &table, &count) == 0)
        for (size_t i = 0; i < count; i++) {
            const char *name = dwarf_filesrc(table, i, nullptr, nullptr);
            files.emplace_back(name && std::string_view(name) != "???" ? name : "");
        }
    return files;
}

} // namespace

LineProgram line_program_of(Dwarf_Die unit) {
    LineReader section{debug_section(unit, "line")};
    Dwarf_Attribute attribute;
    Dwarf_Word offset = 0;
    if (dwarf_formudata(dwarf_attr(&unit, DW_AT_stmt_list, &attribute), &offset) != 0)
        return {};
    section.take(offset);
    return read_line_header(section.rest);
}

std::vector<std::string> source_files_of(Dwarf_Die unit) {
    LineProgram program = line_program_of(unit);
    std::optional<ListedPaths> folders, names;
    if (program.version >= 5) {
        const std::string_view strings = debug_section(unit, "line_str");
        if ((folders = read_new_paths(program, strings)))
            names = read_new_paths(program, strings);
    } else if (program.version != 0) {
        folders = read_old_paths(program.tables, false);
        names = read_old_paths(program.tables, true);
    }
    if (!names)
        return source_files_from_libdw(unit);

    std::vector<std::string> files;
    for (const ListedPath &file : *names) {
        std::string &path = files.emplace_back();
        if (!file.name.empty() && file.name[0] != '/' && file.folder < folders->size())
            path = (*folders)[file.folder].name;
        path.append(path.empty() ? "" : "/").append(file.name);
    }
    return files;
}

} // namespace prof
