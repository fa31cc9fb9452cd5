// The fine clock's detours, of which this processor has none: its kernels have no syscall user
// dispatch. So no fence goes up, no call is trapped, and no signal finds a detour under way.
#pragma once

#include "arch/signal_frame.hpp"

#include <array>

namespace prof::arch {

inline constexpr bool has_detours = false;

inline constexpr long old_signalfd = -2; ///< No call has this number.
inline constexpr std::array<long, 0> old_sleeps{}, calls_in_place{};

inline std::span<const char> exempt_code() {
    return {};
}

class TrappedCall {
public:
    explicit TrappedCall(ucontext_t &) {}

    static constexpr uintptr_t frame_bytes = 0;

    bool is_unanswered() const { return false; }
    void mark_as_made() {}
    bool can_detour(const siginfo_t &) const { return false; }
    bool moves_thread_pointer() const { return false; }

    void replay_in_place() {}
    void detour_without_frame() {}
    void detour(uintptr_t, unsigned long) {}
    void detour_then_signal(uintptr_t, uint32_t, uint32_t, const siginfo_t &, bool) {}
};

struct LeftDetour {
    bool was_in_one;
    unsigned long signals;
};

inline LeftDetour leave_detour(ucontext_t &) {
    return {};
}

inline void cut_detours_short() {}

/// Ends the running handler.
[[noreturn]] void return_from_signal(ucontext_t &context) asm("prof_return_from_signal");

inline bool may_follow_fault(const ucontext_t &) {
    return false;
}
inline constexpr size_t repeat_prefix_bytes = 0;
inline bool is_repeated_instruction(const uint8_t *) {
    return false;
}

} // namespace prof::arch
