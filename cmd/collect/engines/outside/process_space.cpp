#include "collect/engines/outside/process_space.hpp"

namespace prof::outside {

ProcessSpace::ProcessSpace() : family_(std::make_shared<Family>()) {}

void ProcessSpace::map(const PerfMapping &mapping, std::shared_ptr<CodeFile> code,
                       bool is_program) {
    const uint64_t start = mapping.start, end = start + mapping.bytes;
    if (end <= start || end > uint64_t{1} << format::frame_address_bits)
        return;
    LoadedModule *module = nullptr;
    if (code) {
        const uint64_t bias = code->bias_of(mapping);
        const auto id = static_cast<uint32_t>(Family::first_id + family_->modules.size());
        if (const auto known = family_->by_file_and_bias.find({code.get(), bias});
            known != family_->by_file_and_bias.end())
            module = known->second;
        else if (id < format::python_module)
            family_->by_file_and_bias[{code.get(), bias}] = module = &family_->modules.emplace_back(
                LoadedModule{{.id = id, .bias = bias}, code, is_program});
    }
    for (const uint64_t edge : {start, end})
        if (auto range = ranges_.lower_bound(edge);
            range != ranges_.begin() && (--range)->second.end > edge) {
            ranges_[edge] = range->second;
            range->second.end = edge;
        }
    ranges_.erase(ranges_.lower_bound(start), ranges_.lower_bound(end));
    ranges_[start] = {end, module};
}

std::vector<const LoadedModule *> ProcessSpace::modules() const {
    std::vector<const LoadedModule *> modules;
    for (const auto &[start, range] : ranges_)
        if (range.module != nullptr)
            modules.push_back(range.module);
    return modules;
}

const LoadedModule *ProcessSpace::module(uint32_t id) const {
    const uint32_t index = id - Family::first_id;
    return index < family_->modules.size() ? &family_->modules[index] : nullptr;
}

const ProcessSpace::Range *ProcessSpace::range_at(uint64_t address) const {
    auto range = ranges_.upper_bound(address);
    return range != ranges_.begin() && address < (--range)->second.end ? &range->second : nullptr;
}

const collector::python::Interpreter *ProcessSpace::interpreter() const {
    return family_->interpreter ? &*family_->interpreter : nullptr;
}

} // namespace prof::outside
