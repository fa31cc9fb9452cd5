// Writes made-up recordings, for the tests, the fuzzer and the benchmark.
#pragma once

#include "base/files.hpp"
#include "base/typed_values.hpp"
#include "base/wording.hpp"
#include "format/launcher.hpp"
#include "format/regions.hpp"
#include "store/folder.hpp"
#include "store/recording.hpp"

#include <fcntl.h>
#include <sys/stat.h>

namespace prof::synthetic {

using namespace experiment;

/// When every made-up launch starts. The times below count from it.
inline constexpr uint64_t origin = 1000 * second;
/// Above every real pid, so that no real process or perf map is taken for a made-up one's.
inline constexpr uint32_t root_pid = 5'000'000;

/// Each part with a NUL after it.
inline std::string texts(std::initializer_list<std::string_view> parts) {
    std::string joined;
    for (const std::string_view part : parts)
        joined.append(part).push_back('\0');
    return joined;
}

template <class Value>
std::string array_bytes(const std::vector<Value> &values) {
    std::string bytes;
    for (const Value &value : values)
        bytes += bytes_of(value);
    return bytes;
}

/// A whole record: its header filled in, its tail after it, and padding.
template <class Record>
std::string record_bytes(Record record, std::string_view tail = {}) {
    record.header = {static_cast<uint32_t>((sizeof record + tail.size() + 7) / 8 * 8), Record::tag};
    std::string bytes(reinterpret_cast<const char *>(&record), sizeof record);
    bytes += tail;
    bytes.resize(record.header.bytes);
    return bytes;
}

/// A whole chunk that starts with `records`.
inline std::string chunk_bytes(uint32_t image, std::string_view records) {
    format::ChunkHeader header{format::chunk_magic, image};
    const size_t blocks = (sizeof header + records.size() - 1) / format::block_bytes + 1;
    header.bytes = header.claimed = static_cast<uint32_t>(blocks * format::block_bytes);
    std::string bytes(bytes_of(header));
    bytes += records;
    bytes.resize(header.bytes);
    return bytes;
}

class Launcher {
public:
    explicit Launcher(const std::string &experiment, LaunchName name = {})
        : folder(experiment + "/" + name.text()) {
        if (mkdir(experiment.c_str(), 0777) == 0)
            write_marker(experiment);
        mkdir(folder.c_str(), 0777);
        file_ = Descriptor(folder + raw_file, O_WRONLY | O_CREAT | O_TRUNC);
        header.settings = {origin, millisecond, 0, format::Clock::perf};
        header.machine = {"x86_64", 4096, 4 * millisecond};
        facts.program = "/no/app";
        facts.launch.command = {"app"};
    }

    /// Later records belong to a new image.
    void begin_image(format::ProcessRecord process, std::string_view program = "/no/app") {
        flush();
        header.shared.image_count++;
        process.start_time += origin;
        process.end_time += process.end_time != 0 ? origin : 0;
        process.argument_count = !program.empty();
        add(process, texts({program, base_name(program)}));
    }

    template <class Record>
    void add(const Record &record, std::string_view tail = {}) {
        add_bytes(record_bytes(record, tail));
    }
    void add_bytes(std::string_view bytes) {
        constexpr size_t chunk_room = 256 * 1024 - sizeof(format::ChunkHeader);
        if (records_.size() + bytes.size() > chunk_room)
            flush();
        records_ += bytes;
    }

    void thread(uint32_t id, uint64_t recorded_ns, uint64_t paused_ns = 0) {
        add(format::ThreadRecord{{}, origin, 0, recorded_ns, paused_ns, id, root_pid + id, "work"});
    }
    void module(uint32_t id, std::string_view path, uint64_t bias = 0, uint8_t flags = 0) {
        add(format::ModuleRecord{.bias = bias, .id = id, .flags = flags}, texts({path}));
    }
    /// Leaf first.
    void stack(uint32_t id, const std::vector<format::Frame> &frames,
               format::WalkEnd end = format::WalkEnd::root) {
        add(format::StackRecord{{}, id, static_cast<uint16_t>(frames.size()), end},
            array_bytes(frames));
    }
    void sample(uint64_t time, uint32_t thread, uint32_t stack, uint32_t cpu_ns = millisecond) {
        add(format::SampleRecord{{}, origin + time, thread, stack, cpu_ns});
    }

    /// With the target's time and CPU time as the kernel gave them to the launcher.
    void finish(uint64_t end, uint64_t cpu_ns, int wait_status = 0) {
        flush();
        const format::OutcomeRecord outcome{{}, origin + end, cpu_ns, 0, root_pid, wait_status};
        file_.write(chunk_bytes(format::launcher_image,
                                record_bytes(outcome) +
                                    record_bytes(format::FactsRecord{}, encode_facts(facts))),
                    format::block_bytes);
        header.shared.used_bytes = header.shared.reserved_bytes = end_;
        file_.write(bytes_of(header), 0);
    }

    const std::string folder;
    format::FileHeader header{format::file_magic, format::version};
    LaunchFacts facts;

private:
    void flush() {
        if (records_.empty())
            return;
        const std::string chunk = chunk_bytes(header.shared.image_count, records_);
        file_.write(chunk, end_);
        end_ += chunk.size();
        records_.clear();
    }

