// Packs each recording, and writes what lets it travel: symbols, and copies of sources and
// binaries.
#include "load/finalize.hpp"

#include "accounts/warnings.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "format/room.hpp"
#include "load/tail_calls.hpp"
#include "load/wanted_symbols.hpp"
#include "store/coding.hpp"
#include "store/folder.hpp"
#include "store/symbol_store.hpp"

#include <algorithm>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

namespace prof::experiment {
namespace {

void append_all(std::vector<uint64_t> &to, const std::vector<uint64_t> &more) {
    to.insert(to.end(), more.begin(), more.end());
}

/// Throws `Error`, as if the disk were full, if the launch would then take more than `most_bytes`.
/// 0 stands for no limit.
void write_within(const std::string &folder, const std::string &name, std::string_view content,
                  uint64_t most_bytes) {
    const auto on_disk = [](uint64_t bytes) {
        return (bytes + format::block_bytes - 1) / format::block_bytes * format::block_bytes;
    };
    uint64_t bytes = on_disk(content.size());
    for (const std::string &entry : list_folder(folder))
        bytes += on_disk(Descriptor(folder + "/" + entry, O_RDONLY).size().value_or(0));
    if (most_bytes != 0 && bytes > most_bytes)
        throw Error(fmt::format("cannot write {}{}: it does not fit --max-size", folder, name));
    write_file(folder + name, content);
}

/// Serves all runs together, so that each module is read once and named the same way in each.
class Archiver {
public:
    Archiver(Archive archive, const GivenNames &given, const HeldFiles &held,
             const SymbolOptions &options)
        : archive_(archive), given_(given), held_(held), options_(options),
          search_([this](const std::string &key, const WantedModule &wanted) {
              return open_module(key, wanted);
          }) {}

    void add_launch(std::string folder, const Recording &recording, const LaunchAccounts &accounts,
                    const Profile &profile) {
        const LaunchFacts &facts = recording.facts;
        WantedSymbols wanted = find_wanted_symbols(recording, accounts, profile);
        std::erase_if(wanted.modules, [](const auto &module) { return module.second.is_kernel; });
        // A perf map is kept even then: it will be gone or overwritten soon.
        if (archive_ == Archive::off)
            std::erase_if(wanted.modules,
                          [&](const auto &module) { return !given_.contains(module.first); });
        std::vector<TailCalls> tail_calls;
        if (archive_ != Archive::off)
            tail_calls = search_.run(accounts.lineage, profile.launches[accounts.launch]);
        want_restored_frames(tail_calls, accounts.lineage, wanted);
        for (const auto &[key, module] : wanted.modules) {
            WantedModule &all = modules_[key].wanted;
            if (all.module.name.empty())
                all = {module.module, module.elf_image};
            append_all(all.addresses, module.addresses);
            append_all(all.variables, module.variables);
        }
        launches_.push_back({std::move(folder), std::move(wanted), facts.user,
                             static_cast<uint64_t>(facts.launch.started_unix_ns),
                             std::move(tail_calls),
                             format::most_launch_bytes(recording.header.settings)});
    }

    /// Returns the warnings of the symbols. A launch that cannot be written gets one too.
    std::vector<Warning> write(const Progress &progress) {
        double done = 0;
        const auto steps = static_cast<double>(modules_.size() + launches_.size());
        const auto step = [&](const std::string &task) {
            if (progress)
                progress(task, done++ / steps);
        };
        for (auto &[key, module] : modules_) {
            step("naming " + module.wanted.module.name);
            resolve(key, module);
        }
        for (const PendingLaunch &launch : launches_) {
            step("storing symbols");
            try {
                write_launch(launch);
            } catch (const Error &error) {
                warnings_.push_back({"unfinalized", error.what()});
            }
        }
        return std::move(warnings_);
    }

private:
    struct PendingLaunch {
        std::string folder;
        WantedSymbols wanted;
        uint32_t user = 0;
        uint64_t started_ns = 0;
        std::vector<TailCalls> tail_calls;
        uint64_t most_bytes = 0;
    };
    struct ResolvedModule {
        WantedModule wanted; ///< By all launches.
        std::vector<ResolvedAddress> answers;
        StoredModule stored;
        bool is_usable = false;
        uint64_t built_ns = 0;
    };

    static void take_given_names(const GivenModule &given, ResolvedModule &module) {
        // So that no search for debug files sets them aside.
        module.is_usable = module.stored.has_debug_data = true;
        module.built_ns = given.known_at_ns;
        for (const uint64_t address : module.wanted.addresses) {
            const auto found = given.answers.find(address);
            module.answers.push_back(found != given.answers.end() ? found->second
                                                                  : ResolvedAddress{});
        }
    }

    std::unique_ptr<Symbolizer> open_module(const std::string &key, const WantedModule &wanted) {
        if (given_.contains(key))
            return nullptr;
        Module module = wanted.module;
        if (held_)
            module.archived_path = held_(module);
        return std::make_unique<Symbolizer>(module, options_, wanted.elf_image);
    }

