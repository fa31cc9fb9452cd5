// Makes a launch's CPU time equal what the kernel charged while recording was on.
//
// A sample's weight is an estimate: on the perf clock it is a whole period, even in a thread that
// lived half of one. Weights are scaled down where they exceed the clocks. They are scaled up only
// for the chance in the number of system ticks: what else the samples miss is `<unsampled>`.
#include "accounts/launch_accounts.hpp"
#include "base/typed_values.hpp"
#include "format/crowd.hpp"

#include <cmath>

namespace prof::experiment {

namespace {

// Sums over threads and processes are doubles, which damaged values cannot overflow.
int64_t whole_ns(double ns) {
    return ns > 0 ? plausible(static_cast<uint64_t>(std::min(ns, 1e18))) : 0;
}

/// On the perf clock, user samples and the thread's clock give its system time far more finely than
/// the count of ticks does, so the ticks only say where it went. They move by no more than chance
/// explains, since a larger gap has some other cause.
void calibrate_system_time(ThreadAccount &thread, double tick_ns) {
    constexpr double fewest_ticks = 8, deviations = 3;
    const auto ticked = static_cast<double>(thread.sampled_system_ns);
    if (ticked == 0 || ticked < fewest_ticks * tick_ns)
        return;
    const double chance = std::min(deviations * std::sqrt(ticked * tick_ns), ticked / 2);
    const auto change = static_cast<int64_t>(
        std::clamp(static_cast<double>(thread.recorded_ns - thread.sampled_ns), -chance, chance));
    thread.system_scale = 1 + static_cast<double>(change) / ticked;
    thread.sampled_ns += change;
    thread.sampled_system_ns += change;
}

/// Holds threads to the sum of their clocks, because holding each to its own would cut the lucky
/// ones down without raising the unlucky ones.
void calibrate_pool(const std::vector<ThreadAccount *> &pool, int64_t shortest_sampled_ns,
                    LaunchAccounts &accounts) {
    double budget = 0, weight = 0, deficit = 0;
    for (const ThreadAccount *thread : pool) {
        budget += static_cast<double>(thread->recorded_ns);
        weight += static_cast<double>(thread->sampled_ns);
        deficit +=
            static_cast<double>(std::max<int64_t>(thread->recorded_ns - thread->sampled_ns, 0));
    }
    for (ThreadAccount *thread : pool) {
        const auto missing = static_cast<double>(thread->recorded_ns - thread->sampled_ns);
        if (weight > budget)
            thread->scale = budget / weight;
        else if (missing > 0)
            thread->unsampled_ns = whole_ns((budget - weight) * missing / deficit);
        const bool is_short = thread->recorded_ns < shortest_sampled_ns;
        accounts.gaps_ns[is_short ? Gap::short_threads : Gap::missed] +=
            static_cast<double>(thread->unsampled_ns);
    }
}

bool has_crowd(const ImageNode &image) {
    bool is_found = false;
    each_record<format::CrowdRecord>(image.data != nullptr ? image.data->records : "",
                                     [&](const auto &, std::string_view) { is_found = true; });
    return is_found;
}

/// Each thread with many samples is held to its own clock, and the others are pooled. A crowd has a
/// pool of its own, so that the chance in its few samples moves no other thread.
void calibrate_threads(const format::Settings &settings, const Launch &launch,
                       LaunchAccounts &accounts) {
    constexpr int64_t few_periods = 3, many_periods = 50, longest_in_crowd_ns = millisecond;
    const int64_t period = accounts.period_ns =
        std::max(launch.interval_ns, settings.clock == format::Clock::timer ? launch.tick_ns : 0);
    std::vector<ThreadAccount *> pool, crowd;
    for (const ImageId id : accounts.lineage.images.ids()) {
        ImageAccounts &own = accounts.images[id];
        own.has_crowd = has_crowd(accounts.lineage.images[id]);
        for (ThreadAccount &thread : own.threads) {
            if (settings.clock == format::Clock::perf &&
                thread.recorded_ns >= many_periods * period)
                calibrate_system_time(thread, static_cast<double>(launch.tick_ns));
            const int64_t missing = thread.recorded_ns - thread.sampled_ns;
            if (thread.recorded_ns == 0 && thread.sampled_ns >= many_periods * period)
                continue; // Its record is lost, so the samples are all that is known.
            if (own.has_crowd && thread.recorded_ns < longest_in_crowd_ns) {
                crowd.push_back(&thread);
            } else if (thread.recorded_ns < many_periods * period) {
                pool.push_back(&thread);
            } else if (missing >= 0) {
                thread.unsampled_ns = missing;
                accounts.gaps_ns[Gap::missed] += static_cast<double>(missing);
            } else {
                thread.scale = static_cast<double>(thread.recorded_ns) /
                               static_cast<double>(thread.sampled_ns);
            }
        }
    }
    for (const auto *threads : {&pool, &crowd})
        calibrate_pool(*threads, few_periods * std::max(period, launch.tick_ns), accounts);
}

/// Finds the time that no thread's record covers: the loader, exit, and programs never entered.
class ProcessAuditor {
public:
    ProcessAuditor(const Recording &recording, LaunchAccounts &accounts)
        : follow_(recording.header.settings.follow), accounts_(accounts),
          lineage_(accounts.lineage), reaped_ns_(lineage_.processes.size()),
          has_hidden_child_(lineage_.processes.size()) {}

