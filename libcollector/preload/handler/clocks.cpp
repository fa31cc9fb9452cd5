#include "preload/handler/clocks.hpp"

#include "base/descriptors.hpp"
#include "base/hash.hpp"
#include "base/text.hpp"
#include "base/time.hpp"
#include "preload/handler/fence.hpp"
#include "preload/handler/log.hpp"
#include "preload/handler/sampling_signal.hpp"
#include "preload/handler/session.hpp"

#include <algorithm>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <utility>

namespace prof::collector {
namespace {

// The kernel's ids for the calling thread's CPUCLOCK_PROF and CPUCLOCK_VIRT.
constexpr clockid_t tick_total_clock = -4, tick_user_clock = -3;

struct EventRequest {
    uint32_t type;
    uint64_t config, period;
    bool once;
    int lowest_fd; ///< A signal names its event only by this number, so each needs its own.
};

long arm_event(long fd, const EventRequest &request, uint32_t tid) {
    const f_owner_ex owner{F_OWNER_TID, static_cast<pid_t>(tid)};
    long result = kernel::call(SYS_fcntl, fd, F_SETOWN_EX, &owner);
    if (result >= 0)
        result = kernel::call(SYS_fcntl, fd, F_SETSIG, sampling_signal);
    if (result >= 0)
        result = kernel::call(SYS_fcntl, fd, F_SETFL, O_ASYNC);
    if (result >= 0)
        result = kernel::call(SYS_mmap, 0, arch::page_bytes, PROT_READ, MAP_SHARED, fd, 0);
    if (result >= 0 && request.once)
        kernel::call(SYS_ioctl, fd, PERF_EVENT_IOC_REFRESH, 1);
    else if (result >= 0)
        kernel::call(SYS_ioctl, fd, PERF_EVENT_IOC_ENABLE, 0);
    return result;
}

/// Returns null, or why it failed.
const char *open_event(PerfEvent &event, const EventRequest &request, uint32_t tid) {
    bool was_opened = false;
    const long result = with_private_descriptors([&] {
        perf_event_attr attributes{};
        attributes.size = PERF_ATTR_SIZE_VER0;
        attributes.type = request.type;
        attributes.config = request.config;
        attributes.sample_period = request.period;
        attributes.disabled = attributes.exclude_kernel = attributes.exclude_hv = 1;
        long fd = kernel::call(SYS_perf_event_open, &attributes, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
        if (fd >= 0 && fd < request.lowest_fd) {
            const long moved = kernel::call(SYS_fcntl, fd, F_DUPFD_CLOEXEC, request.lowest_fd);
            kernel::call(SYS_close, fd);
            fd = moved;
        }
        if (fd < 0)
            return fd;
        was_opened = true;
        event.signal_fd = static_cast<int>(fd);
        const long page = arm_event(fd, request, tid);
        kernel::call(SYS_close, fd);
        return page;
    });
    event.page = kernel::to_pointer(result);
    return result >= 0 ? nullptr
           : was_opened && result == -EPERM
               ? "it would take too much locked memory; raise `ulimit -l`"
           : result == -EPERM || result == -EACCES || result == -ENOSYS
               ? "its process is not permitted to, as under a seccomp filter"
           : result == -EMFILE || result == -ENFILE ? "no descriptor was free; raise `ulimit -n`"
                                                    : "the kernel had no room for it";
}

void close_event(PerfEvent &event) {
    if (event.page != nullptr)
        kernel::call(SYS_munmap, event.page, arch::page_bytes);
    event.page = nullptr;
}

void close_events(ThreadClocks &clocks) {
    close_event(clocks.user_time);
    for (PerfEvent &counter : clocks.counters)
        close_event(counter);
}

// The two times are not read at one moment.
bool was_multiplexed(uint64_t enabled_ns, uint64_t running_ns) {
    return enabled_ns > running_ns + running_ns / 50 + longest_tick_ns;
}

int first_free_signal_fd(const ThreadClocks &clocks) {
    int lowest = 0;
    for (const PerfEvent &counter : clocks.counters)
        if (counter.page != nullptr)
            lowest = counter.signal_fd + 1;
    return lowest;
}

void warn_because(const char *code, const char *effect, const char *cause,
                  uint64_t lost_events = 0) {
    char message[160];
    copy_text(copy_text(message, effect) - 1, cause);
    writer.warn(code, message, lost_events);
}

void start_counters(ThreadState &thread) {
    for (size_t i = 0; i < session.settings.counter_count; i++) {
        const format::CounterSetting &counter = session.settings.counters[i];
        if (const char *cause = open_event(thread.clocks.counters[i],
                                           {counter.type, counter.config, counter.period, false,
                                            first_free_signal_fd(thread.clocks)},
                                           thread.tid))
            warn_because("counter-refused",
                         "a thread could not open a counter, so its events are missing: ", cause,
                         1);
    }
}

void start_user_time(ThreadState &thread, uint64_t period, bool once) {
    ThreadClocks &clocks = thread.clocks;
    const char *cause = open_event(
        clocks.user_time,
        {PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK, period, once, first_free_signal_fd(clocks)},
        thread.tid);
    clocks.in_first_period = once && cause == nullptr;
    if (cause != nullptr)
        warn_because(
            "perf-exhausted",
            "a thread could not open a perf event, and used the coarser CPU timer: ", cause);
}

/// Ticks pass unseen for the first `delay_ns` of CPU time.
void start_timer(ThreadState &thread, long delay_ns) {
    ThreadClocks &clocks = thread.clocks;
    const long error = create_timer(thread, CLOCK_THREAD_CPUTIME_ID, tick_cookie, clocks.timer);
    clocks.has_timer = error == 0;
    if (!clocks.has_timer) {
        warn_because("timers-exhausted",
                     "a thread got no CPU timer, so some or all of its time is <unsampled>: ",
                     error == -EAGAIN ? "raise `ulimit -i`"
                                      : "its process is not permitted to create one");
        return;
    }
    // Every tick, whatever the interval: only then does a signal tell whether its own tick fell in
    // the kernel.
    const itimerspec each_tick{.it_interval = {0, 500'000}, .it_value = {0, delay_ns}};
    kernel::call(SYS_timer_settime, clocks.timer, 0, &each_tick, nullptr);
}

// From 1.3% to 4.7% off, either way, so that it drifts through any round cycle of the program.
uint64_t skewed_period(uint64_t interval, uint64_t random) {
    const uint64_t skew = interval * (1300 + (random >> 1) % 3400) / 100'000;
    return (random & 1) != 0 ? interval + skew : interval - skew;
}

void start_period(ThreadState &thread) {
    ThreadClocks &clocks = thread.clocks;
    const uint64_t random = mix_words(now(), thread.tid);
    clocks.period_ns = session.settings.clock == format::Clock::fine
                           ? session.settings.interval_ns
                           : skewed_period(session.settings.interval_ns, random);
    // A random first period gives a thread that is shorter than one its fair chance of a sample.
    clocks.due_ns = 1 + (random >> 32) % clocks.period_ns;
    if (session.settings.clock == format::Clock::perf)
        start_user_time(thread, clocks.due_ns, true);
    const TickTimes ticks = read_tick_times();
    clocks.tick_total_ns = ticks.total_ns;
    clocks.tick_user_ns = ticks.user_ns;
    clocks.first_period_deadline_ns = ticks.user_ns + clocks.due_ns + longest_tick_ns;
    clocks.tick_cpu_ns = account_cpu(thread);
}

// Someone else may have paused or resumed the process since the last time. The present state then
// gets no more CPU time than it has lasted.
uint64_t paused_part(ThreadState &thread, uint64_t cpu_ns) {
    ThreadClocks &clocks = thread.clocks;
    const uint64_t time = now(), pause_clock = paused_ns(thread, time);
    const uint64_t elapsed = time - std::exchange(clocks.accounted_time, time);
    const uint64_t paused = pause_clock - std::exchange(clocks.accounted_pause_clock, pause_clock);
    const bool recording = is_recording(thread);
    if (paused == 0 || paused >= elapsed || elapsed == time)
        return recording ? 0 : cpu_ns;
    return recording ? cpu_ns - std::min(cpu_ns, elapsed - paused) : std::min(cpu_ns, paused);
}

} // namespace

void discard_pending_samples() {
    const timespec no_wait{};
    siginfo_t info{}, programs{};
    while (kernel::call(SYS_rt_sigtimedwait, &sampling_bit, &info, &no_wait, sizeof sampling_bit) >
           0)
        if (!is_from_clock(info))
            programs = info;
    if (programs.si_signo != 0)
        kernel::call(SYS_rt_tgsigqueueinfo, kernel::process_id(), kernel::thread_id(),
                     sampling_signal, &programs);
}

long create_timer(const ThreadState &thread, clockid_t clock, int cookie, int &timer) {
    sigevent event{};
    event.sigev_notify = SIGEV_THREAD_ID;
    event.sigev_signo = sampling_signal;
    event.sigev_value.sival_int = cookie;
    event._sigev_un._tid = static_cast<pid_t>(thread.tid);
    return kernel::call(SYS_timer_create, clock, &event, &timer);
}

void start_clocks(ThreadState &thread, SignalBits mask) {
    thread.clocks.image = session.process;
    start_counters(thread);
    if (session.settings.clock == format::Clock::off)
        return;
    start_period(thread);
    start_timer(thread, 50'000);
    if (session.settings.clock == format::Clock::fine)
        start_fence(thread, mask);
}

void start_crowd_clock(ThreadState &thread) {
    ThreadClocks &clocks = thread.clocks;
    clocks.image = session.process;
    clocks.is_in_crowd = true;
    if (session.settings.clock == format::Clock::fine)
        lower_fence(thread, TickCause::unusual_calls); // No trap will show what calls it makes.
    start_timer(thread, 1);
    // Last, so that its record has only the time in which a tick can find it.
    clocks.tick_cpu_ns = clocks.accounted_cpu_ns = kernel::read_clock(CLOCK_THREAD_CPUTIME_ID);
}

void leave_crowd(ThreadState &thread) {
    thread.clocks.is_in_crowd = false;
    refresh_thread_name(thread);
    start_period(thread);
    if (session.settings.clock == format::Clock::fine)
        start_fence(thread, sampling_bit);
}

void end_first_period(ThreadState &thread) {
    close_event(thread.clocks.user_time);
    start_user_time(thread, thread.clocks.period_ns, false);
}

void close_clocks(ThreadClocks &clocks) {
    close_fence(clocks.fence);
    if (clocks.has_timer)
        kernel::call(SYS_timer_delete, clocks.timer);
    clocks.has_timer = clocks.in_first_period = clocks.is_in_crowd = false;
    close_events(clocks);
}

void stop_clocks(ThreadState &thread) {
    stop_fence(thread);
    check_counters(thread.clocks);
    close_clocks(thread.clocks);
    discard_pending_samples();
}

void reopen_perf_events(ThreadState &thread) {
    const bool had_user_time = thread.clocks.user_time.page != nullptr;
    close_events(thread.clocks);
    start_counters(thread);
    if (had_user_time)
        start_user_time(thread, thread.clocks.period_ns, false);
}

void check_counters(const ThreadClocks &clocks) {
    for (const PerfEvent &counter : clocks.counters) {
        const auto *page = static_cast<const perf_event_mmap_page *>(counter.page);
        if (page != nullptr && is_active() &&
            was_multiplexed(page->time_enabled, page->time_running))
            writer.warn("counter-multiplexed",
                        "a counter ran only part of the time, so its events are too few: it took "
                        "turns with others, or the thread ran on a core that lacks it");
    }
}

uint64_t account_cpu(ThreadState &thread) {
    ThreadClocks &clocks = thread.clocks;
    const uint64_t cpu = kernel::read_clock(CLOCK_THREAD_CPUTIME_ID);
    // A tick may interrupt this, and will then have accounted for more.
    uint64_t before = __atomic_load_n(&clocks.accounted_cpu_ns, __ATOMIC_RELAXED);
    if (before >= cpu || thread.record == nullptr ||
        !__atomic_compare_exchange_n(&clocks.accounted_cpu_ns, &before, cpu, false,
                                     __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        return cpu;
    const uint64_t paused = paused_part(thread, cpu - before);
    __atomic_fetch_add(&thread.record->paused_cpu_ns, paused, __ATOMIC_RELAXED);
    __atomic_fetch_add(&thread.record->recorded_cpu_ns, cpu - before - paused, __ATOMIC_RELAXED);
    return cpu;
}

void refresh_thread_name(ThreadState &thread) {
    if (thread.record != nullptr)
        kernel::call(SYS_prctl, PR_GET_NAME, thread.record->name);
}

TickTimes read_tick_times() {
    // In this order, a tick between the two reads cannot look like system time.
    const uint64_t total = kernel::read_clock(tick_total_clock);
    return {total, kernel::read_clock(tick_user_clock)};
}

} // namespace prof::collector
