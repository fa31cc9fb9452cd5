#pragma once

#include "collect/engines/outside/kernel_symbols.hpp"
#include "collect/engines/outside/perf_records.hpp"
#include "collect/recording_file.hpp"

#include <unordered_set>

namespace prof::outside {

/// Turns the kernel's call chains into frames, and logs each of their functions once.
class KernelFrames {
public:
    KernelFrames(const KernelSymbols &symbols, launch::RecordingFile &recording)
        : symbols_(symbols), recording_(recording) {}

    /// Returns how many it stored, which is at most `most_frames`.
    size_t store(const PerfSample &sample, format::Frame *frames);
    format::ModuleRecord module() const;

    static constexpr size_t most_frames = 256;

private:
    const KernelSymbols &symbols_;
    launch::RecordingFile &recording_;
    std::unordered_set<const KernelSymbols::Function *> logged_;
};

} // namespace prof::outside
