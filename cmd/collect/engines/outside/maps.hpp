#pragma once

#include "collect/engines/outside/perf_records.hpp"

#include <functional>
#include <string>

namespace prof::outside {

using MappingVisitor = std::function<void(const PerfMapping &)>;

/// Calls `visit` for each line of /proc/PID/maps, in the order of addresses.
void for_each_mapping(uint32_t pid, const MappingVisitor &visit);
/// The same for a copy of such a file.
void for_each_mapping_in(const std::string &path, const MappingVisitor &visit);

} // namespace prof::outside
