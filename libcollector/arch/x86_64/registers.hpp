// The registers, by their DWARF numbers, and where calls and signals leave them.
#pragma once

#include "arch/common/register_set.hpp"

namespace prof::arch {

inline constexpr unsigned fp_register = 6, sp_register = 7, pc_register = 16, register_count = 17;
/// The column of an unwind table that holds the return address.
inline constexpr unsigned return_column = 16;
/// A call pushes its return address, and so that ends every frame.
inline constexpr bool has_link_register = false;
/// Holds the target's context while `swapcontext` switches to it.
inline constexpr unsigned next_context_registers[] = {1};
/// Such a context is known by its stack pointer, not by a mark.
inline constexpr uintptr_t saved_context_mark_offset = 0, saved_context_mark = 0;
/// From the stack pointer with which a signal handler returns to the context that it was given.
inline constexpr uintptr_t signal_context_offset = 0;

inline constexpr unsigned user_address_bits = 47;

/// A bit for each general register.
using RegisterBits = uint16_t;
/// Those that a callee must give back, other than the frame pointer.
inline constexpr uint8_t preserved_registers[] = {3, 12, 13, 14, 15};

inline constexpr FrameRule frame_pointer_rule{Step::from_fp, 2 * word_bytes, 1, 2};
/// How far below the stack pointer a frame record can be.
inline constexpr uintptr_t frame_record_overhang = 0;
/// Of a function that has pushed only these many words since it was called.
constexpr FrameRule frameless_rule(uintptr_t words) {
    return {Step::from_sp, (words + 1) * word_bytes, 1};
}

constexpr bool is_aligned_frame(uintptr_t cfa) {
    return cfa % (2 * word_bytes) == 0;
}

// Neither return addresses nor pointers have anything in their spare bits.
constexpr uintptr_t unsigned_address(uintptr_t saved) {
    return saved;
}
constexpr bool is_signing_instruction(uint8_t /*opcode*/) {
    return false;
}
constexpr uintptr_t untagged(uintptr_t pointer) {
    return pointer;
}

/// Stands for the running function's frame in `caller_of`, until that function returns.
#define PROF_THIS_FRAME __builtin_frame_address(0)
/// The stack pointer of the running function's caller.
#define PROF_CALLERS_SP ::prof::arch::caller_of(PROF_THIS_FRAME).sp

/// Where a function was called, given its `PROF_THIS_FRAME`, which is its frame record.
inline Position caller_of(const void *frame) {
    const auto *record = static_cast<const uintptr_t *>(frame);
    return {record[1], reinterpret_cast<uintptr_t>(record + 2), record[0]};
}

class Registers : public RegisterSet<register_count, pc_register, sp_register, fp_register> {
public:
    /// How much of a signal's or a coroutine's context the constructor reads.
    static constexpr size_t context_bytes = 176;

    Registers() = default;
    explicit Registers(const void *context) {
        known = all;
        constexpr uint8_t words[register_count] = {18, 17, 19, 16, 14, 13, 15, 20, 5,
                                                   6,  7,  8,  9,  10, 11, 12, 21};
#pragma GCC unroll 17
        for (unsigned number = 0; number < register_count; number++)
            __builtin_memcpy(&values[number],
                             static_cast<const char *>(context) + words[number] * word_bytes,
                             word_bytes);
    }
};

} // namespace prof::arch
