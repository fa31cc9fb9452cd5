// How a launch keeps within `Settings::max_bytes`. See man/prof-format.5.md.
//
// Nothing in the recording is ever given back, so its writers grow more sparing as it fills. Each
// decides alone, from the header, so the limit holds without the launcher too.
#pragma once

#include "format/layout.hpp"

#include <algorithm>

namespace prof::format {

/// 0 for no limit.
constexpr uint64_t most_launch_bytes(const Settings &settings) {
    return settings.max_bytes + settings.overflow_bytes;
}

// The quarter that these two leave is for a file that is to replace one of them.

constexpr uint64_t most_recording_bytes(const Settings &settings) {
    return settings.max_bytes != 0 ? most_launch_bytes(settings) / 8 * 5 : UINT64_MAX;
}
constexpr uint64_t most_history_bytes(const Settings &settings) {
    return settings.max_bytes / 8;
}

/// Each value adds to the one before.
enum class Room : uint8_t {
    ample,
    good,   ///< Stacks share their callers, which costs a little time and loses nothing.
    scarce, ///< What has a time is summed over `summing_window`.
    tight,  ///< Nothing is logged for the sake of its time alone.
    full,   ///< No more stacks or labels. The rest is kept for totals.
};

/// The sixteenths of the recording at which each `Room` begins.
inline constexpr uint64_t room_starts[] = {0, 1, 4, 10, 14};

inline uint64_t used_bytes(const FileHeader &file) {
    return __atomic_load_n(&file.shared.used_bytes, __ATOMIC_RELAXED);
}

constexpr uint64_t start_of(Room room, const Settings &settings) {
    // Times are not worth the overflow.
    const uint64_t whole =
        most_recording_bytes(settings) - (room != Room::full ? settings.overflow_bytes / 8 * 5 : 0);
    return whole / 16 * room_starts[static_cast<size_t>(room)];
}

inline bool has_reached(Room room, const FileHeader &file) {
    return used_bytes(file) >= start_of(room, file.settings);
}

/// Longer than any run.
inline constexpr uint64_t endless_window = uint64_t{1} << 60;

/// How long a stretch of time one record should cover: 0 while there is room, then from a
/// thousandth of the run so far up to half of it, and endless once room is tight.
inline uint64_t summing_window(const FileHeader &file, uint64_t time) {
    constexpr uint64_t doublings = 10, least_age_ns = 1'000'000'000;
    const uint64_t used = used_bytes(file), first = start_of(Room::scarce, file.settings),
                   last = start_of(Room::tight, file.settings);
    if (used < first || used >= last)
        return used < first ? 0 : endless_window;
    const uint64_t start = file.settings.start_time;
    return (std::max(time, start + least_age_ns) - start) >>
           (doublings - (used - first) * doublings / (last - first));
}

/// The least time between two small notes, such as marks or levels. Unlike sums they go on when
/// room is tight, once for each doubling of the run.
inline uint64_t note_spacing(const FileHeader &file, uint64_t time) {
    return std::min(summing_window(file, time), time - file.settings.start_time);
}

} // namespace prof::format
