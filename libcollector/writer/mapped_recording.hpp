// The recording file, as one of the processes that share it sees it. Lock-free.
#pragma once

#include "arch/system.hpp"
#include "format/queue.hpp"

#include <algorithm>
#include <atomic>

namespace prof::collector {

/// What is mapped stays so for the life of the process.
class MappedRecording {
public:
    /// The header's room, and the unit of chunks.
    static uint32_t unit_bytes() {
        return std::max(format::block_bytes, arch::kernel_page_bytes());
    }

    /// Makes a recording of the empty file `fd`, which must append and stay open. Returns 0 or
    /// minus an error number.
    long create(int fd, const format::Settings &settings, const char *engine);

    /// Joins a recording, and keeps no descriptor. `path` must stay valid. False if that fails.
    bool open(const char *path);

    /// Null until it is created or open.
    format::FileHeader *header() const { return header_; }

    /// Gives the file disk blocks up to `end`, or to its limit. Returns 0 or minus an error number.
    long reserve(uint64_t end);

    /// Claims and maps whole units that can be written. Null, with the reason in
    /// `Shared::problems`, when there is no room.
    void *claim(uint32_t bytes) {
        uint64_t offset = 0;
        return claim(bytes, offset);
    }

    /// For the launcher, once. From then on, every process puts its samples there. Null when there
    /// is no room.
    format::SampleQueue *create_queue(uint32_t bytes);
    /// Null if there is none yet, or it cannot be mapped.
    format::SampleQueue *queue();

    /// For a SIGBUS at `address`, in a claimed page that the file can no longer hold. Puts zeros
    /// in its place, and claims no more. False if that fails.
    bool replace_lost_page(uintptr_t address);
    /// The same for all pages, the header's too, so that no write reaches the file any more.
    void detach();

private:
    template <class Work>
    long with_descriptor(Work work) const;
    long map_header(long fd);
    void *claim(uint32_t bytes, uint64_t &offset);
    bool reserve_for_claim(uint64_t needed);
    long map_claim(uint64_t offset, uint32_t bytes);
    void report_problem(long error);

    const char *path_ = nullptr; ///< Null if there is `fd_`.
    int fd_ = 0;
    format::FileHeader *header_ = nullptr;
    std::atomic<format::SampleQueue *> queue_ = nullptr;
    std::atomic<uint64_t> next_growth_time_ = 0;
    std::atomic<bool> has_lost_page_ = false;
};

} // namespace prof::collector
