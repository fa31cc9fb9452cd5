#include "preload/api/region_names.hpp"

#include "format/regions.hpp"
#include "preload/handler/log.hpp"

#include <algorithm>
#include <bit>

namespace prof::collector {
namespace {

using format::InstanceDetailRecord;
using format::InstanceRecord;

/// Bytes of the file that one process may fill with instances.
class Allowance {
public:
    explicit constexpr Allowance(format::Room last_room) : last_room_(last_room) {}

    bool take(size_t bytes) {
        return !writer.has_reached(last_room_) &&
               used_.load(std::memory_order_relaxed) + bytes <= limit && (used_ += bytes) <= limit;
    }
    void reset() { used_ = 0; }

private:
    static constexpr size_t limit = 32U << 20;
    const format::Room last_room_; ///< From which it gives no more.
    std::atomic<size_t> used_ = 0;
};

// Apart, so that the many latest instances never crowd out the slowest, nor call counts the
// instances.
struct Allowances {
    explicit constexpr Allowances(format::Room last_room)
        : instances(last_room), details(last_room) {}

    Allowance instances, details;
};
constinit Allowances spare_allowances(format::Room::scarce),
    assured_allowances(format::Room::tight);

template <class Record>
size_t tail_room(const Record *record) {
    // Its page may have been replaced by zeros.
    return std::max<size_t>(record->header.bytes, sizeof(Record)) - sizeof(Record);
}

/// Empties `record`, and swaps it for a larger one if need be. False when there is no room.
template <class Record>
bool prepare_rewrite(Record *&record, size_t tail_bytes, Allowance &allowance) {
    Record *larger = nullptr;
    if (record == nullptr || tail_room(record) < tail_bytes) {
        // Room to spare, as the records that are left behind stay in the file.
        const size_t room = tail_bytes != 0 ? std::bit_ceil(tail_bytes) : 0;
        if (sizeof(Record) + room >= format::max_chunk_bytes ||
            !allowance.take(sizeof(Record) + room) ||
            (larger = writer.begin_record<Record>(room)) == nullptr)
            return false;
        commit(larger);
    }
    if (record != nullptr)
        __atomic_store_n(&record->serial, 0, __ATOMIC_RELAXED);
    std::atomic_thread_fence(std::memory_order_release);
    record = larger != nullptr ? larger : record;
    return true;
}

void write_detail(InstanceDetailRecord *&detail, const FinishedRegion &instance, uint64_t serial,
                  Allowance &allowance) {
    const CallTimer &timer = *instance.timer;
    const size_t rows = timer.instance_rows(instance.thread);
    if (rows == 0)
        return;
    const size_t row_bytes = (1 + timer.instance_metrics.size()) * sizeof(int64_t);
    if (!prepare_rewrite(detail, rows * row_bytes, allowance))
        return warn_of_dropped_calls();
    if (detail->metric_set == 0)
        detail->metric_set = writer.metric_set_id(timer.instance_metrics);
    detail->row_count = static_cast<uint32_t>(rows);
    timer.write_rows(instance.thread, format::tail<int64_t>(detail));
    __atomic_store_n(&detail->serial, serial, __ATOMIC_RELEASE);
}

bool write_instance(InstanceSlot &slot, const FinishedRegion &instance, Allowances &allowances) {
    if (!prepare_rewrite(slot.record, instance.annotations.size(), allowances.instances))
        return false;
    if (slot.detail != nullptr)
        __atomic_store_n(&slot.detail->serial, 0, __ATOMIC_RELAXED);
    InstanceRecord *record = slot.record;
    record->number = instance.number;
    record->start_time = instance.start_time;
    record->end_time = instance.end_time;
    record->region = instance.region;
    record->thread = instance.thread.id;
    char *text = format::tail<char>(record);
    for (const char letter : instance.annotations)
        *text++ = letter;
    if (instance.annotations.size() < tail_room(record))
        *text = '\0';
    const uint64_t serial = uint64_t{instance.region} << 48 | instance.number;
    if (instance.timer != nullptr)
        write_detail(slot.detail, instance, serial, allowances.details);
    __atomic_store_n(&record->serial, serial, __ATOMIC_RELEASE);
    slot.duration.store(instance.end_time - instance.start_time, std::memory_order_relaxed);
    return true;
}

bool try_lock(InstanceSlot &slot) {
    return !slot.is_busy.exchange(true, std::memory_order_acquire);
}

void unlock(InstanceSlot &slot) {
    slot.is_busy.store(false, std::memory_order_release);
}

void warn_of_dropped_instances() {
    writer.warn("region-frames-dropped",
                "there were so many regions that fewer of their instances were kept in detail");
}

} // namespace

void RegionInstances::keep(const FinishedRegion &instance, uint64_t index) {
    keep_as_latest(instance, index % latest_count);
    if (instance.end_time - instance.start_time > slow_threshold_.load(std::memory_order_relaxed))
        keep_as_slowest(instance);
}

void RegionInstances::keep_as_latest(const FinishedRegion &instance, uint64_t index) {
    InstanceSlot &slot = latest_[index];
    // Its writer has been descheduled for a whole turn of the ring, and so this one is left out.
    if (!try_lock(slot))
        return;
    const bool is_assured = index < assured_latest_count;
    const bool kept =
        write_instance(slot, instance, is_assured ? assured_allowances : spare_allowances);
    unlock(slot);
    if (kept)
        return;
    warn_of_dropped_instances();
    if (!is_assured)
        keep_as_latest(instance, index % assured_latest_count);
}

void RegionInstances::keep_as_slowest(const FinishedRegion &instance) {
    const uint64_t duration = instance.end_time - instance.start_time;
    // Each further round follows another thread's write.
    for (size_t round = 0; round < slowest_count; round++) {
        InstanceSlot *fastest = nullptr;
        uint64_t to_beat = duration, shortest = ~uint64_t{0};
        for (InstanceSlot &slot : slowest_) {
            const uint64_t held = slot.duration.load(std::memory_order_relaxed);
            shortest = std::min(shortest, held);
            if (held < to_beat && !slot.is_busy.load(std::memory_order_relaxed)) {
                fastest = &slot;
                to_beat = held;
            }
        }
        slow_threshold_.store(shortest, std::memory_order_relaxed);
        if (fastest == nullptr)
            return;
        if (!try_lock(*fastest))
            continue;
        const bool is_unchanged = fastest->duration.load(std::memory_order_relaxed) == to_beat;
        if (is_unchanged && !write_instance(*fastest, instance, assured_allowances))
            warn_of_dropped_instances();
        unlock(*fastest);
        if (is_unchanged)
            return;
    }
}

void forget_allowances() {
    for (Allowances *allowances : {&spare_allowances, &assured_allowances}) {
        allowances->instances.reset();
        allowances->details.reset();
    }
}

} // namespace prof::collector
