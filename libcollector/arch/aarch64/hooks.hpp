// What the hooks in a program's calls need to know about the processor.
#pragma once

#include "arch/assembly.hpp"
#include "arch/registers.hpp"

#include <csetjmp>
#include <sys/syscall.h>

namespace prof::arch {

/// The current versions of functions whose oldest may behave differently. See the .map files too.
inline constexpr char condition_version[] = "GLIBC_2.17", realpath_version[] = "GLIBC_2.17";

/// The generic timer, which counts at 24 MHz to 1 GHz.
inline uint64_t read_cycles() {
    uint64_t count = 0;
    asm volatile("mrs %0, cntvct_el0" : "=r"(count));
    return count;
}

/// How far `read_cycles` moves in the time of so many cycles at about 2 GHz.
inline uint64_t counted_cycles(uint64_t cycles) {
    uint64_t hertz = 0;
    asm("mrs %0, cntfrq_el0" : "=r"(hertz));
    return (cycles * hertz >> 31) + 1;
}

/// The word below `sp`, as a return address.
inline uintptr_t return_address_below(uintptr_t sp) {
    return unsigned_address(reinterpret_cast<const uintptr_t *>(sp)[-1]);
}

/// The frame of a function that has called a hook. A return address has no fixed place in it, so
/// the frame records tell who called whom. All from a callee's `sp` to its caller's is readable.
class HookedFrame {
public:
    HookedFrame() = default;
    /// From the hook's `__builtin_frame_address(0)`.
    explicit HookedFrame(const void *hook_record)
        : fp(*static_cast<const uintptr_t *>(hook_record)) {}
    explicit HookedFrame(const Position &position) : fp(position.fp) {}

    /// While the hook runs.
    Position position(uintptr_t hook_site, uintptr_t sp) const { return {hook_site, sp, fp}; }

    /// Where the call that this frame is making will return, or 0. `inner` is a frame within that
    /// call, and is its own if `is_next`.
    uintptr_t return_address_of_callee(uintptr_t sp, HookedFrame inner, uintptr_t inner_sp,
                                       bool is_next) const {
        for (uintptr_t record = inner.fp;
             record >= inner_sp && record < sp - word_bytes && record % word_bytes == 0;) {
            const auto *words = reinterpret_cast<const uintptr_t *>(record);
            if (words[0] == fp)
                return unsigned_address(words[1]);
            inner_sp = record + word_bytes;
            record = is_next ? 0 : words[0];
        }
        return 0;
    }

private:
    uintptr_t fp;
};

/// glibc hides it with a guard that it keeps to itself, and that a buffer of our own gives away.
[[gnu::noinline]] inline uintptr_t saved_stack_pointer(const jmp_buf target) {
    constexpr size_t sp_index = 13;
    jmp_buf own;
    _setjmp(own);
    uintptr_t sp = 0;
    asm volatile("mov %0, sp" : "=r"(sp) : : "memory");
    return target->__jmpbuf[sp_index] ^ own->__jmpbuf[sp_index] ^ sp;
}

inline bool is_dup_to_number(long system_call) {
    return system_call == SYS_dup3;
}

/// Calls `work(context)` with the stack pointer at `top`.
[[gnu::visibility("hidden")]] void call_on_stack(void *context, void (*work)(void *),
                                                 uintptr_t top) asm("prof_call_on_stack");
PROF_INLINE_ASSEMBLY(prof_call_on_stack, PROF_PUSH_FRAME "and sp, x2, #-16\n"
                                                         "blr x1\n" PROF_POP_FRAME_AND_RETURN);

} // namespace prof::arch
