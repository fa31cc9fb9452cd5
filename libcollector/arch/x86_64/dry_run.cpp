#include "arch/dry_run.hpp"

namespace prof::arch {
namespace {

constexpr uint8_t rcx = 1, rdx = 2, rsp = 4, rbp = 5, rsi = 6, rdi = 7;
constexpr uint8_t no_register = Instruction::no_register;
constexpr int32_t word = word_bytes;

/// A function saves its caller's registers first. Later spills must leave room for pushes.
constexpr unsigned room_for_moves = 20;

} // namespace

void DryRun::start(bool follows_call) {
    reset();
    highest_call = registers[rsp];
    has_called = follows_call;
    has_copied_sp = has_switched = false;
}

DryRun::Value DryRun::address_of(const Instruction &instruction) {
    return instruction.base != no_register ? plus(registers[instruction.base], instruction.offset)
                                           : unknown();
}

DryRun::Value DryRun::operand_of(const Instruction &instruction) {
    return instruction.is_memory ? load(address_of(instruction)) : address_of(instruction);
}

void DryRun::note_copy(const Value &value) {
    has_copied_sp |= value.is_near(registers[rsp]) && value.origin == rsp;
}

void DryRun::assign(unsigned number, const Value &value) {
    // Code that puts its stack pointer away and takes another from an argument switches fibers.
    // Had it switched to the fiber that it leaves, it would return to the present caller.
    const bool is_argument =
        value.origin == rdi || value.origin == rsi || value.origin == rdx || value.origin == rcx;
    if (number == rsp && has_copied_sp && is_argument && !has_called) {
        has_switched = true;
        return;
    }
    if (number != rsp)
        note_copy(value);
    registers[number] = value;
}

void DryRun::assign_operand(const Instruction &instruction, const Value &value) {
    if (!instruction.is_memory)
        return assign(instruction.base, value);
    note_copy(value);
    // Nothing that is unknown can be of use later, so it need only replace what was known.
    if (instruction.base != no_register)
        store(address_of(instruction), value, value.is_known() ? room_for_moves : 0);
}

DryRun::Value DryRun::pop() {
    const Value top = registers[rsp], value = load(top);
    if (stored_count != 0 && stored[stored_count - 1].address.is(top))
        stored_count--;
    registers[rsp] = plus(top, word);
    return value;
}

void DryRun::pass(const Instruction &instruction) {
    clobber(instruction.clobbered);
    if (const Value &sp = registers[rsp]; instruction.flow == Flow::call) {
        if (!has_called || (sp.is_near(highest_call) && sp.minus(highest_call) > 0))
            highest_call = sp;
        has_called = true;
    }
    switch (instruction.effect) {
    case Instruction::none:
        break;
    case Instruction::assign:
        assign(instruction.reg, operand_of(instruction));
        break;
    case Instruction::store:
        assign_operand(instruction, registers[instruction.reg]);
        break;
    case Instruction::exchange: {
        const Value other = operand_of(instruction);
        assign_operand(instruction, registers[instruction.reg]);
        assign(instruction.reg, other);
        break;
    }
    case Instruction::push: {
        const Value value = operand_of(instruction);
        registers[rsp] = plus(registers[rsp], -word);
        store(registers[rsp], value, std::size(stored));
        break;
    }
    case Instruction::pop:
        if (const Value value = pop(); instruction.reg != no_register)
            registers[instruction.reg] = value;
        break;
    case Instruction::leave:
        registers[rsp] = registers[rbp];
        registers[rbp] = pop();
        break;
    }
}

void DryRun::describe_registers(const Value &cfa, WayOut &way) const {
    way.fp = place_of(registers[rbp], &cfa);
    if (has_switched && way.fp.base != Place::from_cfa)
        way.fp = {.base = dwarf_numbers[rbp]};
    describe_preserved(cfa, way);
}

WayOut DryRun::finish(const Instruction &last) {
    const Value sp = registers[rsp];
    const bool is_jump = last.flow == Flow::computed_jump;
    Value cfa = is_jump ? sp : plus(sp, word + last.offset);
    Value pc = is_jump ? operand_of(last) : load(sp);
    WayOut way{.kind = is_jump ? WayOut::jumps : WayOut::returns};
    if (is_jump && pc.is(word_at(plus(sp, -word)))) {
        way.kind = WayOut::returns;
    } else if (has_switched) {
        way.kind = WayOut::returns;
        cfa = plus(sp, word);
        pc = word_at(sp);
    } else if (is_jump && has_called) {
        pc = unknown();
    } else if (!is_jump && has_called && highest_call.is_near(sp) && highest_call.minus(sp) >= 0) {
        way.kind = WayOut::may_return;
    }
    way.cfa = place_of(cfa, nullptr);
    way.pc = place_of(pc, &cfa);
    const bool has_grown = sp.origin == rsp && sp.loads == 0 && sp.offsets[0] < 0;
    if (way.cfa.base == Place::nowhere || has_grown || (!is_jump && way.pc.base == Place::nowhere))
        return {};
    describe_registers(cfa, way);
    return way;
}

} // namespace prof::arch
