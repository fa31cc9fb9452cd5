#include "preload/handler/teams.hpp"

#include "arch/any_call.hpp"
#include "preload/handler/modules.hpp"

#include <algorithm>

// The linker brackets each section with these.
extern "C" __attribute__((visibility("hidden"))) const char __start_prof_team_edge[],
    __stop_prof_team_edge[], __start_prof_wait_edge[], __stop_prof_wait_edge[];

namespace prof::collector {
namespace {

using format::Frame;
using Activity = TeamMember::Activity;
using Frames = std::span<const Frame>;

/// The number of frames before the first that lies between `begin` and `end`.
size_t depth_above(Frames frames, const char *begin, const char *end) {
    const unwind::Span code{reinterpret_cast<uintptr_t>(begin), reinterpret_cast<uintptr_t>(end)};
    size_t depth = 0;
    while (depth < frames.size() && !code.holds(format::address_of(frames[depth])))
        depth++;
    return depth;
}

/// The runtime calls libc to wait, and tasks to work.
bool runs_task(Frames frames, uint32_t runtime) {
    frames = frames.first(depth_above(frames, __start_prof_wait_edge, __stop_prof_wait_edge));
    return std::any_of(frames.rbegin(), frames.rend(), [&](Frame frame) {
        return format::module_of(frame) != runtime && !is_system_code(format::address_of(frame));
    });
}

bool is_in_runtime(Frames frames, uint32_t runtime) {
    for (const Frame frame : frames) {
        if (format::module_of(frame) == runtime)
            return true;
        if (!is_system_code(format::address_of(frame)))
            break;
    }
    return false;
}

Activity activity_of(const TeamMember &member, Frames frames) {
    const uint32_t runtime = member.origin->runtime_module;
    if (member.is_working)
        return is_in_runtime(frames, runtime) ? Activity::runtime : Activity::work;
    return runs_task(frames, runtime) ? Activity::task : Activity::spinning;
}

/// Leaves out the frames that start a worker, up to the runtime's first. 0 if it has none.
size_t depth_in_runtime(Frames frames, uint32_t runtime) {
    size_t depth = frames.size();
    while (depth > 0 && format::module_of(frames[depth - 1]) != runtime)
        depth--;
    return depth;
}

/// Like any stack that is too deep, the result keeps both ends.
uint32_t append_frames(Frame *frames, size_t depth, Frames outer) {
    const auto append = [&](Frames more) {
        for (const Frame frame : more)
            frames[depth++] = frame;
    };
    if (depth + outer.size() > max_frames) {
        const size_t outermost = std::min<size_t>(outer.size(), max_frames / 2 - 1);
        const size_t innermost = max_frames - 1 - outermost;
        append(outer.first(innermost - std::min(depth, innermost)));
        depth = innermost;
        frames[depth++] = format::elided_frame;
        outer = outer.last(outermost);
    }
    append(outer);
    return static_cast<uint32_t>(depth);
}

[[gnu::always_inline]] inline long call_and_return(const WordCall &call) {
    long result =
        arch::call_with_words(call.first, call.second, call.function, call.words, call.count);
    asm volatile("" : "+r"(result)); // A tail call would leave no frame.
    return result;
}

} // namespace

[[gnu::noinline, gnu::section("prof_team_edge")]] long call_at_team_edge(const WordCall &call) {
    return call_and_return(call);
}

[[gnu::noinline, gnu::section("prof_wait_edge")]] long call_at_wait_edge(const WordCall &call) {
    return call_and_return(call);
}

Walk join_team_stack(ThreadState &thread, Walk walk, bool is_sample) {
    auto &member = *static_cast<TeamMember *>(thread.slot(Slot::team));
    if (!member.is_in_region())
        return walk;
    const TeamOrigin &origin = *member.origin;
    const Frames frames(thread.frames, walk.depth);
    size_t depth = depth_above(frames, __start_prof_team_edge, __stop_prof_team_edge);
    if (is_sample)
        member.sampled = activity_of(member, frames.first(depth));
    if (depth < frames.size()) {
        depth++; // The edge stays, since a sample in it is the collector's.
    } else {
        // A worker at the last barrier. A sleep that it begins there lasts until the next region.
        const bool belongs = !member.is_starter && !member.is_working &&
                             (is_sample || runs_task(frames, origin.runtime_module));
        depth = belongs && walk.end == format::WalkEnd::root
                    ? depth_in_runtime(frames, origin.runtime_module)
                    : 0;
        if (depth == 0)
            return walk;
    }
    return {append_frames(thread.frames, depth, origin.frames), walk.walked, origin.end};
}

void count_team_sample(ThreadState &thread, uint64_t cpu_ns) {
    auto &member = *static_cast<TeamMember *>(thread.slot(Slot::team));
    if (!member.is_in_region() || member.record == nullptr)
        return;
    // A sample in a hook has no stack, and counts like the one before it.
    format::ParallelRecord &record = *member.record;
    if (member.is_working) {
        record.work_cpu_ns += cpu_ns;
        record.runtime_cpu_ns += member.sampled == Activity::runtime ? cpu_ns : 0;
    } else {
        (member.sampled == Activity::task ? record.task_cpu_ns : record.spin_cpu_ns) += cpu_ns;
    }
}

} // namespace prof::collector
