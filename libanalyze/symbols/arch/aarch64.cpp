#include "symbols/arch/aarch64_code.hpp"
#include "symbols/arch/architecture.hpp"

#include <capstone/capstone.h>

namespace prof {
namespace {

uint64_t a64_branch_target(std::string_view mnemonic, const char *operands) {
    const bool is_branch = mnemonic == "b" || mnemonic == "bl" || mnemonic.starts_with("b.") ||
                           mnemonic == "cbz" || mnemonic == "cbnz" || mnemonic == "tbz" ||
                           mnemonic == "tbnz";
    const size_t last = std::string_view(operands).rfind("0x");
    return is_branch && last != std::string_view::npos ? std::strtoull(operands + last, nullptr, 16)
                                                       : 0;
}

std::optional<uint64_t> a64_jump_target(std::string_view code, uint64_t address) {
    const size_t at = A64Instruction{0, read_plain<uint32_t>(code)}.is_hint() ? 4 : 0;
    const A64Instruction jump{address + at, read_plain<uint32_t>(code, at)};
    return code.size() == at + jump.bytes && jump.is_plain_jump() ? std::optional(jump.target())
                                                                  : std::nullopt;
}

/// Their size depends on the linker and on branch protection, but each ends with its only jump.
AddressRange a64_plt_stub(const ElfFile::Section &plt, uint64_t address) {
    constexpr uint64_t step = A64Instruction::bytes, longest = 64;
    const auto at = [&](uint64_t offset) {
        return A64Instruction{0, read_plain<uint32_t>(plt.bytes, offset)};
    };
    const auto is_filler = [&](uint64_t offset) {
        return at(offset).is_padding() || at(offset).is_trap();
    };
    const auto starts_stub = [&](uint64_t offset) {
        return offset == 0 || offset >= plt.bytes.size() ||
               (!is_filler(offset) &&
                (is_filler(offset - step) || at(offset - step).is_indirect_jump()));
    };
    const uint64_t here = (address - plt.sh_addr) / step * step;
    uint64_t start = here, end = here + step;
    while (!starts_stub(start) && here - start < longest)
        start -= step;
    while (!starts_stub(end) && end - here < longest)
        end += step;
    return {plt.sh_addr + start, plt.sh_addr + end};
}

/// What the first jump of straight code goes to.
A64Registers::Value a64_stub_target(std::string_view stub, uint64_t address, const ElfFile *file) {
    A64Registers registers;
    for (size_t at = 0; at < stub.size(); at += A64Instruction::bytes) {
        const A64Instruction next{address + at, read_plain<uint32_t>(stub, at)};
        if (next.is_plain_jump())
            return {A64Registers::Value::Kind::address, next.target()};
        if (next.is_indirect_jump())
            return registers[next.source()];
        registers.pass(next, file);
    }
    return {};
}

PltJump a64_plt_jump(std::string_view stub, uint64_t address) {
    const A64Registers::Value target = a64_stub_target(stub, address, nullptr);
    return target.kind == A64Registers::Value::Kind::slot ? PltJump{target.address} : PltJump{};
}

/// A branch reaches 128 MB. The linker sends a longer one through a veneer.
std::optional<uint64_t> a64_thunk_target(const ElfFile &file, std::string_view symbol,
                                         AddressRange code) {
    const bool is_veneer =
        (symbol.starts_with("__") && symbol.ends_with("_veneer")) ||
        (symbol.starts_with("__AArch64") && symbol.find("Thunk_") != symbol.npos);
    if (!is_veneer && !symbol.ends_with("$thunk"))
        return {};
    const A64Registers::Value target = a64_stub_target(file.bytes_in(code), code.start, &file);
    return target.kind == A64Registers::Value::Kind::address ? target.address : 0;
}

/// `$x` starts code and `$d` data. Either may have a dot and more after it.
bool is_a64_mapping_symbol(std::string_view name) {
    const std::string_view stem = name.substr(0, 3);
    return stem == "$x" || stem == "$d" || stem == "$x." || stem == "$d.";
}

} // namespace

const Architecture aarch64_architecture{
    .name = "aarch64",
    .elf_machine = EM_AARCH64,
    .capstone_arch = CS_ARCH_ARM64,
    .capstone_mode = CS_MODE_LITTLE_ENDIAN,
    .relative_relocation = R_AARCH64_RELATIVE,
    .absolute_relocation = R_AARCH64_ABS64,
    .indirect_relocation = R_AARCH64_IRELATIVE,
    .registers = {.program_counter = 32,
                  .stack_pointer = A64Instruction::stack_pointer,
                  .return_address = A64Instruction::link,
                  .has_link_register = true,
                  .of_perf_bit = [](size_t bit) { return bit; }},
    .branch_target = a64_branch_target,
    .spelling = aarch64_spelling,
    .branches = aarch64_branches,
    .branch_before = aarch64_branch_before,
    .resolver_choices = aarch64_resolver_choices,
    .jump_target = a64_jump_target,
    .plt_stub = a64_plt_stub,
    .plt_jump = a64_plt_jump,
    .thunk_target = a64_thunk_target,
    .is_marker = is_a64_mapping_symbol,
    .follow_to_return = follow_aarch64_to_return};

} // namespace prof
