// The names of regions, each with the statistics of all its instances. Lock-free and bounded.
#pragma once

#include "format/regions.hpp"
#include "preload/api/api.hpp"
#include "preload/api/call_timer.hpp"

namespace prof::collector {

struct FinishedRegion {
    uint32_t region;
    uint64_t number, start_time, end_time;
    std::span<const char> annotations; ///< Each NUL-ended.
    ThreadState &thread;
    const CallTimer *timer; ///< If not null, its innermost instance is this one.
};

/// The place of one instance in the file. Whoever sets `is_busy` may write it; nobody waits.
struct InstanceSlot {
    std::atomic<bool> is_busy;
    std::atomic<uint64_t> duration;
    format::InstanceRecord *record;
    format::InstanceDetailRecord *detail;
};

/// The instances of one region that are kept in detail: the latest and the slowest.
/// Lock-free, for any thread. It must start zeroed.
class RegionInstances {
public:
    /// `index` counts the region's finished instances.
    void keep(const FinishedRegion &instance, uint64_t index);

private:
    static constexpr size_t latest_count = 1024, slowest_count = 32;
    /// These many of the latest are kept even when the process has used up its allowance.
    static constexpr size_t assured_latest_count = 8;

    void keep_as_latest(const FinishedRegion &instance, uint64_t index);
    void keep_as_slowest(const FinishedRegion &instance);

    std::atomic<uint64_t> slow_threshold_; ///< At most the shortest duration in `slowest_`.
    InstanceSlot slowest_[slowest_count];
    InstanceSlot latest_[latest_count];
};

/// In a fork child.
void forget_allowances();

inline constexpr size_t max_region_name_bytes = 255;

/// Belongs to one image. Only `text` is still valid in a fork child.
struct RegionName {
    TextArgument text;
    format::RegionRecord *record;
    std::atomic<uint64_t> begun; ///< Instances so far.
    char letters[max_region_name_bytes + 1];
    RegionInstances instances;

    void add(const FinishedRegion &instance);
};

/// Past the limit, all new names share one. Null when memory is out.
RegionName *find_region_name(const TextArgument &text);

/// The list of labels `outer` with this name added. Past the limit, the name alone.
uint32_t region_labels(uint32_t outer, const RegionName &name);

/// In a fork child.
void forget_region_names();

} // namespace prof::collector
