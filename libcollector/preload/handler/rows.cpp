#include "preload/handler/rows.hpp"

#include "base/arena.hpp"
#include "base/hash.hpp"

namespace prof::collector {

/// A thread's index of the rows that it has logged.
struct CounterTable {
    struct Entry {
        uint32_t metric_set, stack, labels;
        int64_t *values;
    };
    size_t capacity, used;

    static size_t bytes(size_t capacity) { return sizeof(CounterTable) + capacity * sizeof(Entry); }
    Entry *entries() { return reinterpret_cast<Entry *>(this + 1); }

    /// The entry with this key, or the empty one where it belongs.
    Entry &find(uint32_t metric_set, uint32_t stack, uint32_t labels) {
        // New stacks count up, and get neighbouring entries. A collision steps over such a run.
        constexpr uint32_t run = 16;
        for (size_t at = mix_words(uint64_t{stack / run} << 32 | labels, metric_set) + stack % run;;
             at += run + 1) {
            Entry &entry = entries()[at & (capacity - 1)];
            if (entry.values == nullptr ||
                (entry.stack == stack && entry.labels == labels && entry.metric_set == metric_set))
                return entry;
        }
    }
};

namespace {

std::atomic<uint32_t> last_counting_thread;

bool grow_counter_table(ThreadState &thread) {
    CounterTable *old = thread.counters;
    const size_t capacity = old != nullptr ? 2 * old->capacity : 128;
    auto *table = static_cast<CounterTable *>(map_pages(CounterTable::bytes(capacity)));
    if (table == nullptr)
        return false;
    *table = {capacity, old != nullptr ? old->used : 0};
    for (size_t i = 0; old != nullptr && i < old->capacity; i++)
        if (const CounterTable::Entry &entry = old->entries()[i]; entry.values != nullptr)
            table->find(entry.metric_set, entry.stack, entry.labels) = entry;
    forget_counters(thread);
    thread.counters = table;
    return true;
}

} // namespace

int64_t *log_counters(uint32_t thread, uint32_t metric_set, uint32_t value_count, uint32_t stack,
                      uint32_t labels) {
    constexpr size_t cache_line_bytes = 64;
    // A gap keeps the counters of two threads out of one cache line.
    if (last_counting_thread.exchange(thread, std::memory_order_relaxed) != thread &&
        !writer.has_reached(format::Room::tight))
        writer.claim_record(cache_line_bytes);
    auto *record = writer.begin_record<format::CountersRecord>(value_count * sizeof(int64_t));
    if (record == nullptr)
        return nullptr;
    record->metric_set = metric_set;
    record->stack = stack;
    record->thread = thread;
    record->labels = labels;
    commit(record);
    return format::tail<int64_t>(record);
}

int64_t *counters_for(ThreadState &thread, uint32_t metric_set, uint32_t value_count,
                      uint32_t stack, uint32_t labels) {
    const CounterTable *table = thread.counters;
    if ((table == nullptr || 4 * table->used >= 3 * table->capacity) && !grow_counter_table(thread))
        return nullptr;
    CounterTable::Entry &entry = thread.counters->find(metric_set, stack, labels);
    if (entry.values != nullptr)
        return entry.values;
    if (stack != format::lost_stack && writer.has_reached(format::Room::full))
        return counters_for(thread, metric_set, value_count, writer.report_lost_stack(), labels);
    entry = {metric_set, stack, labels,
             log_counters(thread.id, metric_set, value_count, stack, labels)};
    thread.counters->used += entry.values != nullptr;
    return entry.values;
}

void forget_counters(ThreadState &thread) {
    CounterTable *table = thread.counters;
    thread.counters = nullptr;
    if (table != nullptr)
        unmap_pages(table, CounterTable::bytes(table->capacity));
}

} // namespace prof::collector