    void run() {
        // Children first, as the kernel's figure for a process includes those that it reaped.
        for (size_t index = lineage_.processes.size(); index-- > 0;) {
            const ProcessNodeId id{static_cast<uint32_t>(index)};
            const ProcessNode &process = lineage_.processes[id];
            const double own = audit(id);
            if (!process.parent || process.is_running)
                continue;
            if (process.reaping && process.reaping->cpu_ns != 0)
                reaped_ns_[process.parent] += static_cast<double>(process.reaping->cpu_ns);
            else if (process.reaping || may_have_been_reaped(process))
                reaped_ns_[process.parent] += own + reaped_ns_[id];
            if (!process.reaping && !lineage_.images[process.images.back()].is_included)
                has_hidden_child_[process.parent] = true;
        }
    }

private:
    /// By a call that the collector did not see. If so, its time must not count twice.
    bool may_have_been_reaped(const ProcessNode &process) const {
        const uint64_t end = lineage_.images[process.images.back()].record.end_time;
        const uint64_t parents_end =
            lineage_.images[lineage_.processes[process.parent].images.back()].record.end_time;
        return parents_end == 0 || end <= parents_end;
    }

    double covered_ns(ImageId id, int64_t ThreadAccount::*part) const {
        double sum = 0;
        for (const ThreadAccount &thread : accounts_.images[id].threads)
            sum += static_cast<double>(thread.*part);
        return sum;
    }

    /// How much of an image's time fell while recording was on.
    double recorded_share(ImageId id) const {
        const format::ProcessRecord &record = lineage_.images[id].record;
        const double recorded = covered_ns(id, &ThreadAccount::recorded_ns);
        const double paused = covered_ns(id, &ThreadAccount::paused_ns);
        return recorded + paused > 0 ? recorded / (recorded + paused) : record.started_paused == 0;
    }

    /// A program that was never entered is taken to be paused as much as the one that started it.
    double inherited_share(const ImageNode &image) const {
        if (!image.parent)
            return 1;
        const bool is_announced = !image.program.empty();
        if (!is_announced && lineage_.images[image.parent].record.ended_paused != 0)
            return 0;
        return recorded_share(image.parent);
    }

    void charge(ImageId id, double ns, Gap gap) {
        if (auto &threads = accounts_.images[id].threads; !threads.empty()) {
            threads[0].unsampled_ns += whole_ns(ns);
            accounts_.gaps_ns[gap] += static_cast<double>(whole_ns(ns));
        }
    }

    /// Returns the process's own time.
    double audit(ProcessNodeId id) {
        const ProcessNode &process = lineage_.processes[id];
        double clock = 0;
        for (const ImageId image : process.images)
            if (lineage_.images[image].data != nullptr)
                clock = audit_image(image, clock);
        if (!process.reaping)
            return clock;

        double rest = static_cast<double>(process.reaping->cpu_ns) - reaped_ns_[id] - clock;
        const ImageId last = process.images.back();
        const ImageNode &image = lineage_.images[last];
        // More than an exit takes is the time of children that are left out and were reaped unseen.
        if (image.record.end_time != 0 && (follow_ != format::Follow::all || has_hidden_child_[id]))
            rest = std::min(rest, 0.05 * clock + 5.0 * millisecond);
        if (image.data == nullptr)
            charge(last, rest * inherited_share(image), Gap::not_entered);
        else if (image.record.ended_paused == 0)
            charge(last, rest,
                   image.record.end_time != 0 ? Gap::start_and_exit : Gap::outside_threads);
        return clock + std::max(rest, 0.0);
    }

    /// Takes and returns the reading of the process's clock.
    double audit_image(ImageId id, double clock) {
        const format::ProcessRecord &record = lineage_.images[id].record;
        const auto start = static_cast<double>(plausible(record.start_cpu_ns));
        const auto end = static_cast<double>(plausible(record.end_cpu_ns));
        const double paused = covered_ns(id, &ThreadAccount::paused_ns);
        const double covered = start + covered_ns(id, &ThreadAccount::recorded_ns) + paused;
        if (record.started_paused == 0)
            charge(id, start - clock, Gap::start_and_exit);
        if (record.ended_paused == 0)
            charge(id, (end - covered) * recorded_share(id), Gap::outside_threads);
        accounts_.was_paused |=
            record.started_paused != 0 || record.ended_paused != 0 || paused > 0;
        return std::max({clock, covered, end});
    }

    const format::Follow follow_;
    LaunchAccounts &accounts_;
    const Lineage &lineage_;
    IdVector<ProcessNode, double> reaped_ns_;
    IdVector<ProcessNode, uint8_t> has_hidden_child_;
};

} // namespace

void reconcile_cpu(const Recording &recording, const Launch &launch, LaunchAccounts &accounts) {
    calibrate_threads(recording.header.settings, launch, accounts);
    ProcessAuditor(recording, accounts).run();

    double sampled = 0, sampled_system = 0, unsampled = 0;
    for (const ImageAccounts &own : accounts.images)
        for (const ThreadAccount &thread : own.threads) {
            accounts.sample_count += thread.sample_count;
            sampled += static_cast<double>(thread.sampled_ns) * thread.scale;
            sampled_system += static_cast<double>(thread.sampled_system_ns) * thread.scale;
            unsampled += static_cast<double>(thread.unsampled_ns);
        }
    accounts.cpu_ns = whole_ns(sampled + unsampled);
    accounts.unsampled_ns = whole_ns(unsampled);
    if (recording.header.shared.problems != 0)
        accounts.gaps_ns = {{Gap::cut_short, unsampled}};

    // The kernel's split of user and system time is known only for the launch as a whole.
    const auto system = static_cast<double>(plausible(recording.outcome.system_ns));
    const double total = system + static_cast<double>(plausible(recording.outcome.user_ns));
    if (unsampled > 0 && total > 0)
        accounts.unsampled_system_share = std::clamp(
            (system / total * (sampled + unsampled) - sampled_system) / unsampled, 0.0, 1.0);
}

} // namespace prof::experiment
