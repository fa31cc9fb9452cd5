#include "format/regions.hpp"
#include "load/rows.hpp"

namespace prof::experiment {

namespace {

/// The records of one name, summed.
struct RegionSum {
    Region region;
    std::map<size_t, uint64_t> buckets;
};

void add_region_record(const format::RegionRecord &record, RegionSum &sum) {
    Region &region = sum.region;
    region.count += static_cast<uint64_t>(plausible(record.count));
    region.total_ns =
        plausible(static_cast<uint64_t>(region.total_ns + plausible(record.total_ns)));
    region.longest_ns = std::max(region.longest_ns, plausible(record.longest_ns));
    for (size_t bucket = 0; bucket < format::duration_buckets; bucket++)
        if (record.histogram[bucket] != 0)
            sum.buckets[bucket] += record.histogram[bucket];
}

struct Detail {
    uint32_t row_count = 0;
    std::string_view rows;
};
/// By serial and metric set.
using Details = std::map<std::pair<uint64_t, uint32_t>, Detail>;

Table detail_table(ImageReader &reader, const std::vector<MetricId> &metrics, Detail detail,
                   ContextId context, int64_t time) {
    TableBuilder table(reader.profile, metrics, false);
    const size_t row_bytes = (metrics.size() + 1) * sizeof(int64_t);
    for (uint32_t row = 0; row < detail.row_count && detail.rows.size() >= row_bytes; row++) {
        const auto stack = static_cast<uint32_t>(take<uint64_t>(detail.rows));
        table.add(reader.stacks.stack(stack, time), context, 0,
                  reader.take_values(detail.rows, metrics.size()));
    }
    return table.take_table();
}

RegionInstance read_instance(ImageReader &reader, const format::InstanceRecord &record,
                             std::string_view tail, const Details &details) {
    RegionInstance instance{record.number, reader.accounts.thread(record.thread).thread,
                            reader.recording.elapsed(record.start_time)};
    instance.end = std::max(instance.start, reader.recording.elapsed(record.end_time));
    for (std::string_view text; !(text = take_text(tail)).empty();)
        instance.annotations.emplace_back(text);
    for (auto detail = details.lower_bound({record.serial, 0});
         detail != details.end() && detail->first.first == record.serial; ++detail)
        if (const auto *metrics = reader.metrics(detail->first.second))
            instance.detail.push_back(detail_table(reader, *metrics, detail->second,
                                                   reader.context(record.thread, 0), instance.end));
    return instance;
}

} // namespace

void add_regions(ImageReader &reader) {
    const std::string_view records = reader.image.data->records;
    std::map<std::string_view, RegionSum> by_name;
    std::map<uint32_t, Region *> by_id;
    each_record<format::RegionRecord>(records, [&](const auto &record, std::string_view tail) {
        RegionSum &sum = by_name[take_text(tail)];
        add_region_record(record, sum);
        by_id[record.id] = &sum.region;
    });
    if (by_name.empty())
        return;

    // Where two records hold the same instance, one of them is enough.
    Details details;
    each_record<format::InstanceDetailRecord>(
        records, [&](const auto &record, std::string_view tail) {
            if (Detail &detail = details[{record.serial, record.metric_set}];
                record.row_count > detail.row_count)
                detail = {record.row_count, tail};
        });
    std::set<uint64_t> serials{0};
    each_record<format::InstanceRecord>(records, [&](const auto &record, std::string_view tail) {
        const auto region = by_id.find(record.region);
        if (region != by_id.end() && serials.insert(record.serial).second)
            region->second->instances.push_back(read_instance(reader, record, tail, details));
    });

    for (auto &[name, sum] : by_name) {
        Region &region = sum.region;
        region.name = name;
        region.process = reader.accounts.process;
        for (const auto &[bucket, count] : sum.buckets)
            region.histogram.push_back({static_cast<int64_t>(format::bucket_start(bucket)),
                                        static_cast<int64_t>(format::bucket_start(bucket + 1) - 1),
                                        count});
        std::ranges::stable_sort(region.instances, {}, &RegionInstance::number);
        reader.profile.regions.push_back(std::move(region));
    }
}

} // namespace prof::experiment