    void resolve(const std::string &key, ResolvedModule &module) {
        WantedModule &wanted = module.wanted;
        sort_distinct(wanted.addresses);
        sort_distinct(wanted.variables);
        module.stored.key = key;
        module.built_ns = wanted.module.modified_ns;
        if (const auto given = given_.find(key); given != given_.end())
            return take_given_names(given->second, module);
        if (held_)
            wanted.module.archived_path = held_(wanted.module);
        const std::unique_ptr<Symbolizer> opened = search_.take(key, wanted);
        Symbolizer &symbolizer = *opened;
        module.is_usable = symbolizer.is_usable();
        module.answers = symbolizer.resolve(wanted.addresses);
        module.stored.has_debug_data = symbolizer.has_debug_data();
        for (const uint64_t address : wanted.variables)
            module.stored.variables.push_back({address, symbolizer.variable_at(address)});
        module.stored.warnings = symbolizer.warnings();
        warnings_.insert(warnings_.end(), module.stored.warnings.begin(),
                         module.stored.warnings.end());
    }

    void write_launch(const PendingLaunch &launch) {
        SymbolStoreWriter store;
        // The names are written last, and matter more than any copy.
        most_with_copies_ = launch.most_bytes - launch.most_bytes / 4;
        std::map<std::string_view, uint64_t> sources; // With the time of a binary made from each.
        for (const auto &[key, wanted] : launch.wanted.modules) {
            const ResolvedModule &module = modules_[key];
            // Nothing is stored for a file that was not found, so that it helps to restore it.
            if (!module.is_usable)
                continue;
            std::vector<const ResolvedAddress *> answers;
            const std::vector<uint64_t> &all = module.wanted.addresses;
            for (const uint64_t address : wanted.addresses) {
                answers.push_back(&module.answers[static_cast<size_t>(
                    std::ranges::lower_bound(all, address) - all.begin())]);
                for (const ResolvedFrame &frame : answers.back()->frames)
                    for (const std::string *path : {&frame.file, &frame.declared_file})
                        sources.try_emplace(*path, module.built_ns);
            }
            StoredModule stored = module.stored;
            if (archive_ == Archive::binaries)
                stored.copy = archive_binary(launch.folder, module);
            store.add(std::move(stored), wanted.addresses, answers);
        }
        store_generated(launch, store);
        store.add(launch.tail_calls);
        if (archive_ != Archive::off)
            for (const std::string &script : launch.wanted.scripts)
                sources.try_emplace(script, launch.started_ns);
        for (const auto &[path, built_ns] : sources)
            if (const auto source = archive_source(launch.folder, std::string(path), built_ns);
                !source.digest.empty())
                store.add(source);
        write_within(launch.folder, symbols_file, store.finish(), launch.most_bytes);
    }

    void store_generated(const PendingLaunch &launch, SymbolStoreWriter &store) {
        for (const auto &[key, wanted] : launch.wanted.generated) {
            StoredModule stored{key};
            const auto answers = resolve_by_perf_map(wanted, launch.user, stored.warnings);
            warnings_.insert(warnings_.end(), stored.warnings.begin(), stored.warnings.end());
            std::vector<const ResolvedAddress *> pointers;
            for (const ResolvedAddress &answer : answers)
                pointers.push_back(&answer);
            // A process that is still running will name more, so its map is read again later.
            if (!wanted.is_running)
                store.add(std::move(stored), wanted.addresses, pointers);
        }
    }

    /// Without a digest if it cannot be read.
    SourceFile archive_source(const std::string &folder, const std::string &path,
                              uint64_t built_ns) {
        constexpr uint64_t most_source_bytes = 64 << 20;
        const auto [found, is_new] = sources_.try_emplace(path);
        SourceFile &source = found->second;
        if (!path.starts_with('/') || (!is_new && archive_ < Archive::sources))
            return source;
        const Descriptor file(path, O_RDONLY);
        const uint64_t size = file.size().value_or(0);
        if (size == 0 || size > most_source_bytes)
            return source;
        const std::string content = file.read_all().value_or("");
        source = {path, source_digest(content), "",
                  built_ns != 0 && static_cast<uint64_t>(file.modified_ns()) > built_ns};
        if (archive_ >= Archive::sources)
            source.archived_path = keep_copy(folder, source_copy_prefix + source.digest, content);
        return source;
    }

    std::string archive_binary(const std::string &folder, const ResolvedModule &module) {
        const WantedModule &wanted = module.wanted;
        const std::string &held = wanted.module.archived_path;
        const auto content = wanted.elf_image.empty()
                                 ? read_file(held.empty() ? wanted.module.path : held)
                                 : std::optional(wanted.elf_image);
        // A module whose names were given may lie at any path, and was never opened.
        if (!content || (wanted.module.file_bytes != 0 && wanted.elf_image.empty() &&
                         content->size() != wanted.module.file_bytes))
            return {};
        return keep_copy(folder,
                         fmt::format("{}{:016x}-{}", binary_copy_prefix,
                                     std::hash<std::string>{}(module.stored.key), content->size()),
                         *content);
    }

