#include "arch/dry_run.hpp"

namespace prof::arch {
namespace {

constexpr uint8_t zero_register = Instruction::zero_register;
constexpr int32_t word = word_bytes;

/// Spills must leave room for the frame records of helpers.
constexpr unsigned room_for_spills = 24;

} // namespace

void DryRun::start(bool follows_call) {
    reset();
    link_of_call = unknown();
    has_restored_link = false;
    if (follows_call)
        registers[return_column] = link_of_call;
}

bool DryRun::is_constant(const Value &value) {
    return value.origin == zero_register && value.loads == 0;
}

void DryRun::assign(unsigned number, const Value &value) {
    if (number < zero_register)
        registers[number] = value;
}

/// A frame of over 4 KB is dropped by adding a register.
DryRun::Value DryRun::sum_of(const Instruction &instruction) {
    const Value &term = registers[instruction.second];
    int32_t offset = 0;
    return is_constant(term) &&
                   !__builtin_mul_overflow(term.offsets[0], instruction.offset, &offset)
               ? plus(registers[instruction.base], offset)
               : unknown();
}

void DryRun::transfer(const Instruction &instruction) {
    Value address = plus(registers[instruction.base], instruction.offset);
    const bool is_on_stack = address.is_near(registers[sp_register]);
    for (const uint8_t number : {instruction.reg, instruction.second}) {
        if (number == Instruction::no_register)
            break;
        if (instruction.effect == Instruction::load) {
            assign(number, load(address));
            has_restored_link |= number == return_column && is_on_stack;
        } else {
            // Nothing that is unknown can be of use later, so it need only replace what was known.
            const Value &value = registers[number];
            const bool is_record =
                is_on_stack && (number == fp_register || number == return_column);
            store(address, value,
                  is_record                                 ? std::size(stored)
                  : value.is_known() && !is_constant(value) ? room_for_spills
                                                            : 0);
        }
        address = plus(address, word);
    }
}

void DryRun::pass(const Instruction &instruction) {
    clobber(instruction.clobbered);
    if (instruction.flow == Flow::call) {
        registers[return_column] = link_of_call;
        has_restored_link = false;
    }
    switch (instruction.effect) {
    case Instruction::none:
        break;
    case Instruction::assign:
        assign(instruction.reg, plus(registers[instruction.base], instruction.offset));
        break;
    case Instruction::add:
        assign(instruction.reg, sum_of(instruction));
        break;
    case Instruction::set_high: {
        const Value &low = registers[instruction.reg];
        const bool is_small = is_constant(low) && low.offsets[0] >> 16 == 0;
        assign(instruction.reg, is_small ? plus(low, instruction.offset) : unknown());
        break;
    }
    case Instruction::load:
    case Instruction::store:
        transfer(instruction);
        break;
    }
    if (instruction.step != 0)
        assign(instruction.base, plus(registers[instruction.base], instruction.step));
}

WayOut DryRun::finish(const Instruction &last) {
    const Value &cfa = registers[sp_register], &pc = registers[last.reg];
    // After an epilogue, it is a tail call.
    const bool is_jump = last.flow == Flow::computed_jump && !has_restored_link;
    // The path has run past a call that does not return, and through the next function.
    if (!is_jump && pc.is(link_of_call))
        return {.kind = WayOut::never_returns};
    WayOut way{.cfa = place_of(cfa, nullptr),
               .pc = place_of(pc, &cfa),
               .fp = place_of(registers[fp_register], &cfa),
               .kind = is_jump ? WayOut::jumps : WayOut::returns};
    const bool has_grown = cfa.origin == sp_register && cfa.loads == 0 && cfa.offsets[0] < 0;
    if (way.cfa.base == Place::nowhere || has_grown || (!is_jump && way.pc.base == Place::nowhere))
        return {};
    describe_preserved(cfa, way);
    way.kept &= ~(1U << return_column);
    return way;
}

} // namespace prof::arch
