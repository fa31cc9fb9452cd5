// Gives each loaded object an id, and logs it, the first time that a frame is seen in it.
// Async-signal-safe and lock-free.
#pragma once

#include "format/records.hpp"
#include "sigsafe/export.hpp"

namespace prof::collector {

/// The frame for a run-time address of code or data. Module 0 if it is in no loaded object.
PROF_EXPORT format::Frame frame_at(uintptr_t address);

/// In a fork child, after `begin_image`: writes the known modules, under the same ids, to the
/// child's log.
void log_modules_again();

} // namespace prof::collector
