// Each thread's open regions.

#include "base/arena.hpp"
#include "preload/api/api.hpp"
#include "preload/api/cycle_clock.hpp"
#include "preload/api/region_names.hpp"

namespace prof::collector {
namespace {

constexpr uint32_t max_region_depth = 256;
constexpr size_t max_annotation_bytes = 2048; // For each instance, terminators included.

struct OpenRegion {
    /// These three outlast the instance, as the next one at this depth is usually the same again.
    RegionName *name;
    uint32_t outer_labels, labels;

    uint64_t number; ///< 0 if the instance is not recorded.
    uint64_t start_time;
    const CallTimer *timer; ///< Not null if its calls are counted.
    uint32_t annotations_start;
};

struct RegionStack {
    RegionStack *next;                    ///< In `region_stacks`.
    std::atomic<uint32_t> recorded_count; ///< Of the open ones. Other threads read it.
    uint64_t depth;                       ///< May exceed `max_region_depth`.
    uint32_t annotations_end;
    CycleClock clock;
    OpenRegion open[max_region_depth];
    char annotations[16 * max_annotation_bytes]; ///< A stack, like `open`.
};
std::atomic<RegionStack *> region_stacks;

RegionStack *existing_stack(ThreadState &thread) {
    return static_cast<RegionStack *>(thread.slot(Slot::regions));
}

void warn_if_open(const RegionStack &stack) {
    if (stack.recorded_count.load(std::memory_order_relaxed) != 0)
        writer.warn("region-not-ended",
                    "a region was still open when its thread or process ended, and "
                    "that instance is not counted");
}

void close_all(RegionStack &stack) {
    stack.recorded_count = 0;
    stack.depth = 0;
    stack.annotations_end = 0;
}

void end_thread_regions(ThreadState &thread) {
    if (RegionStack *stack = existing_stack(thread)) {
        warn_if_open(*stack);
        close_all(*stack);
    }
}

void end_image_regions(ThreadState &) {
    for (const RegionStack *stack = region_stacks; stack != nullptr; stack = stack->next)
        warn_if_open(*stack);
}

void label_region(OpenRegion &region, RegionName *name, uint32_t outer_labels) {
    region.name = name;
    region.outer_labels = outer_labels;
    region.labels = name != nullptr ? region_labels(outer_labels, *name) : outer_labels;
}

// The child's rows carry the labels of the regions that it inherits, but the parent counts them.
void inherit_regions(ThreadState &thread) {
    forget_region_names();
    thread.labels = 0;
    for (RegionStack *stack = region_stacks; stack != nullptr; stack = stack->next) {
        if (stack != existing_stack(thread))
            close_all(*stack);
        stack->recorded_count = 0;
        for (uint32_t depth = 0; depth < max_region_depth; depth++) {
            OpenRegion &region = stack->open[depth];
            if (depth < stack->depth) {
                region.number = 0;
                region.timer = nullptr;
                label_region(region, region.name ? find_region_name(region.name->text) : nullptr,
                             thread.labels);
                thread.labels = region.labels;
            } else if (region.name != nullptr) {
                region.name = nullptr;
            }
        }
    }
    if (const CallTimer *timer = call_timer)
        timer->restart(thread);
}

constexpr KindCallbacks region_callbacks{.thread_ending = end_thread_regions,
                                         .forked = inherit_regions,
                                         .image_ending = end_image_regions};

RegionStack *create_stack(ThreadState &thread) {
    auto *stack = static_cast<RegionStack *>(map_pages(sizeof(RegionStack)));
    if (stack == nullptr)
        return nullptr;
    thread.slot(Slot::regions) = stack;
    while (!region_stacks.compare_exchange_weak(stack->next, stack))
        continue;
    if (stack->next == nullptr)
        register_kind(region_callbacks);
    return stack;
}

RegionStack *stack_for(const Hook &hook) {
    RegionStack *stack = nullptr;
    if (ThreadState *thread = hook.thread())
        stack =
            existing_stack(*thread) != nullptr ? existing_stack(*thread) : create_stack(*thread);
    if (stack == nullptr && is_active() && !is_confined())
        writer.warn(
            "region-calls-lost",
            "some calls of the region API were ignored, as they came from a signal handler that "
            "interrupted the collector, or memory was out",
            1);
    return stack;
}

} // namespace

void api::region_begin(const char *name, size_t limit) {
    const ApiHook hook;
    RegionStack *stack = stack_for(hook);
    if (stack == nullptr)
        return;
    if (stack->depth >= max_region_depth) {
        stack->depth++;
        return writer.warn("region-too-deep",
                           "regions nested more than 256 deep are not recorded; is a "
                           "prof_region_end missing?");
    }
    ThreadState &thread = *hook.thread();
    OpenRegion &region = stack->open[stack->depth];
    const TextArgument text(name, limit, max_region_name_bytes);
    if (text.length == 0) {
        // It still takes its place, so that its end does not close another.
        warn_of_null_argument();
        label_region(region, nullptr, thread.labels);
    } else if (region.name == nullptr || region.outer_labels != thread.labels ||
               !(region.name->text == text)) {
        label_region(region, find_region_name(text), thread.labels);
    }
    region.annotations_start = stack->annotations_end;
    region.number = 0;
    region.timer = nullptr;
    if (region.name != nullptr && is_recording(thread)) {
        region.number = region.name->begun.fetch_add(1, std::memory_order_relaxed) + 1;
        stack->recorded_count.store(stack->recorded_count + 1, std::memory_order_relaxed);
        region.timer = hook.timer();
        if (region.timer != nullptr)
            region.timer->open_instance(thread);
        region.start_time = stack->clock.read();
    }
    thread.labels = region.labels;
    thread.region_edges++;
    stack->depth++;
}

void api::region_end() {
    const ApiHook hook;
    RegionStack *stack = stack_for(hook);
    if (stack == nullptr)
        return;
    if (stack->depth == 0)
        return writer.warn("region-not-begun",
                           "prof_region_end was called with no region open in its thread");
    if (--stack->depth >= max_region_depth)
        return;
    ThreadState &thread = *hook.thread();
    const OpenRegion &region = stack->open[stack->depth];
    thread.labels = region.outer_labels;
    thread.region_edges++;
    if (region.number != 0) {
        region.name->add({.region = region.name->record->id,
                          .number = region.number,
                          .start_time = region.start_time,
                          .end_time = stack->clock.read(),
                          .annotations = {stack->annotations + region.annotations_start,
                                          stack->annotations + stack->annotations_end},
                          .thread = thread,
                          .timer = region.timer});
        stack->recorded_count.store(stack->recorded_count - 1, std::memory_order_relaxed);
    }
    if (region.timer != nullptr)
        region.timer->close_instance(thread);
    stack->annotations_end = region.annotations_start;
}

void api::annotate(const char *text, size_t limit) {
    const ApiHook hook;
    RegionStack *stack = stack_for(hook);
    if (stack == nullptr || stack->depth > max_region_depth)
        return;
    if (text == nullptr)
        return warn_of_null_argument();
    if (stack->depth == 0)
        return writer.warn("annotation-outside-region",
                           "prof_annotate was called with no region open in its thread");
    const size_t end =
        std::min(stack->open[stack->depth - 1].annotations_start + max_annotation_bytes,
                 sizeof stack->annotations);
    const size_t room = end - stack->annotations_end;
    const TextArgument annotation(text, limit, room != 0 ? room - 1 : 0);
    if (annotation.length == 0)
        return;
    annotation.copy_to(stack->annotations + stack->annotations_end);
    stack->annotations_end += static_cast<uint32_t>(annotation.length + 1);
}

} // namespace prof::collector
