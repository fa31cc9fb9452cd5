#include "preload/handler/fine_clock.hpp"

#include "arch/detour.hpp"
#include "base/hash.hpp"
#include "base/readable.hpp"
#include "base/time.hpp"

#include <utility>

namespace prof::collector {
namespace {

void note_reading(Fence &fence, uint64_t cpu_ns) {
    fence.seen_cpu_ns = cpu_ns;
    fence.seen_time = now();
}

uint64_t take_periods(Fence &fence, uint64_t period_ns, uint64_t cpu_ns) {
    uint64_t taken = 0;
    while (fence.due_cpu_ns() <= cpu_ns) {
        const uint64_t periods = std::max<uint64_t>(1, (cpu_ns - fence.period_cpu_ns) / period_ns);
        taken += periods;
        fence.period_cpu_ns += periods * period_ns;
        fence.offset_ns = (mix_words(fence.period_cpu_ns, cpu_ns) >> 16) % period_ns;
    }
    return taken;
}

double share_in_faults(const ThreadClocks &clocks, const ucontext_t &context) {
    if (!arch::may_follow_fault(context))
        return 0;
    const uintptr_t code = arch::program_counter(context);
    const bool is_unclear = is_readable(code, arch::repeat_prefix_bytes) &&
                            arch::is_repeated_instruction(reinterpret_cast<const uint8_t *>(code));
    return is_unclear ? clocks.system_share : 1;
}

} // namespace

DueTime take_due_time(ThreadClocks &clocks, const ucontext_t &context, uint64_t cpu_ns,
                      Moment moment) {
    Fence &fence = clocks.fence;
    const bool is_in_call = moment == Moment::in_call || arch::follows_system_call(context);
    // Interrupts and the hypervisor keep the thread's clock a little behind the timer's. After a
    // sleep, such an allowance would go to the call each time.
    constexpr uint64_t most_early_ns = 20'000;
    const uint64_t early_ns =
        moment == Moment::timer && !is_in_call ? std::min(clocks.period_ns / 16, most_early_ns) : 0;
    const uint64_t periods = take_periods(fence, clocks.period_ns, cpu_ns + early_ns);
    note_reading(fence, cpu_ns);
    fence.lowered_cpu_ns = cpu_ns;
    fence.has_sampled = periods != 0;
    fence.is_timer_set &= moment == Moment::tick && periods == 0;
    // Only a signal that was blocked is so late, and this stack is then not that time's.
    if (periods == 0 ||
        (moment != Moment::in_call && (periods - 1) * clocks.period_ns > late_signal_ns))
        return {};
    return {periods * clocks.period_ns, is_in_call ? 1 : share_in_faults(clocks, context)};
}

uint64_t take_unfenced_time(Fence &fence, uint64_t cpu_ns) {
    const uint64_t since = std::min(cpu_ns, std::exchange(fence.lowered_cpu_ns, cpu_ns));
    note_reading(fence, cpu_ns);
    fence.has_sampled = false;
    fence.has_missed_calls = true;
    fence.period_cpu_ns += cpu_ns - since;
    return cpu_ns - since;
}

} // namespace prof::collector
