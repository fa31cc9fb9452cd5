#include "collect/engines/outside/kernel_frames.hpp"

#include "collect/engines/outside/process_space.hpp"
#include "format/launcher.hpp"

namespace prof::outside {

size_t KernelFrames::store(const PerfSample &sample, format::Frame *frames) {
    const std::string_view chain = !sample.kernel_chain.empty() ? sample.kernel_chain
                                   : sample.is_in_kernel        ? bytes_of(sample.address)
                                                                : "";
    size_t depth = 0;
    for (size_t index = 0; index < std::min(chain.size() / sizeof(uint64_t), most_frames);
         index++) {
        const uint64_t offset = symbols_.offset_of(
            read_plain<uint64_t>(chain, index * sizeof(uint64_t)) - (index != 0 ? 1 : 0));
        const KernelSymbols::Function *function = symbols_.function_at(offset);
        if (function != nullptr && logged_.insert(function).second)
            recording_.append(format::KernelSymbolRecord{{}, function->start, function->end},
                              std::string(function->name) + '\0');
        // All that has no name is one place, past every function.
        const format::Frame frame = format::make_frame(
            ProcessSpace::kernel_module, format::address_of(function ? offset : UINT64_MAX));
        if (function != nullptr || depth == 0 || frames[depth - 1] != frame)
            frames[depth++] = frame;
    }
    return depth;
}

format::ModuleRecord KernelFrames::module() const {
    return {.modified_ns = symbols_.identity(),
            .id = ProcessSpace::kernel_module,
            .flags = format::ModuleRecord::kernel};
}

} // namespace prof::outside
