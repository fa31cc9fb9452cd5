// The recording file: one header block, then chunks of records. See man/prof-format.5.md.
//
// The launcher creates the file, and every process of that launch maps it shared. A process claims
// a chunk by adding to `used_bytes`, so processes never wait for each other. All is little-endian.
#pragma once

#include <cstddef>
#include <cstdint>

namespace prof::format {

inline constexpr uint32_t version = 2;
inline constexpr uint64_t file_magic = 0x44524352464f5250; // "PROFRCRD"
inline constexpr uint32_t chunk_magic = 0x4b4e4843;        // "CHNK"
/// The unit of the file's layout, on any machine. A writer that maps chunks also aligns them to
/// `Machine::page_bytes`.
inline constexpr uint32_t block_bytes = 4096;
inline constexpr uint32_t max_chunk_bytes = 4U << 20;

enum class Clock : uint8_t { off, perf, timer, fine };
inline constexpr const char *clock_names[] = {"off", "perf", "timer", "fine"};
enum class Unwind : uint8_t { cfi, frame_pointers, shadow };
enum class Follow : uint8_t { all, none, matching };

/// Bits of `Settings::kinds`.
enum Kind : uint32_t { calls = 1, heap = 2, locks = 4, io = 8, wall = 16 };

/// A perf event to sample on, beside the clock. Its name is the name of its metric.
struct CounterSetting {
    char name[32];
    uint64_t config;
    uint64_t period;
    uint32_t type;
    uint32_t reserved;
};
inline constexpr size_t max_counters = 4;

/// What the user asked for. Written once, before the target starts.
struct Settings {
    uint64_t start_time; ///< CLOCK_MONOTONIC ns, like every time in the file.
    uint64_t interval_ns;
    uint32_t kinds;
    Clock clock;
    Unwind unwind;
    Follow follow;
    uint8_t counter_count;
    uint8_t pause_signal; ///< 0 for none.
    uint8_t mark_signal;
    uint8_t attached; ///< The target ran before, so the outcome has only its pid and the end time.
    uint8_t reserved[5];
    CounterSetting counters[max_counters];
    char follow_pattern[512]; ///< POSIX extended, sought in the program's path.
    uint64_t heap_interval;   ///< Bytes between samples of the heap; 0 to count every block.
    uint64_t spare[13];
    uint64_t overflow_bytes; ///< What stacks, threads and processes may take beyond `max_bytes`.
    uint64_t max_bytes;      ///< For all the files of the launch; 0 for no limit. See room.hpp.
};

/// Zeros stand for what is unknown.
struct Machine {
    char processor[16]; ///< As `uname -m` names it.
    uint32_t page_bytes;
    uint32_t tick_ns; ///< The scheduler's.
    uint64_t spare[4];
};

/// For `FileHeader::engine`: the preloaded collector.
inline constexpr char inside_engine[] = "inside";
/// perf events, read from another process.
inline constexpr char outside_engine[] = "outside";
/// Valgrind's callgrind, which measures no CPU time.
inline constexpr char simulate_engine[] = "simulate";

/// Bits of `Shared::problems`: what must be reported even when no record can be written.
enum Problem : uint32_t {
    disk_full = 1,
    file_size_limit = 2,
    cannot_extend = 4,   ///< The file could not be grown or mapped, for any other reason.
    size_limit = 8,      ///< It has taken its part of `Settings::max_bytes`.
    stacks_refused = 16, ///< It came so near to that limit that a new stack was left out.
};

inline constexpr size_t started_pid_slots = 512;

/// Changed by the launcher and by every process, with atomic operations only.
struct Shared {
    uint64_t used_bytes;     ///< Where the next chunk starts. May overshoot `reserved_bytes`.
    uint64_t reserved_bytes; ///< Disk blocks exist below this offset. It only grows.
    uint64_t lost_records;
    uint64_t last_pause_signal; ///< See `is_echo` in signal_echo.hpp.
    uint64_t last_mark_signal;
    uint64_t pause_clocks[2]; ///< See pause_clocks.hpp.
    uint32_t instrumented;    ///< 1 once any process has run a `-finstrument-functions` hook.
    uint32_t problems;
    uint32_t image_count;    ///< Hands out `ChunkHeader::image`, from 1.
    uint32_t toggles;        ///< Each pause signal adds one, which flips every process's state.
    uint32_t outside_window; ///< The launcher holds this at 1 outside the `--duration` window.
    uint32_t queue_bytes;    ///< Of the chunk of queue.hpp.
    uint64_t queue_offset;   ///< 0 until the launcher has made that chunk.
    uint64_t drained;        ///< The position in the queue that the launch's history has reached.
    uint32_t spare[28];
    uint32_t started_pids[started_pid_slots]; ///< A ring indexed by image, for usage snapshots.
};

struct FileHeader {
    uint64_t magic;
    uint32_t version;
    /// A bit for each later addition that a reader must not skip. A reader refuses one that it does
    /// not know, and there are none yet.
    uint32_t required_features;
    Settings settings;
    Machine machine;
    char engine[16];
    Shared shared;
};
static_assert(sizeof(FileHeader) <= block_bytes);

/// Starts a block. A block that starts with anything else is padding, or was never written.
/// An image is one program in one process: fork and exec each begin a new one.
struct ChunkHeader {
    uint32_t magic;
    uint32_t image;
    uint32_t bytes;   ///< Whole blocks, this header included.
    uint32_t claimed; ///< Offset of the next record. May overshoot `bytes`.
};

} // namespace prof::format
