#include "preload/kinds/heap/recorder.hpp"

#include "preload/handler/capture.hpp"
#include "preload/handler/rows.hpp"
#include "preload/kinds/heap/exit.hpp"
#include "preload/kinds/heap/footprint.hpp"
#include "preload/kinds/heap/history.hpp"
#include "preload/kinds/heap/mappings.hpp"
#include "preload/kinds/hook_work.hpp"

namespace prof::collector {

BlockTable live_blocks;
PeakTracker<peak_bytes> peak_tracker;
SparseArray<Site, BlockTable::site_bits> sites;
std::atomic<Untracked> untracked_blocks;
SparseArray<uint64_t, BlockTable::address_bits - 9> freed_words;

namespace {

using format::mapped_metrics;

std::atomic<uint32_t> site_count;
uint32_t inherited_sites;

/// 0 when there is no room.
uint32_t add_site(int64_t *values, Site::Sort sort) {
    const uint32_t number = values != nullptr && site_count < uncounted_site ? ++site_count : 0;
    Site *site = number != 0 && number < uncounted_site ? sites.make(number) : nullptr;
    if (site == nullptr)
        return 0;
    site->values = values;
    site->sort = sort;
    site->has_variances = sort != Site::mappings && is_heap_sampled();
    return number;
}

/// The site of a row of `count` values, which `add(values)` makes the first time. Its number is
/// kept after those values.
template <class Add>
uint32_t site_of_row(ThreadState &thread, uint32_t metric_set, uint32_t count, uint32_t stack,
                     uint32_t labels, Add add) {
    int64_t *values = counters_for(thread, metric_set, count + 1, stack, labels);
    if (values != nullptr && values[count] == 0) [[unlikely]]
        values[count] = add(values);
    return values != nullptr ? static_cast<uint32_t>(values[count]) : 0;
}

uint32_t block_value_count() {
    return static_cast<uint32_t>(block_metrics().size());
}

// A library can be loaded at any time, so this is judged once for each stack. The row that was
// found stays empty if the block is a runtime's.
[[gnu::noinline]] uint32_t add_heap_site(ThreadState &thread, int64_t *values, const void *frame) {
    if (!is_kept_for_good(thread, arch::caller_of(frame)))
        return add_site(values, Site::blocks);
    const format::CountersRecord &row = Site{values}.row();
    return add_site(log_counters(thread.id, row.metric_set, block_value_count(), row.stack,
                                 writer.label_id(thread.labels, "owner", "runtime")),
                    Site::kept_blocks);
}

/// 0 when there is no room.
inline uint32_t find_site(ThreadState &thread, HeapThread &heap, const void *frame,
                          uint32_t labels) {
    if (heap.metric_set == 0)
        heap.metric_set = writer.metric_set_id(block_metrics());
    const uint32_t stack = capture_allocation_stack(thread, arch::caller_of(frame));
    return site_of_row(thread, heap.metric_set, block_value_count(), stack, labels,
                       [&](int64_t *values) { return add_heap_site(thread, values, frame); });
}

inline void count_live_blocks(Site &site, int64_t change) {
    __atomic_fetch_add(&site.values[live_count], change, __ATOMIC_RELAXED);
    copy_growth(site);
}

[[gnu::always_inline]] inline void release_block(HeapThread *heap, Block block) {
    if (block.site == uncounted_site)
        return note_uncounted_bytes(-static_cast<int64_t>(block.size));
    PeakAccount passing;
    Site &site = *sites.find(block.site);
    const auto size = static_cast<int64_t>(block.size);
    const bool is_due = heap != nullptr && heap->pace.is_due(-size);
    if (is_due || needs_own_time(site, block.size))
        note_coming_change(site);
    if (peak_tracker.release(heap != nullptr ? heap->account : passing, site, size))
        heap_series.log_peak(peak_tracker.peak());
    count_live_blocks(site, -1);
    if (is_due)
        heap->pace.update(peak_tracker.total());
}

inline bool add_block(HeapThread &heap, const void *address, Block block) {
    Block displaced{};
    if (block.site == 0 || !live_blocks.put(reinterpret_cast<uintptr_t>(address), block, displaced))
        return false;
    if (displaced.site != 0)
        release_block(&heap, displaced);
    if (block.site == uncounted_site) {
        note_uncounted_bytes(static_cast<int64_t>(block.size));
        return true;
    }
    Site &site = *sites.find(block.site);
    const auto size = static_cast<int64_t>(block.size);
    const bool is_due = heap.pace.is_due(size);
    if (is_due || needs_own_time(site, block.size))
        note_coming_change(site);
    site.values[allocation_count]++;
    site.values[allocated_bytes] += size;
    peak_tracker.allocate(heap.account, site, size);
    count_live_blocks(site, 1);
    if (is_due)
        heap.pace.update(peak_tracker.total());
    heap.last_block = address;
    heap.last_site = block.site;
    return true;
}

void note_untracked_block() {
    if (untracked_blocks.load(std::memory_order_relaxed) != Untracked::any)
        untracked_blocks = Untracked::any;
}

[[gnu::noinline]] void note_freed_words(const void *address, Block block) {
    constexpr uint64_t most_bytes = 1 << 20; // Larger ones mostly go back to the kernel.
    const auto start = reinterpret_cast<uintptr_t>(address);
    for_each_word_mask(start, start + std::min(block.size, most_bytes),
                       [](uint64_t index, uint64_t bits) {
                           if (uint64_t *mask = freed_words.make(index); mask && (~*mask & bits))
                               __atomic_fetch_or(mask, bits, __ATOMIC_RELAXED);
                       });
}

[[gnu::noinline]] HeapThread *start_heap_thread(ThreadState &thread) {
    void *&slot = thread.slot(Slot::heap);
    if (slot == nullptr) {
        constexpr size_t line = alignof(HeapThread);
        const auto room = reinterpret_cast<uintptr_t>(allocate_forever(sizeof(HeapThread) + line));
        if (room == 0)
            return nullptr;
        slot = reinterpret_cast<void *>((room + line - 1) / line * line);
    }
    auto *heap = static_cast<HeapThread *>(slot);
    // An account passes from thread to thread, so that there are no more than ran at once.
    *heap = {.account = heap->image == image_key() ? heap->account : peak_tracker.enroll(),
             .serial = heap->serial,
             .thread_id = thread.id,
             .image = image_key()};
    return heap;
}

[[gnu::flatten, gnu::noinline]] void count_allocation(ThreadState &thread, const void *block,
                                                      size_t size, const void *frame,
                                                      uint64_t serial) {
    HeapThread *heap = heap_thread_of(thread);
    if (heap == nullptr)
        return warn_of_lost_block();
    if (serial != no_inner_call && heap->serial != serial && heap->last_block == block)
        return;
    heap->serial++;
    heap->last_block = nullptr;
    if (!is_recording(thread)) {
        if (!add_block(*heap, block, {uncounted_site, size}))
            note_untracked_block();
        return;
    }
    live_blocks.prefetch(reinterpret_cast<uintptr_t>(block));
    if (!add_block(*heap, block, {find_block_site(thread, *heap, frame, size), size}))
        warn_of_lost_block();
}

void count_free(HeapThread *heap, const void *address, Block block) {
    if (is_parents_site(block.site)) [[unlikely]]
        return;
    if (heap != nullptr && heap->last_block == address && heap->last_site == block.site) {
        heap->last_block = nullptr;
        sites.find(block.site)->values[temporary_count]++;
    }
    if (untracked_blocks.load(std::memory_order_relaxed) == Untracked::inherited)
        note_freed_words(address, block);
    release_block(heap, block);
}

[[gnu::flatten]] void note_end_of(const void *address, Block block) {
    run_free_count([=](HeapThread *heap) { count_free(heap, address, block); });
}

constexpr KindCallbacks heap_callbacks = {
    .thread_ending = [](ThreadState &thread) { note_ended_stack(thread); },
    .forked =
        [](ThreadState &) {
            peak_tracker.clear();
            inherited_sites = site_count;
            untracked_blocks = std::max(untracked_blocks.load(), Untracked::inherited);
            heap_series.clear();
            forget_estimates();
            forget_history();
            forget_mapped_bytes();
            begin_forked_footprint();
        },
    .image_ending =
        [](ThreadState &) {
            heap_series.log(is_heap_sampled() ? estimated_heap_bytes() : peak_tracker.total());
            if (session.process->ending == format::Ending::exit)
                examine_memory_at_exit();
            else
                finish_history();
        },
};

} // namespace

[[gnu::cold]] void warn_of_lost_block() {
    note_untracked_block();
    if (is_confined() || !is_active())
        return;
    writer.warn("heap-lost",
                "some allocations were not counted: there was no room, or they came from a signal "
                "handler that interrupted the collector",
                1);
}

void note_unhooked_allocation(const void *frame) {
    if (!is_active())
        note_untracked_block();
    else if (!is_in_libc_or_loader(arch::caller_of(frame).pc))
        warn_of_lost_block(); // What libc allocates inside a hook is for the collector.
}

uint32_t find_block_site(ThreadState &thread, HeapThread &heap, const void *frame, size_t size) {
    return find_site(thread, heap, frame,
                     is_kept_by_runtime(arch::caller_of(frame).pc, size, heap.purpose)
                         ? writer.label_id(thread.labels, "owner", "runtime")
                         : thread.labels);
}

uint32_t find_mapping_site(ThreadState &thread, const void *frame) {
    const uint32_t site =
        site_of_row(thread, writer.metric_set_id(mapped_metrics), std::size(mapped_metrics),
                    capture_stack(thread, arch::caller_of(frame)).id, thread.labels,
                    [](int64_t *values) { return add_site(values, Site::mappings); });
    if (site == 0)
        warn_of_lost_block();
    return site;
}

uint32_t first_site_number() {
    return inherited_sites + 1;
}

uint32_t last_site_number() {
    return std::min(site_count.load(), uncounted_site - 1);
}

HeapThread *heap_thread_of(ThreadState &thread) {
    auto *heap = static_cast<HeapThread *>(thread.slot(Slot::heap));
    const bool is_current =
        heap != nullptr && heap->thread_id == thread.id && heap->image == image_key();
    return __builtin_expect(is_current, 1) ? heap : start_heap_thread(thread);
}

void note_exact_allocation(const void *block, size_t size, const void *frame, uint64_t serial) {
    const Hook hook;
    if (ThreadState *thread = hook.thread())
        with_stack_room(*thread, [=] { count_allocation(*thread, block, size, frame, serial); });
    else
        note_unhooked_allocation(frame);
}

[[gnu::flatten]] void note_exact_free(const void *block) {
    if (const Block known =
            is_active() ? live_blocks.take(reinterpret_cast<uintptr_t>(block)) : Block{};
        known.site != 0)
        note_end_of(block, known);
}

void note_possibly_sampled_free(const void *block) {
    note_detached_free(block, detach_block(block));
}

WeighedBlock detach_block(const void *address) {
    const auto start = reinterpret_cast<uintptr_t>(address);
    if (!is_active())
        return {};
    if (!is_heap_sampled())
        return {live_blocks.take(start)};
    return sampled_blocks.may_hold(start) ? sampled_blocks.take(start) : WeighedBlock{};
}

void attach_block(const void *address, const WeighedBlock &block) {
    const Hook hook; // So that a handler's fork cannot put the block in its child's table.
    if (block.site == 0 || is_parents_site(block.site))
        return;
    if (Block displaced{}; !is_heap_sampled())
        live_blocks.put(reinterpret_cast<uintptr_t>(address), block, displaced);
    else if (!sampled_blocks.put(reinterpret_cast<uintptr_t>(address), block))
        warn_of_lost_block();
}

void note_detached_free(const void *address, const WeighedBlock &block) {
    if (block.site == 0 || !is_active())
        return;
    if (is_heap_sampled())
        count_sampled_free(address, block);
    else
        note_end_of(address, block);
}

void hand_block_to_program(const void *address, const void *frame) {
    const Hook hook;
    ThreadState *thread = hook.thread();
    HeapThread *heap = thread != nullptr ? heap_thread_of(*thread) : nullptr;
    const WeighedBlock block = heap != nullptr ? detach_block(address) : WeighedBlock{};
    if (block.site == 0 || block.site == uncounted_site)
        return attach_block(address, block);
    const uint32_t site = find_site(*thread, *heap, frame, thread->labels);
    if (is_heap_sampled())
        return move_sampled_block(*heap, address, block, site);
    int64_t *values = sites.find(block.site)->values;
    values[allocation_count]--;
    values[allocated_bytes] -= static_cast<int64_t>(block.size);
    release_block(heap, block);
    if (!add_block(*heap, address, {site, block.size}))
        warn_of_lost_block();
}

void start_recorder() {
    register_kind(heap_callbacks);
}

} // namespace prof::collector
