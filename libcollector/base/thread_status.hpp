// /proc's `status` of this process's threads. Async-signal-safe.
#pragma once

#include "base/export.hpp"

#include <cstddef>
#include <cstdint>

namespace prof::collector {

class PROF_EXPORT ThreadStatus {
public:
    /// Empty if there is no such thread.
    explicit ThreadStatus(uint32_t tid);

    /// What follows the field's name, to the end of the file; empty if there is none.
    const char *text(const char *field) const;
    /// `otherwise` if there is none.
    uint64_t number(const char *field, int base = 10, uint64_t otherwise = 0) const;

private:
    /// The rest of a line is left out: a user can be in thousands of groups.
    static constexpr size_t longest_line = 48;

    char text_[2048];
};

/// The low 32 bits of a field, read as a hexadecimal number. Negative if there is none.
long read_thread_status(uint32_t tid, const char *field);

} // namespace prof::collector
