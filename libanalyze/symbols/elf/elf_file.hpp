// Bounds-checked access to one 64-bit ELF file, which is mapped and never copied.
#pragma once

#include <elf.h>

#include "base/files.hpp"
#include "symbols/elf/range_index.hpp"
#include <cstdint>
#include <cstring>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

struct Elf;

namespace prof {

/// The object at an offset, or zeros if it does not fit.
template <class Plain>
Plain read_plain(std::string_view bytes, uint64_t offset = 0) {
    Plain value{};
    if (offset <= bytes.size() && sizeof value <= bytes.size() - offset)
        std::memcpy(&value, bytes.data() + offset, sizeof value);
    return value;
}

/// The NUL-ended string at an offset, or an empty one.
std::string_view string_at(std::string_view table, uint64_t offset);
std::string hex_of_build_id(std::string_view bytes);

inline constexpr uint32_t compressed_by_zstd = 2; // ELFCOMPRESS_ZSTD, which older headers lack.

struct Architecture;

class ElfFile {
public:
    struct Section : Elf64_Shdr {
        std::string_view name;
        std::string_view bytes; ///< As stored; empty if the file does not hold them.

        /// Zeros for a section that is stored as it is.
        Elf64_Chdr compression() const {
            return read_plain<Elf64_Chdr>(sh_flags & SHF_COMPRESSED ? bytes : "");
        }
        uint64_t inflated_size() const;
        /// False if it is damaged.
        bool inflate(char *to) const;
    };

    /// Both give null for anything but a readable 64-bit ELF file.
    static std::unique_ptr<ElfFile> open(const std::string &path);
    static std::unique_ptr<ElfFile> from_content(std::string content);
    ~ElfFile();

    const std::string &path() const { return path_; } ///< Empty for one in memory.
    uint64_t modified_ns() const { return uint64_t(descriptor_.modified_ns()); }
    std::string_view bytes() const { return bytes_; }
    /// Null for a processor that `prof` does not know.
    const Architecture *architecture() const;
    Elf *handle() const { return elf_; }

    const std::vector<Section> &sections() const { return sections_; }
    const std::vector<Elf64_Phdr> &segments() const { return segments_; }
    /// Empty if there is no such section.
    std::string_view section_bytes(std::string_view name) const;
    std::string_view section_bytes(size_t index) const;
    /// What is loaded from an ELF address to the end of its segment.
    std::string_view bytes_from(uint64_t address) const;
    /// Fewer, if the segment ends first.
    std::string_view bytes_in(AddressRange range) const {
        return bytes_from(range.start).substr(0, range.end - range.start);
    }

    /// Lower-case hex; may be empty.
    std::string build_id() const;
    bool has_dwarf() const;

    /// Kept for `unwind_range_at`, in a file whose unwind tables have no index. By start.
    mutable std::optional<std::vector<AddressRange>> unindexed_functions;

private:
    ElfFile() = default;
    bool read_headers();

    std::string path_, content_;
    Descriptor descriptor_;
    Elf *elf_ = nullptr;
    std::string_view bytes_;
    std::vector<Section> sections_;
    std::vector<Elf64_Phdr> segments_;
};

} // namespace prof
