// The records in a chunk. See man/prof-format.5.md.
//
// Records are 8-byte aligned. A writer stores the size, then the body, then the type, so a reader
// skips a record of type 0 by its size, and a word of zeros by 8 bytes. Ids count from 1 within an
// image; 0 means none. A record may come before or after those that use its id. Fields marked
// "live" are updated in place for as long as the process runs, which is how they survive a crash.
#pragma once

#include "format/layout.hpp"
#include "format/metrics.hpp"

namespace prof::format {

enum class RecordType : uint32_t {
    unfinished,
    process,
    thread,
    module,
    stack,
    stack_link,
    sample,
    spawn,
    child_end,
    usage,
    mark,
    warning,
    label,
    metric_set,
    counters,
    event,
    gauge,
    code_load,
    code_unload,
    region, ///< For this and the next two, see regions.hpp.
    instance,
    instance_detail,
    running,
    ticks,
    parallel = 0x40, ///< See parallel.hpp.
    span,
    footprint,   ///< See footprint.hpp.
    python_code, ///< See python.hpp.
    title,       ///< See title.hpp.
    stack_branch,
    sample_sum,
    crowd = 0x60,    ///< See crowd.hpp.
    outcome = 0x100, ///< For this and the rest, see launcher.hpp.
    facts,
    kernel_symbol,
};

struct RecordHeader {
    uint32_t bytes; ///< The whole record, padding included.
    RecordType type;
};

/// What follows the fixed part of a record.
template <class T, class Record>
T *tail(Record *record) {
    return reinterpret_cast<T *>(record + 1);
}

// Stacks.

/// A module id in the top 16 bits, and a run-time address inside the instruction: the program
/// counter for a leaf, the return address minus one for a caller. Module 0 is generated code.
using Frame = uint64_t;
inline constexpr unsigned frame_address_bits = 48;
/// For frames that stand for missing ones.
inline constexpr uint32_t elided_module = 0xffff;
/// For the frames of python.hpp. The id of every real module is smaller.
inline constexpr uint32_t python_module = 0xfffe;

constexpr Frame make_frame(uint32_t module, uint64_t address) {
    return uint64_t{module} << frame_address_bits | address;
}
/// Stands for the frames left out of the middle of a very deep stack.
inline constexpr Frame elided_frame = make_frame(elided_module, 0);
constexpr uint32_t module_of(Frame frame) {
    return static_cast<uint32_t>(frame >> frame_address_bits);
}
constexpr uint64_t address_of(Frame frame) {
    return frame & ((uint64_t{1} << frame_address_bits) - 1);
}

/// Why a walk ended. Only `root` is a complete stack.
enum class WalkEnd : uint8_t {
    root,
    no_rule,
    bad_rule,
    unreadable,
    no_progress,
    too_deep,
    beyond_copy, ///< The walk was of a copy of the stack's top, and came to its end.
};

/// Stack ids without a record.
inline constexpr uint32_t lost_stack = 0;               ///< The depot or the disk was full.
inline constexpr uint32_t collector_stack = 0xffffffff; ///< The collector's own work.
inline constexpr uint32_t other_stack = 0xfffffffe;     ///< The rest of a total: `<other>`.
inline constexpr uint32_t runnable_stack = 0xfffffff0;  ///< `<waiting for a CPU>`.
inline constexpr uint32_t kernel_stack = 0xfffffffd;    ///< In the kernel, for an unknown caller.

/// Tail: the path, NUL-ended. For the vDSO, which has no file, `image_bytes` of ELF come first.
struct ModuleRecord {
    static constexpr RecordType tag = RecordType::module;
    enum Flag : uint8_t { main_program = 1, collector = 2, vdso = 4, kernel = 8 };
    RecordHeader header;
    uint64_t bias;       ///< Run-time address minus ELF address.
    uint64_t file_bytes; ///< With `modified_ns`, identifies a file that has no build ID.
    uint64_t modified_ns;
    uint32_t id;
    uint32_t image_bytes;
    uint8_t flags;
    uint8_t build_id_bytes;
    uint8_t build_id[38];
};

/// Tail: `depth` frames, leaf first.
struct StackRecord {
    static constexpr RecordType tag = RecordType::stack;
    RecordHeader header;
    uint32_t id;
    uint16_t depth;
    WalkEnd end;
    uint8_t reserved;
};

/// A stack whose outermost `shared` frames are those of `trunk`, which is a smaller id with the
/// same `end`. Tail: its `depth` other frames, leaf first.
struct StackBranchRecord {
    static constexpr RecordType tag = RecordType::stack_branch;
    RecordHeader header;
    uint32_t id;
    uint32_t trunk;
    uint16_t shared;
    uint16_t depth;
    WalkEnd end;
    uint8_t reserved[3];
};

/// A stack that is `parent` (a smaller id, or 0 for the root) and one more frame. The frame is a
/// function's entry and names that function alone, not what is inlined at its first instruction.
struct StackLinkRecord {
    static constexpr RecordType tag = RecordType::stack_link;
    RecordHeader header;
    uint32_t id;
    uint32_t parent;
    Frame frame;
};

// Processes and threads.

enum class Origin : uint8_t { exec, fork };
/// `running`: it went on when an engine outside it stopped recording.
enum class Ending : uint8_t { unknown, exit, exec, running };

/// The first record of an image. Tail: the program's path, then `argument_count` arguments, each
/// NUL-ended. The CPU fields read the process's clock, which runs on across exec.
struct ProcessRecord {
    static constexpr RecordType tag = RecordType::process;
    RecordHeader header;
    uint64_t start_time;
    uint64_t start_cpu_ns;
    uint64_t end_time;      ///< Live; 0 if the process died without warning.
    uint64_t end_cpu_ns;    ///< Live.
    uint64_t max_rss_bytes; ///< Live; set at the end.
    uint32_t pid;
    uint32_t parent_pid;
    uint32_t argument_count;
    int32_t exit_code; ///< Live.
    Origin origin;
    Ending ending;          ///< Live.
    uint8_t excluded;       ///< `--follow` left it out: none of its time counts.
    uint8_t started_paused; ///< So the time before its first thread record does not count.
    uint8_t ended_paused;   ///< Live. So the time that no thread record covers does not count.
    uint8_t reserved[3];
};

/// The CPU fields read the thread's own clock, from this record's creation on.
struct ThreadRecord {
    static constexpr RecordType tag = RecordType::thread;
    RecordHeader header;
    uint64_t start_time;
    uint64_t end_time;        ///< Live; 0 if it lasted as long as the image.
    uint64_t recorded_cpu_ns; ///< Live; at most one scheduler tick old.
    uint64_t paused_cpu_ns;   ///< Live.
    uint32_t id;
    uint32_t tid;
    char name[16]; ///< Live.
};

/// Why the collector cannot enter a program.
enum class Obstacle : uint8_t {
    none,
    static_program,
    privileged, ///< Setuid, setgid or file capabilities.
    foreign,    ///< Another architecture or C library.
    no_access,  ///< The collector or the recording is out of the process's reach.
    not_followed,
    old_libc, ///< It brings a glibc of its own, older than the collector needs.
};

/// Process `pid` was forked (empty tail) or is about to run the NUL-ended path in the tail. Unless
/// it failed or met an obstacle, an image with that pid should follow.
struct SpawnRecord {
    static constexpr RecordType tag = RecordType::spawn;
    RecordHeader header;
    uint64_t time;
    uint32_t pid;
    Obstacle obstacle;
    uint8_t failed; ///< Live.
    uint8_t reserved[2];
};

/// A child was reaped. Its times include those of the children that it reaped, and are 0 if
/// unknown.
struct ChildEndRecord {
    static constexpr RecordType tag = RecordType::child_end;
    RecordHeader header;
    uint64_t time;
    uint64_t user_ns;
    uint64_t system_ns;
    uint32_t pid;
    int32_t wait_status;
};

// CPU time.

/// The weights are estimates. The reader reconciles them with the kernel's clocks.
struct SampleRecord {
    static constexpr RecordType tag = RecordType::sample;
    enum Flag : uint32_t { fell_back = 1 }; ///< The fine clock left it to the tick.
    RecordHeader header;
    uint64_t time;
    uint32_t thread;
    uint32_t stack;
    uint32_t cpu_ns; ///< User plus system.
    uint32_t system_ns;
    uint32_t labels;
    uint32_t flags;
};

/// A sample of a counter has the id of its set of one metric in its flags, from this bit on, and
/// its value in place of the CPU time.
inline constexpr unsigned sample_metric_set_shift = 16;

/// Samples that differ only in time and weight, summed for want of room.
struct SampleSumRecord {
    static constexpr RecordType tag = RecordType::sample_sum;
    RecordHeader header;
    uint64_t time;
    uint64_t length;    ///< Live. They came within this long from `time`.
    uint64_t count;     ///< Live.
    uint64_t cpu_ns;    ///< Live.
    uint64_t system_ns; ///< Live.
    uint32_t thread;
    uint32_t stack;
    uint32_t labels;
    uint32_t flags;
};

/// Why the fine clock left a thread to the tick.
enum class TickCause : uint8_t {
    none,
    many_calls,
    unusual_calls,
    own_signals,
    own_sandbox,
    userfaultfd,
    go_runtime,
    traced,
    refused,
};

/// A thread's time with no other clock than the tick, from its first tick on. All fields are live.
struct TicksRecord {
    static constexpr RecordType tag = RecordType::ticks;
    RecordHeader header;
    uint64_t cpu_ns;              ///< By its own clock.
    uint64_t counted_ns;          ///< By the ticks that found it running.
    uint32_t sleeps, preemptions; ///< Of its whole life, and some ticks old.
    uint32_t thread;
    TickCause cause; ///< The latest.
    uint8_t reserved[3];
};

// Notes.

/// The process's use of resources so far.
struct UsageRecord {
    static constexpr RecordType tag = RecordType::usage;
    RecordHeader header;
    uint64_t time;
    uint64_t user_ns;
    uint64_t system_ns;
    uint64_t rss_bytes;
    uint64_t minor_faults;
    uint64_t major_faults;
    uint64_t voluntary_switches;
    uint64_t involuntary_switches;
    uint64_t block_read_bytes;
    uint64_t block_write_bytes;
};

/// Tail: the label, NUL-ended.
struct MarkRecord {
    static constexpr RecordType tag = RecordType::mark;
    RecordHeader header;
    uint64_t time;
    uint32_t thread;
    uint32_t reserved;
};

/// Tail: the code, then the message, each NUL-ended.
struct WarningRecord {
    static constexpr RecordType tag = RecordType::warning;
    RecordHeader header;
    uint64_t count;        ///< Live: how often it happened.
    uint32_t loses_events; ///< Whether `count` adds to the experiment's lost events.
    uint32_t reserved;
};

// Other kinds of data. Each describes its own metrics, so the reader knows none of them.

/// A list of labels: those of `parent` (a smaller id) and one more. Tail: key, then value, each
/// NUL-ended. If `data` is not 0 it is an address, as a frame: where a global variable is there,
/// its name replaces the value. Under the key `call`, it is the entry of the function called.
struct LabelRecord {
    static constexpr RecordType tag = RecordType::label;
    RecordHeader header;
    uint32_t id;
    uint32_t parent;
    Frame data;
};

/// Tail: `count` descriptions. Metrics of the same name in different sets are one metric, which was
/// measured unless all of them say otherwise.
struct MetricSetRecord {
    static constexpr RecordType tag = RecordType::metric_set;
    RecordHeader header;
    uint32_t id;
    uint32_t count;
};

/// Values summed in place. Tail: one live int64 for each metric of the set, and perhaps more that
/// only the writer uses.
struct CountersRecord {
    static constexpr RecordType tag = RecordType::counters;
    RecordHeader header;
    uint32_t metric_set;
    uint32_t stack;
    uint32_t thread;
    uint32_t labels;
};

/// The part of the counters with the same set, stack, thread and labels that came between two
/// times. It adds nothing to any total. Tail: one live int64 for each metric of the set.
struct SpanRecord {
    static constexpr RecordType tag = RecordType::span;
    enum Flag : uint32_t {
        one_wait = 1, ///< That lasted from start to end. Any other span is a sum.
        coarse = 2,   ///< For want of room, it sums what would have been kept apart.
    };
    RecordHeader header;
    uint64_t start;
    uint64_t end; ///< Live.
    uint32_t metric_set;
    uint32_t stack;
    uint32_t thread;
    uint32_t labels;
    uint32_t flags; ///< Live.
    uint32_t reserved;
};

/// Time that a thread has yet to add to its counters, such as a wait in progress. All live. Unless
/// `since` is 0, the reader adds a row with the time from then to the image's end, in each metric
/// of the set whose bit is in `metrics`.
struct RunningRecord {
    static constexpr RecordType tag = RecordType::running;
    RecordHeader header;
    uint64_t since;
    uint32_t metric_set;
    uint32_t stack;
    uint32_t thread;
    uint32_t labels;
    uint64_t metrics;
};

/// Values at one moment. Tail: one int64 for each metric of the set.
struct EventRecord {
    static constexpr RecordType tag = RecordType::event;
    RecordHeader header;
    uint64_t time;
    uint32_t metric_set;
    uint32_t stack;
    uint32_t thread;
    uint32_t labels;
};

/// A level of the process at one moment, such as the size of its heap. The set has one metric.
struct GaugeRecord {
    static constexpr RecordType tag = RecordType::gauge;
    RecordHeader header;
    uint64_t time;
    int64_t value;
    uint32_t metric_set;
    uint32_t reserved;
};

// Generated code. It resolves by the time of the sample; summed rows take the last name.

struct CodeLine {
    uint32_t offset;
    uint32_t line;
};

/// Tail: `line_count` lines, `code_bytes` of machine code, then the name and the source file's
/// path, each NUL-ended.
struct CodeLoadRecord {
    static constexpr RecordType tag = RecordType::code_load;
    RecordHeader header;
    uint64_t time;
    uint64_t address;
    uint64_t size;
    uint32_t line_count;
    uint32_t code_bytes;
};

struct CodeUnloadRecord {
    static constexpr RecordType tag = RecordType::code_unload;
    RecordHeader header;
    uint64_t time;
    uint64_t address;
};

} // namespace prof::format
