// What the hooks in a program's calls need to know about the processor.
#pragma once

#include "arch/registers.hpp"

#include <bit>
#include <csetjmp>
#include <cstddef>
#include <cstdint>
#include <sys/syscall.h>

namespace prof::arch {

/// The current versions of functions whose oldest behaves differently. See the .map files too.
inline constexpr char condition_version[] = "GLIBC_2.3.2", realpath_version[] = "GLIBC_2.3";

inline uint64_t read_cycles() {
    return __builtin_ia32_rdtsc();
}

/// How far `read_cycles` moves in the time of so many cycles.
constexpr uint64_t counted_cycles(uint64_t cycles) {
    return cycles;
}

/// The return address of a call that was made with this stack pointer, while that call lasts.
inline uintptr_t return_address_below(uintptr_t sp) {
    return reinterpret_cast<const uintptr_t *>(sp)[-1];
}

/// The frame of a function that has called a hook. Its stack pointer tells all.
class HookedFrame {
public:
    HookedFrame() = default;
    explicit HookedFrame(const void * /*hook_record*/) {}
    explicit HookedFrame(const Position &) {}

    /// While the hook runs.
    static Position position(uintptr_t /*hook_site*/, uintptr_t sp) {
        return caller_of(reinterpret_cast<const void *>(sp - frame_pointer_rule.offset));
    }

    /// Where the call that this frame is making will return, unless it has pushed arguments.
    static uintptr_t return_address_of_callee(uintptr_t sp, HookedFrame /*inner*/,
                                              uintptr_t /*inner_sp*/, bool /*is_next*/) {
        return return_address_below(sp);
    }
};

/// glibc hides it with a rotation and the thread's pointer guard.
inline uintptr_t saved_stack_pointer(const jmp_buf target) {
    constexpr size_t rsp_index = 6;
    uintptr_t guard = 0;
    asm("mov %%fs:0x30, %0" : "=r"(guard));
    return std::rotr(static_cast<uintptr_t>(target->__jmpbuf[rsp_index]), 17) ^ guard;
}

inline bool is_dup_to_number(long system_call) {
    return system_call == SYS_dup2 || system_call == SYS_dup3;
}

/// Calls `work(context)` with the stack pointer at `top`.
[[gnu::naked, gnu::noinline]] inline void
call_on_stack(void * /*context*/, void (* /*work*/)(void *), uintptr_t /*top*/) {
    asm("push %rbp\n"
        ".cfi_def_cfa_offset 16\n"
        ".cfi_offset %rbp, -16\n"
        "mov %rsp, %rbp\n"
        ".cfi_def_cfa_register %rbp\n"
        "mov %rdx, %rsp\n"
        "and $-16, %rsp\n"
        "call *%rsi\n"
        "leave\n"
        ".cfi_def_cfa %rsp, 8\n"
        "ret");
}

} // namespace prof::arch
