#include "preload/kinds/heap/estimates.hpp"

#include "base/time.hpp"
#include "preload/kinds/heap/footprint.hpp"
#include "preload/kinds/heap/history.hpp"
#include "preload/kinds/heap/recorder.hpp"
#include "preload/kinds/hook_work.hpp"

namespace prof::collector {

__thread SamplingThread sampling_thread;
SampleTable sampled_blocks;

namespace {

using format::heap_metrics;
using format::heap_variance_metrics;

format::MetricDescription estimated_metrics[variance_distance + std::size(heap_variance_metrics)];

std::atomic<int64_t> estimated_live_bytes;

/// For the blocks that only tell when the heap is largest.
int64_t stackless_values[std::size(estimated_metrics)];
constinit Site stackless_site{.values = stackless_values};

/// What one sampled block adds to each estimate, and to that estimate's variance.
struct Worth {
    int64_t count, count_variance;
    SiteBytes size;

    // A weight is 1 on average, so its variance is the mean of weight * (weight - 1).
    explicit Worth(const WeighedBlock &block)
        : count(block.weight), count_variance(count * (count - 1)) {
        const uint64_t bytes = block.size * block.weight, interval = session.settings.heap_interval;
        size = {static_cast<int64_t>(bytes),
                static_cast<int64_t>((bytes * (bytes - block.size) + interval - 1) / interval)};
    }
};

void add_to(Site &site, HeapValue value, int64_t change, int64_t variance) {
    __atomic_fetch_add(&site.values[value], change, __ATOMIC_RELAXED);
    __atomic_fetch_add(&site.values[value + variance_distance], variance, __ATOMIC_RELAXED);
}

void count_allocated(Site &site, const Worth &worth, int64_t sign) {
    add_to(site, allocation_count, sign * worth.count, sign * worth.count_variance);
    add_to(site, allocated_bytes, sign * worth.size.bytes, sign * worth.size.variance);
}

/// `sign` is 1 as the block comes, and -1 as it goes.
void count_live(PeakAccount &account, const WeighedBlock &block, int64_t sign) {
    const Worth worth(block);
    const SiteBytes change{sign * worth.size.bytes, sign * worth.size.variance};
    if (block.site == uncounted_site && block.weight != 0)
        return note_uncounted_bytes(change.bytes);
    Site &site = block.weight != 0 ? *sites.find(block.site) : stackless_site;
    if (block.weight != 0)
        note_coming_change(site);
    // Only the level may end a rise, or the moment of the peak would depend on the sites' samples.
    if (const auto level = static_cast<int64_t>(block.level); sign < 0 && level != 0)
        peak_tracker.release(account, site, level, change);
    else
        peak_tracker.allocate(account, site, level, change);
    if (block.weight == 0)
        return;
    add_to(site, live_count, sign * worth.count, sign * worth.count_variance);
    copy_growth(site);
    heap_series.log(estimated_live_bytes += change.bytes);
}

void add_sampled_block(HeapThread &heap, const void *address, const WeighedBlock &block) {
    const auto start = reinterpret_cast<uintptr_t>(address);
    // One whose end went unseen.
    if (const WeighedBlock displaced = sampled_blocks.take(start); displaced.site != 0)
        count_live(heap.account, displaced, -1);
    if (block.site == 0 || !sampled_blocks.put(start, block))
        return warn_of_lost_block();
    count_live(heap.account, block, 1);
    if (block.site == uncounted_site)
        return;
    count_allocated(*sites.find(block.site), Worth(block), 1);
    heap.last_block = address;
    heap.last_site = block.site;
}

void count_sample(ThreadState &thread, const void *address, WeighedBlock block, const void *frame) {
    HeapThread *heap = heap_thread_of(thread);
    if (heap == nullptr)
        return warn_of_lost_block();
    if (is_recording(thread) && block.weight != 0)
        block.site = find_block_site(thread, *heap, frame, block.size);
    else if (!is_recording(thread))
        block.level = 0;
    if (block.weight != 0 || block.level != 0)
        add_sampled_block(*heap, address, block);
}

void count_end(HeapThread *heap, const void *address, const WeighedBlock &block) {
    if (is_parents_site(block.site))
        return;
    if (heap != nullptr && sampling_thread.last_block == address && heap->last_block == address &&
        heap->last_site == block.site) {
        heap->last_block = nullptr;
        const Worth worth(block);
        add_to(*sites.find(block.site), temporary_count, worth.count, worth.count_variance);
    }
    PeakAccount passing;
    count_live(heap != nullptr ? heap->account : passing, block, -1);
}

} // namespace

std::span<const format::MetricDescription> estimated_heap_metrics() {
    // The library's constructor makes the first call, before there are threads.
    if (estimated_metrics[0].period != 0)
        return estimated_metrics;
    const auto interval = static_cast<uint32_t>(session.settings.heap_interval);
    for (size_t i = 0; i < std::size(heap_metrics); i++) {
        format::MetricDescription &metric = estimated_metrics[i] = heap_metrics[i];
        metric.traits = static_cast<uint16_t>((metric.traits & ~format::exact) | format::estimate);
        metric.period = metric.unit == format::Unit::bytes
                            ? interval
                            : interval / ByteSampler::least_length(interval);
    }
    for (size_t i = 0; i < std::size(heap_variance_metrics); i++)
        estimated_metrics[variance_distance + i] = heap_variance_metrics[i];
    return estimated_metrics;
}

void sample_allocation(const void *block, size_t size, const void *frame) {
    ByteSampler &sampler = sampling_thread.sampler;
    if (!sampler.has_begun())
        sampler.begin(static_cast<uint32_t>(session.settings.heap_interval),
                      mix_words(now(), mix_words(reinterpret_cast<uintptr_t>(block), session.pid)));
    const ByteSampler::Choice choice = sampler.choose(size);
    if (choice.weight == 0 && choice.level == 0)
        return;
    const WeighedBlock chosen{{uncounted_site, size}, choice.weight, choice.level};
    const Hook hook;
    if (ThreadState *thread = hook.thread())
        with_stack_room(*thread, [&] { count_sample(*thread, block, chosen, frame); });
    else if (choice.weight != 0)
        note_unhooked_allocation(frame);
}

void count_sampled_free(const void *address, const WeighedBlock &block) {
    run_free_count([&](HeapThread *heap) { count_end(heap, address, block); });
}

void move_sampled_block(HeapThread &heap, const void *address, WeighedBlock block, uint32_t site) {
    count_allocated(*sites.find(block.site), Worth(block), -1);
    count_live(heap.account, block, -1);
    block.site = site;
    add_sampled_block(heap, address, block);
}

int64_t estimated_heap_bytes() {
    return estimated_live_bytes;
}

void forget_estimates() {
    sampling_thread.sampler = {}; // Or all children would choose the same blocks.
    estimated_live_bytes = 0;
    stackless_site.listed = false;
    stackless_site.stamp = 0;
}

} // namespace prof::collector
