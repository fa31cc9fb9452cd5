#include "collect/engines/simulate/image_records.hpp"

#include "base/wording.hpp"
#include "format/regions.hpp"
#include "load/callgrind/stacks.hpp"
#include "symbols/elf/elf_file.hpp"

#include <fmt/format.h>
#include <set>

namespace prof::launch {
namespace {

const CodeMapping *mapping_at(const std::vector<CodeMapping> &mappings, uint64_t address) {
    const auto after = std::ranges::upper_bound(mappings, address, {}, &CodeMapping::address);
    return after != mappings.begin() && address - after[-1].address < after[-1].length ? &after[-1]
                                                                                       : nullptr;
}

/// Gives callgrind's places their frames, and logs each module at its first use.
class FrameMaker {
public:
    FrameMaker(const SimulatedImage &image, const std::vector<callgrind::Function> &functions,
               collector::ImageWriter &writer)
        : functions_(functions), writer_(writer), program_(program_of(image)),
          mappings_(read_code_mappings(image)), of_function_(functions.size()) {}

    /// Leaf first. None for the work of the libraries that prof and valgrind put in the target.
    std::span<const format::Frame> frames_of(std::span<const callgrind::Place> stack) {
        frames_.clear();
        // The loader jumps to the program's entry, which callgrind takes for a call.
        if (stack.size() > 1 && !module_at(stack[0]).is_program && module_at(stack[1]).is_program)
            stack = stack.subspan(1);
        for (size_t index = stack.size(); index-- > 0;) {
            const CodeFile &module = module_at(stack[index]);
            if (module.is_guest)
                return {};
            frames_.push_back(format::make_frame(module.id, elf_address(stack[index], module)));
        }
        constexpr ptrdiff_t kept_at_each_end = 100;
        if (std::ssize(frames_) > 2 * kept_at_each_end + 1)
            frames_.insert(
                frames_.erase(frames_.begin() + kept_at_each_end, frames_.end() - kept_at_each_end),
                format::elided_frame);
        return frames_;
    }

private:
    struct CodeFile {
        uint32_t id = 0; ///< 0 for generated code.
        bool is_program = false, is_guest = false;
        std::vector<Elf64_Phdr> segments;
    };

    const CodeFile &module_at(const callgrind::Place &place) {
        const std::string &object = functions_[place.function].object;
        if (object.empty()) {
            const CodeMapping *mapping = mapping_at(mappings_, place.position);
            return mapping != nullptr ? module_named(mapping->path) : generated_;
        }
        const CodeFile *&known = of_function_[place.function];
        return *(known != nullptr ? known : known = &module_named(object));
    }

    /// Callgrind gives an ELF address where it knows the file, and otherwise the one at run time.
    uint64_t elf_address(const callgrind::Place &place, const CodeFile &module) const {
        if (module.id != 0 && functions_[place.function].object.empty()) {
            const CodeMapping &mapping = *mapping_at(mappings_, place.position);
            const uint64_t offset = place.position - mapping.address + mapping.offset;
            for (const Elf64_Phdr &segment : module.segments)
                if (segment.p_type == PT_LOAD && offset - segment.p_offset < segment.p_filesz)
                    return offset - segment.p_offset + segment.p_vaddr;
        }
        return format::address_of(place.position);
    }

    const CodeFile &module_named(const std::string &path) {
        const auto [found, is_new] = modules_.try_emplace(path);
        CodeFile &module = found->second;
        if (!is_new)
            return module;
        const std::string name = base_name(path);
        module = {static_cast<uint32_t>(modules_.size()), path == program_,
                  name == format::simulation::library || name.starts_with("vgpreload_")};
        format::ModuleRecord record{.id = module.id};
        record.flags = module.is_program ? format::ModuleRecord::main_program : 0;
        if (const auto file = ElfFile::open(path)) {
            module.segments = file->segments();
            record.file_bytes = file->bytes().size();
            record.modified_ns = file->modified_ns();
            set_build_id(record, file->build_id());
        }
        append_record(writer_, record, path + '\0');
        return module;
    }

    const std::vector<callgrind::Function> &functions_;
    collector::ImageWriter &writer_;
    const std::string program_;
    const std::vector<CodeMapping> mappings_;
    std::map<std::string, CodeFile> modules_;
    const CodeFile generated_;
    std::vector<const CodeFile *> of_function_;
    std::vector<format::Frame> frames_;
};

} // namespace

std::string program_of(const SimulatedImage &image) {
    if (!image.start)
        return real_path(image.command.front()).value_or(image.command.front());
    const std::vector<CodeMapping> mappings = read_code_mappings(image);
    const CodeMapping *mapping = mapping_at(mappings, image.start->entry);
    return mapping != nullptr ? mapping->path : image.command.front();
}

uint64_t write_image_counts(const SimulatedImage &image, const ImageCounts &counts,
                            const std::vector<callgrind::Function> &functions, uint64_t start_time,
                            collector::ImageWriter &writer) {
    const uint32_t metrics = writer.metric_set_id(format::simulated_metrics);
    FrameMaker frames(image, functions, writer);
    std::set<uint32_t> threads;
    uint64_t total = 0, moved = 0;
    for (const auto &[scope, graph] : counts.graphs) {
        format::CountersRecord row{.metric_set = metrics, .thread = scope.first};
        // The kernel's ids of the threads are not known, so they count on from the pid.
        if (!graph.nodes.empty() && threads.insert(row.thread).second)
            append_record(writer, format::ThreadRecord{.start_time = start_time,
                                                       .id = row.thread,
                                                       .tid = image.pid + row.thread - 1});
        for (const std::string &region : scope.second)
            row.labels = writer.label_id(row.labels, "region", region.c_str());
        moved += callgrind::for_each_stack(graph, [&](auto places, uint64_t cost) {
            const std::span<const format::Frame> stack = frames.frames_of(places);
            if (stack.empty())
                return;
            row.stack = writer.stack_id(stack, format::WalkEnd::root);
            append_record(writer, row, bytes_of(cost));
            total += cost;
        });
    }
    if (moved > total / 1000)
        writer.warn(
            "coarse-lines",
            fmt::format("{} has so many stacks that {} of its instructions, in the cheapest, "
                        "are right by function but not by line or inlined function",
                        base_name(image.command.front()),
                        format_share(static_cast<double>(moved) / static_cast<double>(total)))
                .c_str());
    for (uint32_t id = 0; const auto &[name, count] : counts.region_instances)
        append_record(writer, format::RegionRecord{.id = ++id, .count = count}, name + '\0');
    return total;
}

} // namespace prof::launch