    /// Returns the name of the copy, or nothing if it could not be made.
    std::string keep_copy(const std::string &folder, const std::string &name,
                          std::string_view content) {
        // Names follow from content, so runs and ranks share one copy where one of them has it.
        constexpr size_t most_siblings_tried = 4;
        const std::string experiment = parent_folder(folder), path = folder + name;
        const std::vector<LaunchName> siblings = list_launches(experiment);
        for (size_t i = 0; i < std::min(siblings.size(), most_siblings_tried); i++)
            if (link((experiment + "/" + siblings[i].text() + name).c_str(), path.c_str()) == 0)
                return name;
        try {
            write_within(folder, name, content, most_with_copies_);
            return name;
        } catch (const Error &error) {
            warnings_.push_back({"not-archived", error.what()});
            return {};
        }
    }

    const Archive archive_;
    const GivenNames &given_;
    const HeldFiles &held_;
    const SymbolOptions &options_;
    TailCallSearch search_;
    uint64_t most_with_copies_ = 0; ///< For the launch that is being written.
    std::vector<PendingLaunch> launches_;
    std::map<std::string, ResolvedModule> modules_;
    std::map<std::string, SourceFile> sources_; ///< By path.
    std::vector<Warning> warnings_;
};

/// How many images the recording has; none while one of them holds its lock by mapping it.
std::optional<uint32_t> settled_image_count(const std::string &path) {
    // The ranks of a job look at the same time, and would take each other for writers.
    const Descriptor turn(parent_folder(path), O_RDONLY | O_DIRECTORY);
    flock(turn.number(), LOCK_EX);
    const Descriptor file(path, O_RDWR);
    if (flock(file.number(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return {};
    format::FileHeader header{};
    file.read(&header, sizeof header, 0);
    return header.shared.image_count;
}

/// The last stage of a pipeline often ends a moment after the shell.
std::optional<uint32_t> await_stragglers(const std::string &path) {
    constexpr unsigned pause_us = 2000, most_pauses = 15;
    auto count = settled_image_count(path);
    for (unsigned pauses = 0; !count && pauses < most_pauses; pauses++) {
        usleep(pause_us);
        count = settled_image_count(path);
    }
    return count;
}

void pack_launch(const std::string &folder, const Progress &progress, Archiver &archiver,
                 WarningList &warnings, Finalized &result) {
    const std::string raw = folder + raw_file;
    const auto images_before = await_stragglers(raw);
    auto history = std::make_unique<const History>(folder);
    CompactRecording compact = compact_recording(raw, progress, history->queue_position());
    const std::string packed = pack(compact.sections());
    const Recording recording = parse_recording(std::move(compact.bytes), raw, std::move(history));

    Profile profile;
    const LaunchAccounts accounts = account_for_launch(recording, profile);
    warnings.add_launch(recording, accounts);
    if (recording.is_damaged)
        warnings.add({"damaged", raw + " was damaged while the program ran"});
    archiver.add_launch(folder, recording, accounts, profile);
    result.cpu_ns += accounts.cpu_ns;
    result.sample_count += accounts.sample_count;
    for (const ProcessNode &process : accounts.lineage.processes)
        result.process_count += accounts.lineage.images[process.images.back()].is_included;
    result.is_empty |= is_empty_launch(recording, accounts);

    // A process holds no lock during an exec, but then its pid is known, or it has begun a new
    // image since the first look.
    if (!images_before || has_running_writer(accounts.lineage) ||
        settled_image_count(raw) != images_before) {
        warnings.add(still_running_warning());
        return;
    }
    try {
        write_within(folder, packed_file, packed,
                     format::most_launch_bytes(recording.header.settings));
        unlink(raw.c_str());
    } catch (const Error &error) {
        warnings.add({"unfinalized", error.what()});
    }
}

} // namespace

bool is_being_written(const std::string &folder, bool is_thorough) try {
    const std::string raw = folder + raw_file;
    const auto exists = [&] { return access(raw.c_str(), F_OK) == 0; };
    if (!exists())
        return false;
    const auto images_before = await_stragglers(raw);
    const bool is_changing =
        !images_before ||
        (is_thorough && (has_running_writer(trace_lineage(read_recording(folder, {}))) ||
                         settled_image_count(raw) != images_before));
    // Another rank may have removed it meanwhile.
    return is_changing && exists();
} catch (const Error &) {
    return false;
}

Finalized finalize_launches(const std::vector<std::string> &folders, Archive archive,
                            const Progress &progress, const GivenNames &given,
                            const HeldFiles &held, const SymbolOptions &options) {
    Archiver archiver(archive, given, held, options);
    WarningList warnings;
    Finalized result;
    for (const std::string &folder : folders)
        try {
            pack_launch(folder, progress, archiver, warnings, result);
        } catch (const Error &error) {
            result.loss = error.what();
        }
    warnings.add_all(archiver.write(progress));
    result.warnings = warnings.finish();
    return result;
}

} // namespace prof::experiment
