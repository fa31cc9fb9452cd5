#include "load/wanted_symbols.hpp"

#include "base/files.hpp"
#include "base/typed_values.hpp"
#include "base/wording.hpp"
#include "format/launcher.hpp"
#include "load/python_code.hpp"
#include "store/frame_tree.hpp"
#include "store/records.hpp"
#include "symbols/elf/elf_file.hpp"
#include "symbols/names/names.hpp"
#include "symbols/perf_map.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

namespace prof::experiment {

ImageModules read_modules(std::string_view records) {
    using format::ModuleRecord;
    ImageModules modules;
    each_record<ModuleRecord>(records, [&](const ModuleRecord &record, std::string_view tail) {
        if (record.id == 0 || record.id >= format::python_module)
            return;
        MappedModule mapped;
        mapped.bias = record.bias;
        mapped.is_collector = (record.flags & ModuleRecord::collector) != 0;
        mapped.is_kernel = (record.flags & ModuleRecord::kernel) != 0;
        mapped.elf_image = tail.substr(0, record.image_bytes);
        tail.remove_prefix(mapped.elf_image.size());

        Module &module = mapped.module;
        module.path = take_text(tail);
        module.name = (record.flags & ModuleRecord::vdso) != 0 ? "[vdso]" : base_name(module.path);
        module.is_main_program = (record.flags & ModuleRecord::main_program) != 0;
        module.file_bytes = record.file_bytes;
        module.modified_ns = record.modified_ns;
        module.build_id =
            hex_of_build_id(bytes_of(record.build_id).substr(0, record.build_id_bytes));
        mapped.key = !module.build_id.empty() ? module.name + "/" + module.build_id
                                              : fmt::format("{}/{}/{}", module.path,
                                                            module.file_bytes, module.modified_ns);
        modules.emplace(record.id, std::move(mapped));
    });
    return modules;
}

void sort_distinct(std::vector<uint64_t> &addresses) {
    std::ranges::sort(addresses);
    addresses.erase(std::unique(addresses.begin(), addresses.end()), addresses.end());
}

std::string generated_key(const Lineage &lineage, const ImageNode &image) {
    return fmt::format("perf-{}.map/{}", lineage.processes[image.process].pid,
                       image.record.start_time);
}

namespace {

WantedGenerated describe_generator(const Process &process, const Launch &launch,
                                   int64_t ran_before_ns) {
    WantedGenerated wanted{process.pid, launch.started_unix_ns + process.start - ran_before_ns};
    const bool goes_on = process.ending == Process::Ending::running;
    wanted.is_running = goes_on && launch.engine == format::inside_engine;
    if (process.ending != Process::Ending::unknown && !goes_on)
        wanted.ended_unix_ns = launch.started_unix_ns + process.end;
    return wanted;
}

/// Returns the generated addresses.
std::vector<uint64_t> add_image_addresses(const ImageData &data, WantedSymbols &wanted) {
    const ImageModules modules = read_modules(data.records);
    std::map<uint32_t, WantedModule *> used;
    const auto want = [&](format::Frame frame, std::vector<uint64_t> WantedModule::*list) {
        const auto mapped = modules.find(format::module_of(frame));
        if (mapped == modules.end() || mapped->second.is_collector)
            return;
        WantedModule *&module = used[mapped->first];
        if (module == nullptr) {
            const auto [found, is_new] = wanted.modules.try_emplace(mapped->second.key);
            if (is_new)
                found->second = {mapped->second.module, std::string(mapped->second.elf_image)};
            found->second.is_kernel = mapped->second.is_kernel;
            module = &found->second;
        }
        (module->*list).push_back(mapped->second.elf_address(frame));
    };
    std::vector<uint64_t> generated;
    Decoder decoder(data.tree);
    for (const format::Frame frame : decode_differences(decoder)) {
        if (format::module_of(frame) == 0)
            generated.push_back(frame);
        want(frame, &WantedModule::addresses);
    }
    each_record<format::LabelRecord>(data.records, [&](const auto &label, std::string_view tail) {
        want(label.data,
             take_text(tail) == "call" ? &WantedModule::addresses : &WantedModule::variables);
    });
    PythonCode(data.records).add_paths_to(wanted.scripts);
    return generated;
}

void name_kernel_addresses(std::string_view notes, WantedModule &kernel) {
    kernel.answers.assign(kernel.addresses.size(), {{{kernel.module.name}}});
    std::map<uint64_t, std::pair<uint64_t, std::string_view>> functions;
    each_record<format::KernelSymbolRecord>(notes, [&](const auto &symbol, std::string_view tail) {
        functions[symbol.start] = {symbol.end, take_text(tail)};
    });
    for (size_t i = 0; i < kernel.addresses.size(); i++) {
        auto function = functions.upper_bound(kernel.addresses[i]);
        if (function == functions.begin() || kernel.addresses[i] >= (--function)->second.first)
            continue;
        const auto [end, name] = function->second;
        kernel.answers[i] = {{{canonical_symbol(name)}}, {}, function->first, end};
    }
}

} // namespace

WantedSymbols find_wanted_symbols(const Recording &recording, const LaunchAccounts &accounts,
                                  const Profile &profile) {
    WantedSymbols wanted;
    for (const ImageId id : accounts.lineage.images.ids()) {
        const ImageNode &image = accounts.lineage.images[id];
        if (image.data == nullptr || !image.is_included)
            continue;
        const std::vector<uint64_t> generated = add_image_addresses(*image.data, wanted);
        if (generated.empty())
            continue;
        const Process &process = profile.processes[accounts.images[id].process];
        std::vector<uint64_t> &addresses =
            wanted.generated
                .try_emplace(generated_key(accounts.lineage, image),
                             describe_generator(process, profile.launches[accounts.launch],
                                                plausible(recording.header.settings.start_time -
                                                          image.record.start_time)))
                .first->second.addresses;
        addresses.insert(addresses.end(), generated.begin(), generated.end());
        sort_distinct(addresses);
    }
    for (auto &[key, module] : wanted.modules) {
        sort_distinct(module.addresses);
        sort_distinct(module.variables);
        if (module.is_kernel)
            name_kernel_addresses(recording.notes, module);
    }
    return wanted;
}

std::vector<ResolvedAddress> resolve_by_perf_map(const WantedGenerated &wanted, uint32_t user,
                                                 std::vector<Warning> &warnings) {
    std::vector<ResolvedAddress> answers(wanted.addresses.size());
    const std::string path = fmt::format("/tmp/perf-{}.map", wanted.pid);
    const Descriptor file(path, O_RDONLY | O_NOFOLLOW);
    struct stat status {};
    if (!file || fstat(file.number(), &status) != 0)
        return answers;
    // File times lag by a tick, and a runtime may write its map in its last exit handler.
    const int64_t written = file.modified_ns();
    if (written < wanted.started_unix_ns - 20 * millisecond ||
        (wanted.ended_unix_ns && written > *wanted.ended_unix_ns + 2 * second)) {
        warnings.push_back(
            {"stale-perf-map", fmt::format("{} is from another process, so it is not used", path)});
        return answers;
    }
    if (status.st_uid != user && status.st_uid != 0) {
        warnings.push_back({"foreign-perf-map",
                            fmt::format("{} belongs to another user, so it is not used", path)});
        return answers;
    }
    const PerfMap map(file.read_all().value_or(""));
    for (size_t i = 0; i < answers.size(); i++)
        if (const PerfMap::Entry *entry = map.find(wanted.addresses[i]))
            answers[i] = {{{entry->full_name, entry->name, "", entry->file, entry->line,
                            entry->file, entry->line}},
                          {},
                          entry->start,
                          entry->end};
    return answers;
}

} // namespace prof::experiment
