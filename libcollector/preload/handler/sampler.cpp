#include "preload/handler/sampler.hpp"

#include "arch/signal_frame.hpp"
#include "base/hash.hpp"
#include "base/text.hpp"
#include "base/time.hpp"
#include "preload/handler/call_budget.hpp"
#include "preload/handler/capture.hpp"
#include "preload/handler/clocks.hpp"
#include "preload/handler/crowds.hpp"
#include "preload/handler/fence.hpp"
#include "preload/handler/fine_clock.hpp"
#include "preload/handler/kinds.hpp"
#include "preload/handler/log.hpp"
#include "preload/handler/notes.hpp"
#include "preload/handler/rows.hpp"
#include "preload/handler/sampling_signal.hpp"
#include "preload/handler/session.hpp"
#include "preload/handler/teams.hpp"
#include "preload/handler/title.hpp"

#include <algorithm>

namespace prof::collector {
namespace {

using format::MetricDescription;

MetricDescription counter_metrics[format::max_counters];

// Two signals that give the same one have, as a rule, had no instruction of the program between.
uint64_t register_digest(const ucontext_t &context) {
    uint64_t digest = 0;
    for (const auto value : arch::general_registers(context))
        digest = mix_words(digest, static_cast<uint64_t>(value));
    return digest;
}

bool is_in_hook(const ThreadState &thread, const ucontext_t &context) {
    return thread.hook_frame != 0 &&
           !was_hook_abandoned(thread, arch::stack_pointer(context) - arch::red_zone_bytes);
}

uint32_t interrupted_stack_id(ThreadState &thread, const ucontext_t &context, uint64_t time) {
    if (is_in_hook(thread, context))
        return format::collector_stack;
    const arch::Registers registers(&context);
    const CapturedStack stack =
        capture_stack(thread, registers.position(), &registers, Occasion::sample);
    // A walk that outlasts the interval would leave the program no time to run.
    constexpr uint64_t rest_factor = 10;
    if (stack.is_deep)
        thread.clocks.rest_until = time + rest_factor * (now() - time);
    return stack.id;
}

// One system call can last longer than a record can say.
void log_weight(const ThreadState &thread, uint64_t time, uint32_t stack, uint64_t weight,
                uint64_t system_ns, uint32_t flags) {
    while (weight != 0) {
        const auto part = static_cast<uint32_t>(std::min<uint64_t>(weight, UINT32_MAX));
        const auto system_part = static_cast<uint32_t>(std::min<uint64_t>(system_ns, part));
        writer.log_sample({{}, time, thread.id, stack, part, system_part, thread.labels, flags});
        weight -= part;
        system_ns -= system_part;
    }
}

void log_event(const ThreadState &thread, std::span<const MetricDescription> metric, uint64_t time,
               uint32_t stack, uint64_t value) {
    if (const uint32_t metric_set = writer.metric_set_id(metric); metric_set != 0)
        log_weight(thread, time, stack, value, 0, metric_set << format::sample_metric_set_shift);
}

void log_sample(ThreadState &thread, uint64_t time, uint32_t stack, uint64_t cpu_ns,
                uint64_t system_ns, uint32_t flags) {
    thread.sampled_ns += cpu_ns;
    log_weight(thread, time, stack, cpu_ns, system_ns, flags);
}

// Charges all that is `owed` to the interrupted stack, unless the thread is resting.
void settle(ThreadState &thread, const ucontext_t &context, uint64_t &owed_ns, double system_share,
            uint32_t flags = 0) {
    const uint64_t time = now();
    if (time < thread.clocks.rest_until)
        return;
    log_sample(thread, time, interrupted_stack_id(thread, context, time), owed_ns,
               static_cast<uint64_t>(static_cast<double>(owed_ns) * system_share), flags);
    if (thread.slot(Slot::team) != nullptr)
        count_team_sample(thread, owed_ns);
    owed_ns = 0;
}

void on_user_time(ThreadState &thread, const ucontext_t &context) {
    ThreadClocks &clocks = thread.clocks;
    clocks.sampled_registers = register_digest(context);
    if (is_recording(thread)) {
        clocks.owed_user_ns += clocks.period_ns;
        settle(thread, context, clocks.owed_user_ns, 0);
    }
    if (clocks.in_first_period)
        end_first_period(thread);
}

void on_fine_time(ThreadState &thread, const ucontext_t &context, uint64_t cpu_ns, Moment moment) {
    const DueTime due = take_due_time(thread.clocks, context, cpu_ns, moment);
    if (due.ns != 0 && is_recording(thread)) {
        thread.clocks.owed_user_ns += due.ns;
        settle(thread, context, thread.clocks.owed_user_ns, due.system_share);
    }
}

// A period of several ticks is met on average, at random, so that it locks to no cycle.
uint64_t next_due(const ThreadClocks &clocks, uint64_t tick_ns) {
    return clocks.period_ns > tick_ns
               ? clocks.period_ns - mix_words(clocks.tick_cpu_ns, clocks.ticks) % (tick_ns + 1)
               : 0;
}

/// What the thread's clocks say about the stretch that a tick ends.
struct Tick {
    uint64_t elapsed_ns;
    uint64_t counted_ns, system_ns; ///< In whole ticks.
    double system_share;
};

Tick read_tick(ThreadState &thread) {
    ThreadClocks &clocks = thread.clocks;
    const uint64_t cpu = account_cpu(thread);
    const TickTimes ticks = read_tick_times();
    const uint64_t ticked = ticks.total_ns - clocks.tick_total_ns;
    const uint64_t system = ticked - std::min(ticked, ticks.user_ns - clocks.tick_user_ns);
    // Many ticks in user mode mean that the signal was blocked. This stack is then not theirs.
    const bool is_late = ticked - system > late_signal_ns;
    const uint64_t elapsed = cpu - clocks.tick_cpu_ns;
    clocks.tick_cpu_ns = cpu;
    clocks.tick_total_ns = ticks.total_ns;
    clocks.tick_user_ns = ticks.user_ns;
    clocks.ticks++;
    if (is_late)
        return {};
    const double share =
        static_cast<double>(system) / static_cast<double>(std::max<uint64_t>(ticked, 1));
    clocks.system_share += (share - clocks.system_share) / 4;
    return {elapsed, ticked, system, share};
}

// What a tick is worth beside a perf event, which covers user time.
uint64_t system_weight(const ThreadState &thread, const Tick &tick, const ucontext_t &context) {
    // A tick that fell while the kernel delivered a perf signal finds the program where that left
    // it. The perf period covers that time already; counting it again would only add coarse noise.
    if (tick.system_ns == 0 || thread.record == nullptr ||
        (!arch::follows_system_call(context) &&
         register_digest(context) == thread.clocks.sampled_registers))
        return 0;
    // On a busy machine a thread often runs between ticks, so one that does find it stands for
    // more, up to the time that no sample explains.
    const uint64_t explained = thread.sampled_ns + thread.clocks.owed_tick_ns;
    const uint64_t recorded = thread.record->recorded_cpu_ns;
    const auto share =
        static_cast<uint64_t>(static_cast<double>(tick.elapsed_ns) * tick.system_share);
    return std::max(tick.system_ns, std::min(share, recorded - std::min(recorded, explained)));
}

bool is_time_to_look_around(const ThreadClocks &clocks) {
    return clocks.ticks <= 4 || clocks.ticks % 16 == 0;
}

// What the reader needs to tell whether the ticks were fair to the thread.
void log_lone_tick(ThreadState &thread, const Tick &tick, bool is_whole) {
    format::TicksRecord *&record = thread.clocks.ticks_record;
    if (record == nullptr && (record = writer.begin_record<format::TicksRecord>()) != nullptr) {
        record->thread = thread.id;
        commit(record);
    }
    if (record == nullptr)
        return;
    record->cause = tick_cause(thread.clocks.fence);
    record->cpu_ns += is_whole ? tick.elapsed_ns : 0;
    record->counted_ns += is_whole ? tick.counted_ns : 0;
    if (is_time_to_look_around(thread.clocks)) {
        const rusage usage = read_usage(RUSAGE_THREAD);
        record->sleeps = static_cast<uint32_t>(usage.ru_nvcsw);
        record->preemptions = static_cast<uint32_t>(usage.ru_nivcsw);
    }
}

// Where ticks go on sampling, each is worth the time between two. Where a finer clock takes over,
// this one stands only for the threads of its age that no tick has found yet.
uint64_t crowd_weight(const Tick &tick) {
    const uint64_t whole = session.file->machine.tick_ns;
    const format::Clock clock = session.settings.clock;
    const bool is_taken_over =
        clock == format::Clock::fine || (clock == format::Clock::perf && tick.system_ns == 0);
    return is_taken_over ? whole - std::min(whole, tick.elapsed_ns) : whole;
}

void on_first_tick_in_crowd(ThreadState &thread, const Tick &tick, const ucontext_t &context) {
    uint64_t weight = tick.counted_ns != 0 ? crowd_weight(tick) : 0;
    log_time_in_crowd(thread, weight);
    if (const uint64_t interval = session.settings.interval_ns;
        interval > session.file->machine.tick_ns)
        weight = mix_words(now(), thread.tid) % interval < weight ? interval : 0;
    if (weight != 0 && is_recording(thread))
        settle(thread, context, weight, tick.system_share,
               session.settings.clock != format::Clock::timer
                   ? uint32_t{format::SampleRecord::fell_back}
                   : 0);
    leave_crowd(thread);
}

void on_tick(ThreadState &thread, const ucontext_t &context, bool was_in_detour) {
    ThreadClocks &clocks = thread.clocks;
    const Tick tick = read_tick(thread);
    if (clocks.is_in_crowd)
        return on_first_tick_in_crowd(thread, tick, context);
    if (is_time_to_look_around(clocks)) {
        refresh_thread_name(thread);
        check_counters(clocks);
    }
    if (is_time_to_look_around(clocks) || has_title())
        look_at_title();
    const bool has_perf = clocks.user_time.page != nullptr;
    const bool is_fine = session.settings.clock == format::Clock::fine;
    if (is_fine && (clocks.fence.is_up || was_in_detour))
        return on_fine_time(thread, context, clocks.tick_cpu_ns,
                            was_in_detour ? Moment::in_call : Moment::tick);

    uint64_t weight = has_perf ? system_weight(thread, tick, context) : tick.elapsed_ns;
    if (is_fine) {
        weight = std::min(weight, take_unfenced_time(clocks.fence, clocks.tick_cpu_ns));
        count_resting_tick(clocks.fence, tick.system_ns != 0);
    }
    if (!has_perf && is_recording(thread))
        log_lone_tick(thread, tick, weight == tick.elapsed_ns);
    if (weight != 0 && is_recording(thread)) {
        clocks.owed_tick_ns += weight;
        if (clocks.owed_tick_ns >= clocks.due_ns) {
            clocks.due_ns = next_due(clocks, tick.elapsed_ns);
            settle(thread, context, clocks.owed_tick_ns, has_perf ? 1 : tick.system_share,
                   is_fine ? uint32_t{format::SampleRecord::fell_back} : 0);
        }
    }
    // The first period's one signal can merge with another and be lost.
    if (clocks.in_first_period && clocks.tick_user_ns > clocks.first_period_deadline_ns)
        end_first_period(thread);
}

bool on_counter(ThreadState &thread, int signal_fd, const ucontext_t &context) {
    for (size_t i = 0; i < session.settings.counter_count; i++) {
        const PerfEvent &counter = thread.clocks.counters[i];
        if (counter.page == nullptr || counter.signal_fd != signal_fd)
            continue;
        check_counters(thread.clocks);
        if (is_recording(thread)) {
            const uint64_t time = now();
            log_event(thread, {&counter_metrics[i], 1}, time,
                      interrupted_stack_id(thread, context, time),
                      session.settings.counters[i].period);
        }
        return true;
    }
    return false;
}

} // namespace

void take_sample(ThreadState &thread, const siginfo_t &info, const ucontext_t &context,
                 bool was_in_detour) {
    if (!is_in_hook(thread, context))
        for_each_kind([&](const KindCallbacks &kind) {
            if (kind.ticked != nullptr)
                kind.ticked(thread, arch::stack_pointer(context));
        });
    const Source source = source_of(info);
    if (source == Source::tick) {
        on_tick(thread, context, was_in_detour);
    } else if (source == Source::perf_event) {
        if (!on_counter(thread, info.si_fd, context) && thread.clocks.user_time.page != nullptr)
            on_user_time(thread, context);
    } else if (thread.clocks.fence.has_timer) {
        watch_for_tracer(thread);
        on_fine_time(thread, context, account_cpu(thread),
                     was_in_detour ? Moment::in_call : Moment::timer);
    }
}

void describe_counters() {
    for (size_t i = 0; i < session.settings.counter_count; i++) {
        MetricDescription &metric = counter_metrics[i];
        metric = format::counter_metric;
        copy_text(metric.name, session.settings.counters[i].name, sizeof metric.name);
        metric.period = session.settings.counters[i].period;
        metric.traits |= i == 0 ? format::primary : 0;
        writer.metric_set_id({&metric, 1});
    }
}

} // namespace prof::collector
