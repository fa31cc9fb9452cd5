// The launcher's records. It also logs marks, and usage records whose tail is a 64-bit pid. They
// are in the recording because its room is reserved before the disk can fill up.
#pragma once

#include "format/records.hpp"

namespace prof::format {

inline constexpr uint32_t launcher_image = 0;

/// All live.
struct OutcomeRecord {
    static constexpr RecordType tag = RecordType::outcome;
    RecordHeader header;
    uint64_t end_time; ///< 0 until the target has been reaped.
    uint64_t user_ns;  ///< With the children that the target reaped.
    uint64_t system_ns;
    uint32_t pid;
    int32_t wait_status;
};

/// Tail: what was known before the target started, as from `encode_facts`.
struct FactsRecord {
    static constexpr RecordType tag = RecordType::facts;
    RecordHeader header;
};

/// A function that holds frames of a module with the `kernel` flag. Tail: its name, NUL-ended.
struct KernelSymbolRecord {
    static constexpr RecordType tag = RecordType::kernel_symbol;
    RecordHeader header;
    uint64_t start, end; ///< As in frames, whose addresses count from the kernel's first function.
};

} // namespace prof::format
