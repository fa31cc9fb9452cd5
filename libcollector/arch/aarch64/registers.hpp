// The registers, by their DWARF numbers, and where calls and signals leave them.
#pragma once

#include "arch/common/register_set.hpp"

namespace prof::arch {

inline constexpr unsigned fp_register = 29, sp_register = 31, pc_register = 32, register_count = 33;
/// The column of an unwind table that holds the return address: the link register.
inline constexpr unsigned return_column = 30;
/// A call leaves its return address in a register, and a frame record may be anywhere in its frame.
inline constexpr bool has_link_register = true;
/// One of them holds the target's context while `swapcontext` switches to it.
inline constexpr unsigned next_context_registers[] = {1, 9, 21};
/// The header of its vector registers.
inline constexpr uintptr_t saved_context_mark_offset = 464, saved_context_mark = 0x21046508001;
/// From the stack pointer with which a signal handler returns to the context that it was given.
inline constexpr uintptr_t signal_context_offset = 128;

/// A kernel with 52 bits gives the higher addresses only to a program that asks for them.
inline constexpr unsigned user_address_bits = 48;

/// A bit for each general register.
using RegisterBits = uint32_t;
/// Those that a callee must give back, other than the frame pointer. Some platforms keep the first.
inline constexpr uint8_t preserved_registers[] = {18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28};

/// Its CFA is the least that the caller's stack pointer can be.
inline constexpr FrameRule frame_pointer_rule{Step::from_fp, 2 * word_bytes, 1, 2};
/// Go keeps its frame record this far below the stack pointer.
inline constexpr uintptr_t frame_record_overhang = word_bytes;
/// Of a function that has pushed only these many words since it was called, and has called nothing.
constexpr FrameRule frameless_rule(uintptr_t words) {
    return {Step::from_sp, words * word_bytes, 0, 0, return_column};
}

constexpr bool is_aligned_frame(uintptr_t cfa) {
    return cfa % (2 * word_bytes) == 0;
}

/// A saved return address without its signature. Only the processor knows how wide that is; one
/// that does not sign skips the instruction, and may still be reading another's stack.
inline uintptr_t unsigned_address(uintptr_t saved) {
    register uintptr_t link asm("x30") = saved;
    asm("hint #7" : "+r"(link)); // xpaclri
    return link & ((uintptr_t{1} << user_address_bits) - 1);
}

/// The call frame instructions that say whether the return address is signed. They have no operand.
constexpr bool is_signing_instruction(uint8_t opcode) {
    return opcode == 0x2c || opcode == 0x2d;
}

/// Loads and stores ignore the top byte of a pointer, where allocators may keep a tag.
constexpr uintptr_t untagged(uintptr_t pointer) {
    return pointer & ~(uintptr_t{0xff} << 56);
}

/// The stack pointer of the running function's caller.
#ifdef __clang__
#define PROF_CALLERS_SP reinterpret_cast<uintptr_t>(__builtin_sponentry())
#else
#define PROF_CALLERS_SP reinterpret_cast<uintptr_t>(__builtin_dwarf_cfa())
#endif

/// Stands for the running function's frame in `caller_of`, until that function returns. The frame
/// record alone does not tell where the frame ends.
#define PROF_THIS_FRAME                                                                            \
    ::prof::arch::note_caller(__builtin_alloca(sizeof(::prof::arch::Position)),                    \
                              __builtin_frame_address(0), PROF_CALLERS_SP)

inline const void *note_caller(void *room, const void *frame_address, uintptr_t sp) {
    const auto *record = static_cast<const uintptr_t *>(frame_address);
    *static_cast<Position *>(room) = {unsigned_address(record[1]), sp, record[0]};
    return room;
}

/// Where a function was called, given its `PROF_THIS_FRAME`.
inline Position caller_of(const void *frame) {
    return *static_cast<const Position *>(frame);
}

class Registers : public RegisterSet<register_count, pc_register, sp_register, fp_register> {
public:
    /// How much of a signal's or a coroutine's context the constructor reads.
    static constexpr size_t context_bytes = 448;

    Registers() = default;
    explicit Registers(const void *context) {
        known = all;
        __builtin_memcpy(values, static_cast<const char *>(context) + context_bytes - sizeof values,
                         sizeof values);
    }
};

} // namespace prof::arch
