#include "views/instructions.hpp"

#include "model/error.hpp"

#include <capstone.h>
#include <fmt/core.h>
#include <span>

namespace prof::report {

std::vector<Instruction> disassemble(std::string_view code, uint64_t address) {
    csh capstone = 0;
    if (const cs_err failure = cs_open(CS_ARCH_X86, CS_MODE_64, &capstone))
        throw Error(fmt::format("cannot disassemble: {}", cs_strerror(failure)));
    cs_option(capstone, CS_OPT_SKIPDATA, CS_OPT_ON);
    cs_insn *decoded = nullptr;
    const size_t count = cs_disasm(capstone, reinterpret_cast<const uint8_t *>(code.data()),
                                   code.size(), address, 0, &decoded);
    std::vector<Instruction> instructions;
    for (const cs_insn &one : std::span(decoded, count)) {
        const std::string_view name = one.mnemonic, operands = one.op_str;
        const bool is_direct =
            (name.ends_with("call") || name.starts_with('j') || name.ends_with("jmp")) &&
            operands.starts_with("0x");
        instructions.push_back(
            {one.address, one.size,
             operands.empty() ? std::string(name) : fmt::format("{:<7} {}", name, operands),
             is_direct ? std::strtoull(one.op_str, nullptr, 16) : 0});
    }
    cs_free(decoded, count);
    cs_close(&capstone);
    return instructions;
}

} // namespace prof::report
