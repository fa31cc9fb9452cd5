#include "load/image_stacks.hpp"

#include <algorithm>

namespace prof::experiment {
namespace {

std::vector<uint64_t> generated_addresses(const FrameTree &tree) {
    std::vector<uint64_t> addresses;
    for (const format::Frame frame : tree.frames)
        if (format::module_of(frame) == 0)
            addresses.push_back(frame);
    sort_distinct(addresses);
    return addresses;
}

} // namespace

CodeHistory::CodeHistory(const Recording &recording, const Lineage &lineage, const ImageNode &image,
                         std::vector<uint64_t> addresses)
    : addresses_(std::move(addresses)), histories_(addresses_.size()) {
    if (addresses_.empty())
        return;
    read_loads(recording, lineage, image);
    for (size_t load = 0; load < loads_.size(); load++) {
        const format::CodeLoadRecord &record = loads_[load].record;
        for (size_t i = index_of(record.address);
             i < addresses_.size() && addresses_[i] - record.address < record.size; i++)
            histories_[i].push_back({load});
    }
}

size_t CodeHistory::index_of(uint64_t address) const {
    return static_cast<size_t>(std::ranges::lower_bound(addresses_, address) - addresses_.begin());
}

void CodeHistory::read_loads(const Recording &recording, const Lineage &lineage,
                             const ImageNode &image) {
    std::vector<std::pair<uint64_t, int64_t>> unloads; // Address and time.
    // A fork child has the code that its parent had at that moment.
    int64_t until = INT64_MAX;
    for (const ImageNode *owner = &image; owner->data != nullptr;
         owner = &lineage.images[owner->parent]) {
        const std::string_view records = owner->data->records;
        each_record<format::CodeLoadRecord>(records, [&](const auto &load, std::string_view tail) {
            if (recording.elapsed(load.time) <= until)
                loads_.push_back({load, tail, recording.elapsed(load.time)});
        });
        each_record<format::CodeUnloadRecord>(records, [&](const auto &unload, std::string_view) {
            if (recording.elapsed(unload.time) <= until)
                unloads.emplace_back(unload.address, recording.elapsed(unload.time));
        });
        if (owner->record.origin != format::Origin::fork || !owner->parent)
            break;
        until = owner->start;
    }
    std::ranges::stable_sort(loads_, {}, &Load::loaded);
    std::ranges::sort(unloads);
    for (Load &load : loads_) {
        const auto next =
            std::ranges::upper_bound(unloads, std::pair(load.record.address, load.loaded));
        if (next != unloads.end() && next->first == load.record.address)
            load.unloaded = next->second;
    }
}

LocationId CodeHistory::location(uint64_t address, std::optional<int64_t> time, CodeTables &code,
                                 Profile &profile) {
    std::vector<Meaning> &history = histories_[index_of(address)];
    const auto after = std::ranges::upper_bound(
        history, time.value_or(INT64_MAX), {},
        [&](const Meaning &meaning) { return loads_[meaning.load].loaded; });
    if (after == history.begin() || (time && *time > loads_[after[-1].load].unloaded))
        return {};
    Meaning &meaning = after[-1];
    if (meaning.location)
        return meaning.location;

    Load &load = loads_[meaning.load];
    std::string_view tail = load.tail;
    ResolvedFrame frame;
    uint32_t nearest = 0;
    for (uint32_t i = 0; i < load.record.line_count && !tail.empty(); i++) {
        const auto entry = take<format::CodeLine>(tail);
        if (i == 0)
            frame.declared_line = entry.line;
        if (entry.offset <= address - load.record.address && entry.offset >= nearest) {
            nearest = entry.offset;
            frame.line = entry.line;
        }
    }
    const std::string_view machine_code = tail.substr(0, load.record.code_bytes);
    tail.remove_prefix(machine_code.size());
    frame.symbol = frame.source_name = take_text(tail);
    if (frame.symbol.empty())
        return {};
    frame.file = frame.declared_file = take_text(tail);
    meaning.location = code.generated_location(
        address, {{frame}, {}, load.record.address, load.record.address + load.record.size});
    if (!machine_code.empty() && !std::exchange(load.is_kept, true))
        profile.generated_code.push_back({profile.locations[meaning.location].lines[0].function,
                                          load.record.address, std::string(machine_code)});
    return meaning.location;
}

ImageStacks::ImageStacks(const Recording &recording, const Lineage &lineage, const ImageNode &image,
                         const ImageModules &modules, CodeTables &code, Profile &profile)
    : code_(code), profile_(profile), tree_(decode_frame_tree(image.data->tree)),
      history_(recording, lineage, image, generated_addresses(tree_)),
      restored_(tree_.frames, modules, code), meanings_(tree_.frames.size()),
      locations_(tree_.frames.size()), stacks_(tree_.nodes.size()),
      depends_on_time_(tree_.nodes.size()) {
    place_frames(modules, code.module(generated_key(lineage, image)),
                 PythonCode(image.data->records));
    for (size_t i = 1; i < tree_.nodes.size(); i++) {
        const FrameTree::Node node = tree_.nodes[i];
        if (has_history_ &&
            (depends_on_time_[node.parent] || meanings_[node.frame] == Meaning::by_time))
            depends_on_time_[i] = true;
        else
            stacks_[i] = descend(stacks_[node.parent], node, locations_[node.frame]);
    }
}

void ImageStacks::place_frames(const ImageModules &modules,
                               const CodeTables::KnownModule *generator, PythonCode python) {
    std::map<uint32_t, const CodeTables::KnownModule *> known;
    for (const auto &[id, mapped] : modules)
        known[id] = code_.module(mapped.key);
    std::set<std::string> scripts;
    python.add_paths_to(scripts);
    for (size_t i = 0; i < tree_.frames.size(); i++) {
        const format::Frame frame = tree_.frames[i];
        const uint32_t module = format::module_of(frame);
        const auto mapped = modules.find(module);
        if (module == 0) {
            locations_[i] = generator != nullptr ? generator->location(frame) : LocationId{};
            // The trampolines of `python -X perf` name what the Python frames already do.
            if (const FileId file =
                    locations_[i] ? profile_.locations[locations_[i]].lines[0].file : FileId();
                file && scripts.contains(profile_.files[file].path))
                meanings_[i] = Meaning::redundant;
            if (history_.covers(frame)) {
                meanings_[i] = Meaning::by_time;
                has_history_ = true;
            }
        } else if (module == format::elided_module) {
            const uint64_t reason = frame - truncated_frame(format::WalkEnd::root);
            locations_[i] = format::address_of(frame) == 0 ? code_.stand_in(stand_in::elided)
                                                           : code_.truncation(reason);
        } else if (module == format::python_module) {
            locations_[i] = python.location(frame, code_);
        } else if (mapped == modules.end()) {
            locations_[i] = code_.stand_in(stand_in::lost);
        } else if (mapped->second.is_collector) {
            meanings_[i] = Meaning::collector;
        } else {
            locations_[i] = known[module]->location(mapped->second.elf_address(frame));
        }
    }
}

StackId ImageStacks::descend(StackId parent, FrameTree::Node node, LocationId location) {
    if (node.parent != 0 && !node.is_entry)
        parent = restored_.before(parent, tree_.nodes[node.parent].frame, tree_.frames[node.frame]);
    if (meanings_[node.frame] == Meaning::collector || meanings_[node.frame] == Meaning::redundant)
        return parent;
    if (!location)
        return code_.stack(parent, code_.unnamed_generated_location());
    return code_.stack(parent, node.is_entry ? code_.entry_of(location) : location);
}

StackId ImageStacks::stack_by_time(uint32_t node, std::optional<int64_t> time) {
    for (; depends_on_time_[node]; node = tree_.nodes[node].parent)
        path_.push_back(tree_.nodes[node]);
    StackId stack = stacks_[node];
    for (; !path_.empty(); path_.pop_back()) {
        const uint32_t frame = path_.back().frame;
        LocationId location;
        if (meanings_[frame] == Meaning::by_time)
            location = history_.location(tree_.frames[frame], time, code_, profile_);
        stack = descend(stack, path_.back(), location ? location : locations_[frame]);
    }
    return stack;
}

StackId ImageStacks::stack(uint32_t id, std::optional<int64_t> time) {
    if (id >= tree_.leaves.size() || tree_.leaves[id] == 0)
        return stand_in_stack(id == format::collector_stack  ? stand_in::collector
                              : id == format::runnable_stack ? stand_in::runnable
                              : id == format::other_stack    ? stand_in::other
                              : id == format::kernel_stack   ? stand_in::kernel
                                                             : stand_in::lost);
    const uint32_t node = tree_.leaves[id];
    const StackId found = has_history_ ? stack_by_time(node, time) : stacks_[node];
    return found ? restored_.before_hook(found, tree_.nodes[node].frame)
                 : stand_in_stack(stand_in::collector);
}

StackId ImageStacks::sample_stack(uint32_t id, int64_t time) {
    if (id >= tree_.leaves.size())
        return stack(id, time);
    sample_stacks_.resize(tree_.leaves.size());
    if (StackId &known = sample_stacks_[id]; !known || has_history_) {
        const uint32_t node = tree_.leaves[id];
        known = node != 0 && meanings_[tree_.nodes[node].frame] == Meaning::collector
                    ? stand_in_stack(stand_in::collector)
                    : stack(id, time);
    }
    return sample_stacks_[id];
}

} // namespace prof::experiment