    Descriptor file_;
    std::string records_;
    uint64_t end_ = 2 * format::block_bytes;
};

inline void add_kind_records(Launcher &launcher) {
    using namespace format;
    const std::vector<MetricDescription> metrics = {
        {"waited", "Time", format::Unit::nanoseconds},
        {"longest", "Most", format::Unit::nanoseconds, Fold::maximum}};
    const std::vector<MetricDescription> level = {{"level", "Size", format::Unit::bytes}};
    launcher.add(MetricSetRecord{{}, 1, 2}, array_bytes(metrics));
    launcher.add(MetricSetRecord{{}, 2, 1}, array_bytes(level));
    launcher.add(LabelRecord{{}, 1, 0}, texts({"region", "frame"}));
    launcher.add(LabelRecord{{}, 2, 1, make_frame(1, 0x900)}, texts({"lock", "0x900"}));
    launcher.add(CountersRecord{{}, 1, 1, 1, 2}, array_bytes<int64_t>({30, 20}));
    launcher.add(CountersRecord{{}, 1, 1, 1, 2}, array_bytes<int64_t>({12, 7}));
    launcher.add(CountersRecord{{}, 1, 2, 1, 0}, array_bytes<int64_t>({0, 0}));
    launcher.add(EventRecord{{}, origin + 5, 1, 4, 1, 0}, array_bytes<int64_t>({100, 0}));
    launcher.add(RunningRecord{{}, origin + 9 * millisecond, 1, other_stack, 1, 0, 1});
    launcher.add(GaugeRecord{{}, origin + 9, 64, 2});
    launcher.add(GaugeRecord{{}, origin + 3, 32, 2});

    RegionRecord region{{}, 1, 0, 2, 50, 40};
    region.histogram[10] = region.histogram[40] = 1;
    launcher.add(region, texts({"frame"}));
    for (int copy = 0; copy < 2; copy++) {
        launcher.add(InstanceRecord{{}, 7, 2, origin + 10, origin + 50, 1, 1}, texts({"slow"}));
        launcher.add(InstanceDetailRecord{{}, 7, 1, 2}, array_bytes<int64_t>({1, 5, 5, 1, 6, 6}));
    }
}

/// A small launch with a record of every type: 10 ms of wall time, and 9 ms of CPU time.
inline std::string write_every_record(const std::string &experiment) {
    using namespace format;
    constexpr uint64_t ms = millisecond;
    Launcher launcher(experiment);
    launcher.begin_image({.end_time = 10 * ms, .end_cpu_ns = 6 * ms, .pid = root_pid});
    launcher.thread(1, 6 * ms);
    launcher.module(1, "/no/app", 0, ModuleRecord::main_program);
    launcher.module(2, "/no/collector", 0, ModuleRecord::collector);
    launcher.stack(1, {make_frame(1, 0x20), make_frame(2, 0x99), make_frame(1, 0x10)});
    launcher.stack(2, {make_frame(2, 0x99), make_frame(1, 0x10)});
    launcher.stack(3, {0x7004, elided_frame}, WalkEnd::no_rule);
    launcher.add(StackLinkRecord{{}, 5, 4, make_frame(1, 0x30)});
    launcher.add(StackLinkRecord{{}, 4, 0, make_frame(1, 0x10)});
    launcher.add(CodeLoadRecord{{}, origin + 2 * ms, 0x7000, 8, 1, 2},
                 array_bytes<CodeLine>({{0, 12}}) + "\x90\xc3" + texts({"first", "a.js"}));
    launcher.add(CodeUnloadRecord{{}, origin + 4 * ms, 0x7000});
    launcher.add(CodeLoadRecord{{}, origin + 6 * ms, 0x7000, 8}, texts({"second", ""}));
    for (const auto &[time, stack] : {std::pair{1, 1}, {2, 2}, {3, 3}, {5, 3}, {7, 3}, {8, 5}})
        launcher.sample(static_cast<uint64_t>(time) * ms, 1, static_cast<uint32_t>(stack));
    add_kind_records(launcher);
    launcher.add(UsageRecord{{}, origin + 5 * ms, 1, 2, 4096});
    launcher.add(MarkRecord{{}, origin + 5 * ms, 1}, texts({"half"}));
    launcher.add(WarningRecord{{}, 3, 1}, texts({"made-up", "for the test"}));
    launcher.add(SpawnRecord{{}, origin + ms, root_pid + 1, Obstacle::static_program},
                 texts({"/no/static"}));
    launcher.add(ChildEndRecord{{}, origin + 4 * ms, 2 * ms, 0, root_pid + 1, 9});
    launcher.begin_image({.start_time = 5 * ms,
                          .end_time = 7 * ms,
                          .end_cpu_ns = ms,
                          .pid = root_pid + 2,
                          .parent_pid = root_pid,
                          .exit_code = 3,
                          .origin = Origin::fork,
                          .ending = Ending::exit},
                         "");
    launcher.thread(1, ms);
    launcher.stack(1, {0x7004});
    launcher.sample(6 * ms, 1, 1);
    launcher.finish(10 * ms, 9 * ms);
    return launcher.folder;
}

} // namespace prof::synthetic
