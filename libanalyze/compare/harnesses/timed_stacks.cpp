#include "compare/harnesses/timed_stacks.hpp"

#include "query/filter_steps.hpp"
#include "query/values.hpp"

#include <boost/container_hash/hash.hpp>
#include <cmath>

namespace prof::compare {
namespace {

using CostByPath = std::unordered_map<uint64_t, double>;

/// Names for stacks that hold in every recording of one program.
struct StackPaths {
    /// One for each frame of its location, inlined or not: a path by functions and lines.
    IdVector<StackNode, std::vector<uint64_t>> steps;
    IdVector<StackNode, uint64_t> leaves; ///< Down to the instruction.

    explicit StackPaths(const Profile &profile) {
        for (const StackNode &node : profile.stacks) {
            const Location &location = profile.locations[node.location];
            size_t path = node.parent ? steps[node.parent].back() : 0;
            std::vector<uint64_t> own;
            for (auto frame = location.lines.rbegin(); frame != location.lines.rend(); ++frame) {
                boost::hash_combine(path, profile.functions[frame->function].name);
                boost::hash_combine(path, frame->line != 0 ? frame->line : location.address);
                own.push_back(path);
            }
            steps.push_back(std::move(own));
            boost::hash_combine(path, location.address);
            leaves.push_back(path);
        }
    }
};

void for_each_cost(const Profile &profile, MetricId metric,
                   const std::function<void(StackId, ContextId, double)> &visit) {
    for (const Table &table : profile.tables)
        if (const std::vector<int64_t> *values = metric_column(table, metric))
            for (size_t row = 0; row < table.size(); row++)
                visit(table.stacks[row], table.contexts[row], static_cast<double>((*values)[row]));
}

CostByPath costs_by_leaf(const Profile &profile, const std::string &metric) {
    const StackPaths paths(profile);
    CostByPath costs;
    for_each_cost(profile, profile.find_metric(metric), [&](StackId stack, ContextId, double cost) {
        costs[paths.leaves[stack]] += cost;
    });
    return costs;
}

CostByPath cpu_under_paths(const Profile &profile) {
    IdVector<StackNode, double> under(profile.stacks.size());
    for_each_cost(profile, cpu_metric,
                  [&](StackId stack, ContextId, double cost) { under[stack] += cost; });
    const StackPaths paths(profile);
    CostByPath costs;
    for (auto index = static_cast<uint32_t>(under.size()); index-- > 0;) {
        const StackId stack{index};
        if (const StackId parent = profile.stacks[stack].parent)
            under[parent] += under[stack];
        for (const uint64_t step : paths.steps[stack])
            costs[step] += under[stack];
    }
    return costs;
}

/// A count is so much for each call and so much for each iteration, which two runs tell apart.
CostByPath counts_for_a_call(const Timing &dry, const CostByPath &once, const Timing &full,
                             const CostByPath &all) {
    CostByPath counts;
    for (const auto &[leaf, count] : once)
        if (const auto later = all.find(leaf); later != all.end())
            counts[leaf] = std::max(
                0.0, std::round((count * full.iterations - later->second * dry.iterations) /
                                (dry.calls * full.iterations - full.calls * dry.iterations)));
    return counts;
}

} // namespace

/// What each row of one profile is.
class TimedStacks::Roles {
public:
    enum class Role { other, inside, worker };

    Roles(const TimedStacks &rules, const Profile &profile) : profile_(profile) {
        IdVector<Function, FunctionName> names;
        for (const Function &function : profile.functions)
            names.push_back(
                {.name = function.name,
                 .full_name = function.longest_name(),
                 .module = function.module ? profile.modules[function.module].name : ""});
        const StackPaths paths(profile);
        for (const StackId id : profile.stacks.ids()) {
            const StackNode &node = profile.stacks[id];
            State state = node.parent ? states_[node.parent] : State();
            FunctionId caller = node.parent ? leaf_function(profile, node.parent) : FunctionId();
            const std::vector<SourceLine> &frames = profile.locations[node.location].lines;
            for (auto frame = frames.rbegin(); frame != frames.rend(); ++frame) {
                const FunctionName &callee = names[frame->function];
                if (caller && !state.entry && rules.driver_.enters_benchmark(names[caller], callee))
                    state.entry = id;
                state.is_in_harness |= rules.harness_.owns(callee);
                has_untimed_work |= rules.driver_.times_only_a_part(callee);
                caller = frame->function;
            }
            for (const uint64_t step : paths.steps[id])
                state.is_under_set_up |= rules.set_up_paths_.contains(step);
            state.is_set_up =
                state.is_under_set_up || rules.set_up_leaves_.contains(paths.leaves[id]);
            has_entry |= static_cast<bool>(state.entry);
            states_.push_back(state);
        }
        find_workers();
    }

    Role of(StackId stack, ContextId context) const {
        const State &state = states_[stack];
        // Without symbols, only the dry run tells what is not the benchmark.
        if (state.is_set_up || state.entry || !has_entry)
            return state.is_set_up ? Role::other : Role::inside;
        return !state.is_in_harness && may_work_[profile_.contexts[context].thread] ? Role::worker
                                                                                    : Role::other;
    }

    bool is_entry(StackId stack) const { return states_[stack].entry == stack; }

