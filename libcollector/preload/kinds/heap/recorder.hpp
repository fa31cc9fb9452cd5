// Counts blocks as they come and go. Nothing here calls the allocator or changes errno.
#pragma once

#include "base/signal_set.hpp"
#include "preload/kinds/heap/block_table.hpp"
#include "preload/kinds/heap/estimates.hpp"
#include "preload/kinds/heap/gauge.hpp"
#include "preload/kinds/heap/owner.hpp"
#include "preload/kinds/heap/peak_tracker.hpp"
#include "preload/kinds/hook_work.hpp"

namespace prof::collector {

struct alignas(64) HeapThread {
    PeakAccount account;
    GaugePace pace;
    const void *last_block; ///< Until it is freed or the thread allocates again.
    uint64_t serial;        ///< Counts allocations.
    uint32_t last_site;
    uint32_t thread_id;
    uint64_t image;
    uint32_t metric_set;
    Purpose purpose;
    bool is_moving_block; ///< It is inside `realloc`, whose block is in no table.
};

extern BlockTable live_blocks;
extern PeakTracker<peak_bytes> peak_tracker;
extern SparseArray<Site, BlockTable::site_bits> sites;
/// Sites count from 1. A fork child goes on from its parent's last, which are wiped.
uint32_t first_site_number();
uint32_t last_site_number();
/// Of blocks from a pause, which count for nothing but may point to others.
inline constexpr uint32_t uncounted_site = (1U << BlockTable::site_bits) - 1;

/// Whether the site was counted before this process was forked.
inline bool is_parents_site(uint32_t site) {
    return site != uncounted_site && sites.find(site)->values == nullptr;
}

/// Which blocks the table lacks.
enum class Untracked : uint8_t { none, inherited, any };
extern std::atomic<Untracked> untracked_blocks;
/// Only with inherited blocks: a bit for each word that has since been part of another.
extern SparseArray<uint64_t, BlockTable::address_bits - 9> freed_words;

/// Calls `visit(index, bits)` for the words from `start` to `end`, 64 at a time.
template <class Visit>
void for_each_word_mask(uintptr_t start, uintptr_t end, Visit visit) {
    for (uint64_t word = start / 8, last = (end + 7) / 8; word < last; word += 64 - word % 64)
        visit(word / 64, ~uint64_t{0} >> (64 - std::min<uint64_t>(last - word, 64)) << word % 64);
}

inline HeapThread *heap_slot_of(ThreadState *thread) {
    return thread != nullptr ? static_cast<HeapThread *>(thread->slot(Slot::heap)) : nullptr;
}

/// Those of a site of blocks.
inline std::span<const format::MetricDescription> block_metrics() {
    return is_heap_sampled() ? estimated_heap_metrics() : format::heap_metrics;
}

/// The site of a block that the interposer with this `frame` makes; 0 when there is no room.
uint32_t find_block_site(ThreadState &thread, HeapThread &heap, const void *frame, size_t size);
/// The site of a mapping that the interposer with this `frame` makes; 0 when there is no room.
uint32_t find_mapping_site(ThreadState &thread, const void *frame);
void warn_of_lost_block();
/// For a block that came where no `Hook` can run.
void note_unhooked_allocation(const void *frame);

/// Null when memory is out. Call it inside a `Hook`.
HeapThread *heap_thread_of(ThreadState &thread);

/// A free counts even where no `Hook` can run, and `count` then gets null. A handler must not fork
/// in the middle of it unless a hook is open, as the child would go on with wiped tables.
template <class Count>
[[gnu::always_inline]] inline void run_free_count(Count count) {
    const Hook hook;
    if (ThreadState *thread = hook.thread()) {
        with_stack_room(*thread, [&] { count(heap_thread_of(*thread)); });
    } else if (this_thread != nullptr) { // It interrupted another hook.
        count(nullptr);
    } else if (!is_confined()) { // The thread is past its end.
        const AllSignalsBlocked blocked;
        count(nullptr);
    }
}

/// Read it before a call to the allocator that may itself call `malloc`.
inline uint64_t allocation_serial() {
    if (is_heap_sampled())
        return sampling_thread.serial;
    const HeapThread *heap = heap_slot_of(this_thread);
    return heap != nullptr ? heap->serial : 0;
}
inline constexpr uint64_t no_inner_call = ~uint64_t{0};

void note_exact_allocation(const void *block, size_t size, const void *frame, uint64_t serial);
void note_exact_free(const void *block);
void note_possibly_sampled_free(const void *block);

/// `frame` is the interposer's. A block that was already counted since `serial` is left alone.
[[gnu::always_inline]] inline void note_allocation(const void *block, size_t size,
                                                   const void *frame, uint64_t serial) {
    if (!is_heap_sampled())
        return note_exact_allocation(block, size, frame, serial);
    SamplingThread &own = sampling_thread;
    if (serial != no_inner_call && own.serial != serial && own.last_block == block)
        return;
    own.serial++;
    own.last_block = block;
    if (!own.sampler.passes(size)) [[unlikely]]
        sample_allocation(block, size, frame);
}

/// Call it before the allocator can hand the address to another thread.
[[gnu::always_inline]] inline void note_free(const void *block) {
    // So that the allocator's cache miss, on the block's header, overlaps the table's.
    __builtin_prefetch(static_cast<const char *>(block) - sizeof(size_t), 1);
    if (!is_heap_sampled())
        note_exact_free(block);
    else if (sampled_blocks.may_hold(reinterpret_cast<uintptr_t>(block))) [[unlikely]]
        note_possibly_sampled_free(block);
}

/// `note_free` in two steps, for a `realloc` that may fail: `detach_block`, then one of the others.
WeighedBlock detach_block(const void *address);
void note_detached_free(const void *address, const WeighedBlock &block);
void attach_block(const void *address, const WeighedBlock &block);

/// Moves a block that libc has just made from the runtime to the program.
void hand_block_to_program(const void *address, const void *frame);

/// Once, before the first block.
void start_recorder();

} // namespace prof::collector
