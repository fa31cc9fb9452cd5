#include "writer/mapped_recording.hpp"

#include "base/arena.hpp"
#include "base/descriptors.hpp"
#include "base/kernel.hpp"
#include "base/mappings.hpp"
#include "base/text.hpp"
#include "base/time.hpp"
#include "format/room.hpp"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>

namespace prof::collector {
namespace {

constexpr uint64_t growth_bytes = 1 << 20;
constexpr uint64_t retry_delay_ns = 100'000'000;

// For file systems without fallocate. Appending cannot overwrite what another process has stored.
long append_zeros(long fd, uint64_t end) {
    constexpr size_t step = 32 * 1024;
    static char zeros[step];
    for (long size = 0; (size = kernel::call(SYS_lseek, fd, 0, SEEK_END)) < long(end);) {
        const long written = size < 0
                                 ? size
                                 : kernel::call(SYS_write, fd, zeros,
                                                std::min(step, end - static_cast<uint64_t>(size)));
        if (written < 0)
            return written;
    }
    return 0;
}

long allocate_blocks(long fd, uint64_t start, uint64_t end) {
    // Going past the limit would raise SIGXFSZ in the target.
    rlimit limit{};
    if (kernel::call(SYS_getrlimit, RLIMIT_FSIZE, &limit) == 0 && end > limit.rlim_cur)
        return -EFBIG;
    const long result = kernel::call(SYS_fallocate, fd, 0, start, end - start);
    return result == -EOPNOTSUPP ? append_zeros(fd, end) : result;
}

// Else btrfs needs a new block each time that a page is changed after it was written back.
void ask_for_writes_in_place(long fd) {
    int flags = 0;
    if (kernel::call(SYS_ioctl, fd, FS_IOC_GETFLAGS, &flags) == 0) {
        flags = (flags | FS_NOCOW_FL) & ~FS_COMPR_FL;
        kernel::call(SYS_ioctl, fd, FS_IOC_SETFLAGS, &flags);
    }
}

// A lone fault on a file's page finds the kernel's code cold, and costs ten times its share of a
// batch. It also raises SIGBUS, where this fails, if the reservation was an empty promise.
long fault_in(long pages, uint32_t bytes) {
    constexpr int populate_write = 23; // MADV_POPULATE_WRITE, which an older kernel just refuses.
    constexpr uint32_t most_bytes = 256 * 1024;
    // Small chunks are left alone, as a short process may never fill them.
    return bytes > 2 * MappedRecording::unit_bytes() &&
                   kernel::call(SYS_madvise, pages, std::min(bytes, most_bytes), populate_write) ==
                       -EFAULT
               ? -ENOSPC
               : 0;
}

bool replace_with_zeros(uintptr_t start, uintptr_t end) {
    return kernel::call(SYS_mmap, start, end - start, PROT_READ | PROT_WRITE,
                        MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) >= 0;
}

} // namespace

template <class Work>
long MappedRecording::with_descriptor(Work work) const {
    if (path_ == nullptr)
        return work(fd_);
    return with_private_descriptors([&] {
        const long fd = kernel::call(SYS_openat, AT_FDCWD, path_, O_RDWR | O_APPEND | O_CLOEXEC);
        if (fd < 0)
            return fd;
        const long result = work(fd);
        kernel::call(SYS_close, fd);
        return result;
    });
}

long MappedRecording::map_header(long fd) {
    const long result = map_own(unit_bytes(), MAP_SHARED, fd);
    if (result < 0)
        return result;
    // Read-ahead would zero and dirty pages that a short process never uses.
    kernel::call(SYS_madvise, result, unit_bytes(), MADV_RANDOM);
    header_ = reinterpret_cast<format::FileHeader *>(result);
    return 0;
}

long MappedRecording::create(int fd, const format::Settings &settings, const char *engine) {
    fd_ = fd;
    ask_for_writes_in_place(fd);
    format::FileHeader header{format::file_magic, format::version, 0, settings};
    timespec tick{};
    kernel::call(SYS_clock_getres, CLOCK_MONOTONIC_COARSE, &tick);
    copy_text(header.machine.processor, arch::processor, sizeof header.machine.processor);
    header.machine.page_bytes = arch::kernel_page_bytes();
    header.machine.tick_ns = static_cast<uint32_t>(kernel::to_ns(tick));
    copy_text(header.engine, engine, sizeof header.engine);
    header.shared.used_bytes = header.shared.reserved_bytes = unit_bytes();
    long result = kernel::call(SYS_write, fd, &header, sizeof header);
    if (result >= 0)
        result = append_zeros(fd, unit_bytes());
    return result < 0 ? result : map_header(fd);
}

bool MappedRecording::open(const char *path) {
    path_ = path;
    with_descriptor([this](long fd) {
        // The mapping keeps the lock, which tells the launcher that someone is still recording.
        kernel::call(SYS_flock, fd, LOCK_SH | LOCK_NB);
        return kernel::call(SYS_lseek, fd, 0, SEEK_END) >= unit_bytes() ? map_header(fd) : -EINVAL;
    });
    if (header_ == nullptr)
        return false;
    // Writing first takes one page fault, where reading first would take two.
    __atomic_fetch_add(&header_->shared.lost_records, 0, __ATOMIC_RELAXED);
    if (header_->magic == format::file_magic && header_->version == format::version)
        return true;
    unmap_pages(header_, unit_bytes());
    header_ = nullptr;
    return false;
}

long MappedRecording::reserve(uint64_t end) {
    const std::atomic_ref reserved(header_->shared.reserved_bytes);
    end = std::min(end, format::most_recording_bytes(header_->settings));
    uint64_t start = reserved;
    if (start >= end)
        return 0;
    const long result = with_descriptor([&](long fd) { return allocate_blocks(fd, start, end); });
    while (result == 0 && start < end && !reserved.compare_exchange_weak(start, end)) {
    }
    return result;
}

void MappedRecording::report_problem(long error) {
    const format::Problem problem = error == -ENOSPC || error == -EDQUOT ? format::disk_full
                                    : error == -EFBIG                    ? format::file_size_limit
                                                                         : format::cannot_extend;
    next_growth_time_ = now() + retry_delay_ns;
    __atomic_fetch_or(&header_->shared.problems, problem, __ATOMIC_RELAXED);
}

// The launcher keeps ahead of its target, so this grows the file only in a burst or without it.
bool MappedRecording::reserve_for_claim(uint64_t needed) {
    if (needed <= __atomic_load_n(&header_->shared.reserved_bytes, __ATOMIC_ACQUIRE))
        return true;
    if (needed > format::most_recording_bytes(header_->settings)) {
        __atomic_fetch_or(&header_->shared.problems, format::size_limit, __ATOMIC_RELAXED);
        return false;
    }
    if (now() < next_growth_time_)
        return false;
    const long error = reserve(needed + growth_bytes) < 0 ? reserve(needed) : 0;
    if (error < 0)
        report_problem(error);
    return error == 0;
}

// Copying the header's mapping needs neither the path nor permission, so it still works after
// chroot or setuid. It briefly takes address space for all that lies before `offset`.
long MappedRecording::map_claim(uint64_t offset, uint32_t bytes) {
    const long start = kernel::call(SYS_mremap, header_, 0, offset + bytes, MREMAP_MAYMOVE);
    if (start < 0)
        return with_descriptor([&](long fd) { return map_own(bytes, MAP_SHARED, fd, offset); });
    kernel::call(SYS_munmap, start, offset);
    list_mapping(reinterpret_cast<char *>(start) + offset, bytes, AfterFork::shared);
    return start + static_cast<long>(offset);
}

void *MappedRecording::claim(uint32_t bytes, uint64_t &offset) {
    const std::atomic_ref used(header_->shared.used_bytes);
    offset = used;
    do {
        if (has_lost_page_ || is_confined() || !reserve_for_claim(offset + bytes))
            return nullptr;
    } while (!used.compare_exchange_strong(offset, offset + bytes));
    const long pages = map_claim(offset, bytes);
    const long error = pages < 0 ? pages : fault_in(pages, bytes);
    // A signal handler's fork may have detached it before these pages were listed.
    if (error == 0)
        return has_lost_page_ ? nullptr : reinterpret_cast<void *>(pages);
    if (pages >= 0)
        unmap_pages(reinterpret_cast<void *>(pages), bytes);
    report_problem(error);
    // Gives the pages back if it can, so that repeated failures do not eat the disk.
    uint64_t end = offset + bytes;
    used.compare_exchange_strong(end, offset);
    return nullptr;
}

format::SampleQueue *MappedRecording::create_queue(uint32_t bytes) {
    uint64_t offset = 0;
    auto *queue = static_cast<format::SampleQueue *>(claim(bytes, offset));
    if (queue == nullptr)
        return nullptr;
    queue->chunk = {format::chunk_magic, format::queue_image, bytes, bytes};
    queue_ = queue;
    header_->shared.queue_bytes = bytes;
    __atomic_store_n(&header_->shared.queue_offset, offset, __ATOMIC_RELEASE);
    return queue;
}

format::SampleQueue *MappedRecording::queue() {
    const uint64_t offset = __atomic_load_n(&header_->shared.queue_offset, __ATOMIC_ACQUIRE);
    if (offset == 0 || has_lost_page_)
        return nullptr;
    format::SampleQueue *known = queue_;
    if (known != nullptr || is_confined())
        return known;
    const uint32_t bytes = header_->shared.queue_bytes;
    auto *fresh = kernel::to_pointer<format::SampleQueue>(map_claim(offset, bytes));
    if (fresh == nullptr || queue_.compare_exchange_strong(known, fresh))
        return fresh;
    unmap_pages(fresh, bytes);
    return known;
}

bool MappedRecording::replace_lost_page(uintptr_t address) {
    has_lost_page_ = true;
    const uintptr_t page = address - address % arch::kernel_page_bytes();
    if (!replace_with_zeros(page, page + arch::kernel_page_bytes()))
        return false;
    report_problem(-ENOSPC);
    return true;
}

void MappedRecording::detach() {
    has_lost_page_ = true;
    for_each_own_mapping(replace_with_zeros, AfterFork::shared);
}

} // namespace prof::collector
