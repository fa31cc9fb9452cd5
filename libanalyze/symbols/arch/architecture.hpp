// What naming code takes to know of a processor. A new one is a file here, named in
// `architectures`.
#pragma once

#include "symbols/elf/elf_file.hpp"

#include <optional>

namespace prof {

/// What a PLT stub goes through: a slot of the GOT or, in its lazy half, an entry of `.rela.plt`.
struct PltJump {
    std::optional<uint64_t> slot, relocation_index;
};

/// A function's frame at one instruction. Offsets count down from the caller's stack pointer.
struct FrameShape {
    bool is_known = false;
    uint64_t bytes = 0;                ///< The stack pointer's offset.
    uint64_t return_offset = 0;        ///< 0 if the return address is still in the link register.
    uint64_t frame_pointer_offset = 0; ///< Where the caller's is saved; 0 if it is unchanged.
    bool is_outermost = false;         ///< It has called `main`, or a thread's function.
};

/// A call, or a jump out of a function. One without a length is a way out that has no instruction.
struct Branch : AddressRange {
    enum class Way {
        direct,
        slot,     ///< Through the pointer at `target`.
        computed, ///< A jump of this kind may also stay within the function.
        table,    ///< A `switch`, whose cases are in the function or in its cold part.
        unknown,
    };
    bool is_call = false;
    Way way = Way::direct;
    uint64_t target = 0;

    /// For a function that runs on past its end, or whose code cannot all be read.
    static Branch unknown_exit(AddressRange function) {
        return {{function.end, function.end}, false, Way::unknown};
    }
};

/// The functions that the resolver of an indirect function may return.
struct ResolverChoices {
    std::vector<uint64_t> addresses;
    bool are_all = true;
};

/// As DWARF has them.
struct RegisterNumbers {
    unsigned program_counter, stack_pointer, return_address;
    bool has_link_register;
    /// Of a bit of perf's `sample_regs_user`; above any number if there is none.
    size_t (*of_perf_bit)(size_t bit);
};

struct Architecture {
    std::string_view name; ///< As `uname -m` has it.
    uint16_t elf_machine;
    int capstone_arch, capstone_mode;
    uint32_t relative_relocation, absolute_relocation, indirect_relocation;
    RegisterNumbers registers;

    /// Of a disassembled instruction; 0 unless it is a direct call or jump.
    uint64_t (*branch_target)(std::string_view mnemonic, const char *operands);
    /// A better text for one instruction than Capstone's, which may not know it; or else empty.
    std::string (*spelling)(std::string_view code, bool is_known);
    /// In order of their addresses.
    std::vector<Branch> (*branches)(const ElfFile &file, AddressRange function);
    /// What the bytes before an address look like, if that names its target. They may be only the
    /// end of a longer instruction.
    std::optional<Branch> (*branch_before)(const ElfFile &file, uint64_t end);
    ResolverChoices (*resolver_choices)(const ElfFile &file, AddressRange resolver);
    /// The target of code that is nothing but a direct jump.
    std::optional<uint64_t> (*jump_target)(std::string_view code, uint64_t address);
    AddressRange (*plt_stub)(const ElfFile::Section &plt, uint64_t address);
    PltJump (*plt_jump)(std::string_view stub, uint64_t address);
    /// Of code that the tools made only to pass a branch on; 0 if it is not known where it leads.
    std::optional<uint64_t> (*thunk_target)(const ElfFile &file, std::string_view symbol,
                                            AddressRange code);
    /// Whether a label is a note for tools, and names nothing.
    bool (*is_marker)(std::string_view label);
    /// For compiled code without an unwind table: reads on from an instruction to a return.
    FrameShape (*follow_to_return)(const ElfFile &file, uint64_t address, bool follows_call);
};

FrameShape follow_x86_64_to_return(const ElfFile &file, uint64_t address, bool follows_call);
std::vector<Branch> x86_64_branches(const ElfFile &file, AddressRange function);
std::optional<Branch> x86_64_branch_before(const ElfFile &file, uint64_t end);
ResolverChoices x86_64_resolver_choices(const ElfFile &file, AddressRange resolver);
extern const Architecture x86_64_architecture;

FrameShape follow_aarch64_to_return(const ElfFile &file, uint64_t address, bool follows_call);
std::vector<Branch> aarch64_branches(const ElfFile &file, AddressRange function);
std::optional<Branch> aarch64_branch_before(const ElfFile &file, uint64_t end);
ResolverChoices aarch64_resolver_choices(const ElfFile &file, AddressRange resolver);
std::string aarch64_spelling(std::string_view code, bool is_known);
extern const Architecture aarch64_architecture;

inline constexpr const Architecture *architectures[] = {&x86_64_architecture,
                                                        &aarch64_architecture};

} // namespace prof
