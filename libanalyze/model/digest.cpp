#include "model/digest.hpp"

#include <algorithm>
#include <fmt/core.h>
#include <zlib.h>

namespace prof {

std::string source_digest(std::string_view content) {
    if (content.starts_with("\xef\xbb\xbf"))
        content.remove_prefix(3);
    uLong checksum = 0;
    size_t bytes = 0;
    while (!content.empty()) {
        const std::string_view part = content.substr(0, content.find('\r'));
        checksum = crc32_z(checksum, reinterpret_cast<const Bytef *>(part.data()), part.size());
        bytes += part.size();
        content.remove_prefix(std::min(part.size() + 1, content.size()));
    }
    return fmt::format("{}-{:08x}", bytes, checksum);
}

} // namespace prof
