#include "collect/engines/outside/maps.hpp"

#include "base/files.hpp"

#include <cinttypes>
#include <fmt/format.h>
#include <sstream>

namespace prof::outside {

void for_each_mapping(uint32_t pid, const MappingVisitor &visit) {
    for_each_mapping_in(fmt::format("/proc/{}/maps", pid), visit);
}

void for_each_mapping_in(const std::string &path, const MappingVisitor &visit) {
    std::istringstream maps(read_file(path).value_or(""));
    for (std::string line; std::getline(maps, line);) {
        PerfMapping mapping;
        uint64_t end = 0;
        char execute = 0;
        int path_start = 0;
        if (std::sscanf(
                line.c_str(), "%" SCNx64 "-%" SCNx64 " %*c%*c%c%*c %" SCNx64 " %*s %" SCNu64 " %n",
                &mapping.start, &end, &execute, &mapping.offset, &mapping.inode, &path_start) != 5)
            continue;
        mapping.bytes = end - mapping.start;
        mapping.is_code = execute == 'x';
        mapping.path = std::string_view(line).substr(static_cast<size_t>(path_start));
        visit(mapping);
    }
}

} // namespace prof::outside