    bool has_entry = false, has_untimed_work = false;

private:
    struct State {
        StackId entry;
        bool is_in_harness = false, is_under_set_up = false, is_set_up = false;
    };

    /// The threads that never run the benchmark's function, in its process or one that it started.
    void find_workers() {
        IdVector<Thread, bool> is_runner(profile_.threads.size());
        IdVector<Process, bool> is_benchmarks(profile_.processes.size());
        for (const Table &table : profile_.tables)
            for (size_t row = 0; row < table.size(); row++)
                if (states_[table.stacks[row]].entry) {
                    const ThreadId thread = profile_.contexts[table.contexts[row]].thread;
                    is_runner[thread] = is_benchmarks[profile_.threads[thread].process] = true;
                }
        for (const ProcessId id : profile_.processes.ids())
            if (const ProcessId parent = profile_.processes[id].parent;
                parent && is_benchmarks[parent])
                is_benchmarks[id] = true;
        for (const ThreadId id : profile_.threads.ids())
            may_work_.push_back(!is_runner[id] && is_benchmarks[profile_.threads[id].process]);
    }

    const Profile &profile_;
    IdVector<StackNode, State> states_;
    IdVector<Thread, bool> may_work_;
};

void TimedStacks::find_set_up(const TimedRun &dry, const TimedRun &full, const Metric &metric) {
    const double calls = full.timing.calls / dry.timing.calls;
    if (full.timing.iterations / dry.timing.iterations < 4 * calls)
        return;
    const auto add = [&](const CostByPath &once, const CostByPath &all, double slack, double most,
                         std::unordered_set<uint64_t> &found) {
        for (const auto &[path, cost] : all)
            if (const auto known = once.find(path);
                known != once.end() && cost > 0 &&
                cost <= std::min(most, slack * calls * known->second))
                found.insert(path);
    };
    constexpr double timing_slack = 2;
    if (!metric.is_on_cpu_clock) {
        const CostByPath once = costs_by_leaf(dry.profile, metric.name),
                         all = costs_by_leaf(full.profile, metric.name);
        add(once, all, metric.exact ? 1 : timing_slack, HUGE_VAL, set_up_leaves_);
        if (metric.exact) {
            counted_metric_ = metric.name;
            set_up_counts_ = counts_for_a_call(dry.timing, once, full.timing, all);
        }
    }
    if (metric.exact || !full.timing.cpu_ns)
        return;
    // Samples are too sparse to be matched by leaf. A caller of both a long set-up and the loop
    // would pass for set-up too, but it holds more than the time that was not timed.
    const double timed_ns = *full.timing.cpu_ns,
                 untimed_ns = cpu_of(full.profile).inside_ns - timed_ns;
    if (untimed_ns > 0.01 * timed_ns)
        add(cpu_under_paths(dry.profile), cpu_under_paths(full.profile), timing_slack,
            untimed_ns + std::min(untimed_ns, timed_ns / 2), set_up_paths_);
}

TimedStacks::Cpu TimedStacks::cpu_of(const Profile &profile) const {
    const Roles roles(*this, profile);
    Cpu cpu{.has_untimed_work = roles.has_untimed_work || !roles.has_entry};
    for_each_cost(profile, cpu_metric, [&](StackId stack, ContextId context, double cost) {
        if (const Roles::Role role = roles.of(stack, context); role == Roles::Role::inside)
            cpu.inside_ns += cost;
        else if (role == Roles::Role::worker && profile.stacks[stack].parent)
            cpu.workers_ns += cost;
    });
    return cpu;
}

bool TimedStacks::has_workers(const Profile &profile) const {
    const Cpu cpu = cpu_of(profile);
    return cpu.workers_ns > 0.03 * cpu.inside_ns;
}

void TimedStacks::subtract_set_up(Profile &profile, const std::vector<Timing> &timings) const {
    if (set_up_counts_.empty())
        return;
    const StackPaths paths(profile);
    const MetricId metric = profile.find_metric(counted_metric_);
    std::vector<CostByPath> taken(timings.size());
    for (Table &table : profile.tables) {
        const auto column =
            static_cast<size_t>(std::ranges::find(table.metrics, metric) - table.metrics.begin());
        for (size_t row = 0; column < table.metrics.size() && row < table.size(); row++) {
            const auto set_up = set_up_counts_.find(paths.leaves[table.stacks[row]]);
            if (set_up == set_up_counts_.end())
                continue;
            const Thread &thread = profile.threads[profile.contexts[table.contexts[row]].thread];
            const uint32_t run =
                profile.launches[profile.processes[thread.process].launch].experiment;
            int64_t &count = table.values[column][row];
            double &so_far = taken[run][set_up->first];
            const double part =
                std::min(static_cast<double>(count), set_up->second * timings[run].calls - so_far);
            so_far += part;
            count -= std::llround(part);
        }
    }
}

void TimedStacks::narrow(Profile &profile) const {
    const Roles roles(*this, profile);
    for_each_table(profile, [&](Table &table) {
        keep_rows(table, [&](const Table &, size_t row) {
            const Roles::Role role = roles.of(table.stacks[row], table.contexts[row]);
            return role == Roles::Role::inside || (role == Roles::Role::worker && counts_workers);
        });
    });
    for (const StackId stack : profile.stacks.ids())
        if (roles.is_entry(stack))
            profile.stacks[stack].parent = {};
}

} // namespace prof::compare
