// Finds the calls and jumps of a function, and where the linker's stubs lead.
#include "symbols/arch/aarch64_code.hpp"
#include "symbols/arch/architecture.hpp"

#include <algorithm>
#include <set>

namespace prof {
namespace {

using A64Kind = A64Registers::Value::Kind;

Branch direct_a64_branch(const A64Instruction &branch) {
    return {{branch.address, branch.end()}, branch.is_call(), Branch::Way::direct, branch.target()};
}

Branch indirect_a64_branch(const A64Instruction &instruction, A64Registers::Value target,
                           AddressRange function) {
    Branch branch{
        {instruction.address, instruction.end()}, instruction.is_call(), Branch::Way::computed};
    if (target.kind == A64Kind::slot || target.kind == A64Kind::address) {
        branch.way = target.kind == A64Kind::slot ? Branch::Way::slot : Branch::Way::direct;
        branch.target = target.address;
    } else if (target.kind == A64Kind::table && !branch.is_call && function.holds(target.address)) {
        branch.way = Branch::Way::table;
    }
    return branch;
}

} // namespace

std::vector<Branch> aarch64_branches(const ElfFile &file, AddressRange function) {
    const std::string_view bytes = file.bytes_in(function);
    std::vector<A64Instruction> code;
    std::set<uint64_t> joins;
    for (size_t at = 0; at + A64Instruction::bytes <= bytes.size(); at += A64Instruction::bytes) {
        code.push_back({function.start + at, read_plain<uint32_t>(bytes, at)});
        if (code.back().is_direct())
            joins.insert(code.back().target());
    }

    std::vector<Branch> branches;
    A64Registers registers;
    bool runs_on = false, has_table = false;
    for (const A64Instruction &next : code) {
        if (joins.contains(next.address))
            registers = {};
        if (next.is_indirect_jump() || next.is_indirect_call()) {
            branches.push_back(indirect_a64_branch(next, registers[next.source()], function));
            has_table |= branches.back().way == Branch::Way::table;
        } else if (next.is_direct_call() || (next.is_direct() && !function.holds(next.target()))) {
            branches.push_back(direct_a64_branch(next));
        }
        registers.pass(next, &file);
        // The cases of a `switch` are joins that no instruction names.
        if (next.never_goes_on() || (has_table && (next.is_call() || next.is_direct())))
            registers = {};
        if (!next.is_padding())
            runs_on = !next.never_goes_on() && !next.is_call();
    }
    if (runs_on || code.size() * A64Instruction::bytes != function.end - function.start)
        branches.push_back(Branch::unknown_exit(function));
    return branches;
}

std::optional<Branch> aarch64_branch_before(const ElfFile &file, uint64_t end) {
    const auto last = A64Instruction::at(file, end - A64Instruction::bytes);
    return end % last.bytes == 0 && last.is_direct() ? std::optional(direct_a64_branch(last))
                                                     : std::nullopt;
}

/// Takes every way through the resolver, and what each returns.
ResolverChoices aarch64_resolver_choices(const ElfFile &file, AddressRange resolver) {
    constexpr unsigned most_steps = 20'000;
    ResolverChoices choices;
    std::vector<std::pair<uint64_t, A64Registers>> paths{{resolver.start, {}}};
    for (unsigned steps = 0; !paths.empty() && steps < most_steps; steps++) {
        auto [address, registers] = paths.back();
        paths.pop_back();
        const auto next = A64Instruction::at(file, address);
        if (!resolver.holds(address) || next.is_indirect_jump() ||
            (next.is_return() && registers[0].kind != A64Kind::address)) {
            choices.are_all = false;
        } else if (next.is_return()) {
            if (!std::ranges::count(choices.addresses, registers[0].address))
                choices.addresses.push_back(registers[0].address);
        } else if (next.is(0xffe00c00, 0x9a800000)) { // csel
            for (const unsigned chosen : {next.source(), next.second_source()})
                paths.emplace_back(next.end(), registers).second[next.destination()] =
                    registers[chosen];
        } else {
            registers.pass(next, &file);
            if (next.is_direct() && !next.is_call())
                paths.emplace_back(next.target(), registers);
            if (!next.never_goes_on())
                paths.emplace_back(next.end(), registers);
        }
    }
    choices.are_all &= paths.empty();
    return choices;
}

} // namespace prof
