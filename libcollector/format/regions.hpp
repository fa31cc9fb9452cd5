// Regions. Rows recorded inside regions carry one "region" label for each, outermost first.
#pragma once

#include "format/records.hpp"

namespace prof::format {

/// Durations fall into buckets that are at most 1/32 of their value wide.
inline constexpr unsigned duration_step_bits = 5;
inline constexpr size_t duration_buckets = 44U << duration_step_bits;

constexpr size_t duration_bucket(uint64_t ns) {
    if (ns < 2U << duration_step_bits)
        return ns;
    const unsigned shift = 63 - duration_step_bits - static_cast<unsigned>(__builtin_clzll(ns));
    const size_t bucket = (size_t{shift} << duration_step_bits) + (ns >> shift);
    return bucket < duration_buckets ? bucket : duration_buckets - 1;
}

/// The shortest duration in a bucket.
constexpr uint64_t bucket_start(size_t bucket) {
    if (bucket < 2U << duration_step_bits)
        return bucket;
    const size_t shift = (bucket >> duration_step_bits) - 1;
    return (bucket - (shift << duration_step_bits)) << shift;
}

/// Every finished instance of one name. All live. Tail: the name, NUL-ended.
struct RegionRecord {
    static constexpr RecordType tag = RecordType::region;
    RecordHeader header;
    uint32_t id;
    uint32_t reserved;
    uint64_t count;
    uint64_t total_ns;
    uint64_t longest_ns;
    uint32_t histogram[duration_buckets];
};

/// One instance, kept in detail. All live: the record is reused for a later or slower instance.
/// `serial` is 0 while it is empty or being rewritten; two records may hold the same instance.
/// Tail: the annotations, each NUL-ended, up to an empty one or the record's end.
struct InstanceRecord {
    static constexpr RecordType tag = RecordType::instance;
    RecordHeader header;
    uint64_t serial; ///< Unique in the image.
    uint64_t number; ///< Among the instances of its name, from 1, in the order that they began.
    uint64_t start_time;
    uint64_t end_time;
    uint32_t region;
    uint32_t thread;
};

/// The part of the summed counters that fell in one instance, nested ones included. Live, and
/// reused like its instance. Tail: `row_count` rows of int64: a stack id, then the set's values.
struct InstanceDetailRecord {
    static constexpr RecordType tag = RecordType::instance_detail;
    RecordHeader header;
    uint64_t serial;
    uint32_t metric_set;
    uint32_t row_count;
};

} // namespace prof::format
