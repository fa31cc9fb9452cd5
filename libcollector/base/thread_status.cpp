#include "base/thread_status.hpp"

#include "base/descriptors.hpp"
#include "base/kernel.hpp"
#include "base/text.hpp"

#include <algorithm>
#include <charconv>
#include <fcntl.h>

namespace prof::collector {

ThreadStatus::ThreadStatus(uint32_t tid) {
    char path[48];
    char *end = copy_text(path, "/proc/self/task/") - 1;
    copy_text(std::to_chars(end, end + 10, tid).ptr, "/status");
    size_t used = 0, column = 0;
    const auto keep = [&](char letter) {
        column = letter == '\n' ? 0 : column + 1;
        if (column <= longest_line && used + 1 < sizeof text_)
            text_[used++] = letter;
    };
    with_private_descriptors([&] {
        const long fd = kernel::call(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
        if (fd < 0)
            return fd;
        char part[512];
        for (long bytes = 0; (bytes = kernel::call(SYS_read, fd, part, sizeof part)) > 0;)
            std::for_each(part, part + bytes, keep);
        return kernel::call(SYS_close, fd);
    });
    text_[used] = '\0';
}

const char *ThreadStatus::text(const char *field) const {
    const char *at = text_;
    for (; *at != '\0'; at++)
        if ((at == text_ || at[-1] == '\n') && begins_with(at, field)) {
            for (at += text_length(field); *at == ':' || *at == '\t' || *at == ' ';)
                at++;
            break;
        }
    return at;
}

uint64_t ThreadStatus::number(const char *field, int base, uint64_t otherwise) const {
    const char *digits = text(field);
    std::from_chars(digits, digits + text_length(digits), otherwise, base);
    return otherwise;
}

long read_thread_status(uint32_t tid, const char *field) {
    const ThreadStatus status(tid);
    return *status.text(field) != '\0' ? long{static_cast<uint32_t>(status.number(field, 16))} : -1;
}

} // namespace prof::collector
