// Makes a system call that syscall user dispatch has trapped.
//
// The trap's handler returns to a few instructions that dispatch lets through. They make the call
// with the program's registers, make a second one if asked to, and go on
// where the first would have. So the call blocks, restarts and is cancelled as it would in place.
#pragma once

#include "arch/signal_frame.hpp"

#include <sys/syscall.h>

namespace prof::arch {

inline constexpr bool has_detours = true;

/// Calls of this processor alone, or older forms of common ones.
inline constexpr long old_signalfd = SYS_signalfd, old_sleeps[] = {SYS_pause};
/// The kernel checks where the calls of its own probes come from.
inline constexpr long calls_in_place[] = {SYS_vfork, 335, 336};

/// The code whose calls are never trapped: the section `prof_exempt`.
std::span<const char> exempt_code();

class TrappedCall {
public:
    explicit TrappedCall(ucontext_t &context) : context_(context) {}

    /// Whether the handler finds a call that was trapped, although it runs for another signal. It
    /// cannot tell that from one that was made and has not been through `mark_as_made`.
    bool is_unanswered() const;
    void mark_as_made();

    /// Not for another ABI, or a program that steps through itself.
    bool can_detour(const siginfo_t &info) const;
    bool moves_thread_pointer() const;

    /// A detour has its stack pointer at a `frame` of this size, so signals are pushed below that.
    static constexpr uintptr_t frame_bytes = 112;

    /// Has the instruction run again.
    void replay_in_place();
    /// For `rt_sigreturn`, which needs its stack pointer and does not come back.
    void detour_without_frame();
    /// With `signals` blocked meanwhile. They must not be blocked yet.
    void detour(uintptr_t frame, unsigned long signals);
    /// Sends `info` to a thread afterwards, unless this is the child of a fork.
    void detour_then_signal(uintptr_t frame, uint32_t pid, uint32_t tid, const siginfo_t &info,
                            bool forks);

private:
    ucontext_t &context_;
};

struct LeftDetour {
    bool was_in_one;
    unsigned long signals; ///< What it had blocked. The running handler has inherited that.
};

/// If a signal has interrupted a detour, makes the context what it would have been in place.
LeftDetour leave_detour(ucontext_t &context);

/// Keeps detours that are under way from making their second call.
void cut_detours_short();

/// Ends the running handler, from the exempt code.
[[noreturn]] void return_from_signal(ucontext_t &context);

/// Whether the signal may have come during a page fault. The flag that says so is also set by any
/// interrupt of a repeated instruction.
bool may_follow_fault(const ucontext_t &context);
inline constexpr size_t repeat_prefix_bytes = 1;
bool is_repeated_instruction(const uint8_t *code);

} // namespace prof::arch
