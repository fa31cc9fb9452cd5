#include "load/footprints.hpp"

#include "base/typed_values.hpp"
#include "base/wording.hpp"
#include "model/footprint.hpp"

#include <fmt/format.h>

namespace prof::experiment {
namespace {

using format::LeakSearch;

/// Calls `visit(process, stack, value)` for each row that has the metric.
template <class Visit>
void each_value_of(const Profile &profile, std::string_view metric, Visit visit) {
    const MetricId id = profile.find_metric(metric);
    for (const Table &table : profile.tables) {
        const auto *column = metric_column(table, id);
        for (size_t row = 0; column != nullptr && row < table.size(); row++)
            visit(profile.threads[profile.contexts[table.contexts[row]].thread].process,
                  table.stacks[row], (*column)[row]);
    }
}

IdVector<Process, int64_t> sums_by_process(const Profile &profile, std::string_view metric) {
    IdVector<Process, int64_t> sums(profile.processes.size());
    each_value_of(profile, metric, [&](ProcessId process, StackId, int64_t value) {
        fold_value(Metric::Fold::sum, sums[process], value);
    });
    for (int64_t &sum : sums)
        sum = plausible(static_cast<uint64_t>(sum));
    return sums;
}

/// The blocks at the peak are not counted, so each stack's are taken to be of its mean size.
IdVector<Process, double> estimate_block_headers(const Profile &profile) {
    constexpr double header_bytes = 16, least_block_bytes = 32;
    IdVector<StackNode, double> counts(profile.stacks.size()), bytes(profile.stacks.size());
    each_value_of(profile, "allocations", [&](ProcessId, StackId stack, int64_t value) {
        counts[stack] += static_cast<double>(value);
    });
    each_value_of(profile, "allocated", [&](ProcessId, StackId stack, int64_t value) {
        bytes[stack] += static_cast<double>(value);
    });
    IdVector<Process, double> headers(profile.processes.size());
    each_value_of(profile, "peak", [&](ProcessId process, StackId stack, int64_t value) {
        if (const double size = counts[stack] > 0 ? bytes[stack] / counts[stack] : 0; size >= 1)
            headers[process] += static_cast<double>(value) / size *
                                std::max(header_bytes, least_block_bytes - size);
    });
    return headers;
}

std::string why_not_searched(const Process &process, LeakSearch search) {
    switch (search) {
    case LeakSearch::thread_not_stopped:
        return "had a thread that could not be stopped";
    case LeakSearch::no_proc:
        return "could not read /proc";
    case LeakSearch::confined:
        return "had confined itself";
    case LeakSearch::too_much_mapped:
        return "had mapped too much memory to look through";
    case LeakSearch::no_room:
        return "ran out of memory or disk space";
    case LeakSearch::sampled:
        return "was recorded with --heap-interval";
    default:
        return process.ending == Process::Ending::signal
                   ? "was killed by " + signal_name(process.ending_code)
               : process.ending == Process::Ending::running ? "is still running"
                                                            : "was not recorded up to its exit";
    }
}

/// One part of all footprints, where it is too large to be chance.
struct SummedPart {
    double bytes = 0;
    const Process *worst = nullptr;
    int64_t worst_bytes = 0;

    SummedPart(const Profile &profile, int64_t (*part)(const Footprint &), int64_t least) {
        for (const Process &process : profile.processes) {
            const int64_t own =
                process.footprint && process.footprint->resident > 0 ? part(*process.footprint) : 0;
            bytes += own >= least ? static_cast<double>(own) : 0;
            if (own > worst_bytes)
                worst = &process, worst_bytes = own;
        }
    }

    std::string text() const {
        return fmt::format("{} of the {} that {} had resident", format_bytes(worst_bytes),
                           format_bytes(worst->footprint->resident), base_name(worst->program));
    }
};

void warn_of_unseen_memory(const Profile &profile, WarningList &warnings) {
    constexpr int64_t least = 16 << 20;
    const SummedPart allocated(profile, allocated_part, 0),
        beyond(profile, part_beyond_heap, least), unexplained(profile, unexplained_part, least),
        untouched(profile, untouched_part, least),
        mapped(
            profile, [](const Footprint &parts) { return parts.mapped; }, 0);
    if (unexplained.bytes > allocated.bytes / 2)
        warnings.add({"memory-unexplained",
                      fmt::format("--heap cannot explain {}: it may be {}from an allocator's own "
                                  "interface or from system calls without libc, or freed memory "
                                  "that malloc could not reuse",
                                  unexplained.text(),
                                  unexplained.worst->footprint->collector == 0
                                      ? "files, globals or stacks, which are measured at exit; or "
                                      : "")});
    else if (beyond.bytes > allocated.bytes / 2)
        warnings.add({"heap-mostly-mapped",
                      fmt::format("about {} is in its own mappings, whose blocks --heap does not "
                                  "see; --metric mapped_peak shows who mapped it",
                                  beyond.text())});
    if (untouched.bytes > mapped.bytes / 10)
        warnings.add({"mappings-untouched",
                      fmt::format("mapped_peak counts {} for {}, of which at least {} was never "
                                  "resident, so it does not show growth inside those mappings",
                                  format_bytes(untouched.worst->footprint->mapped),
                                  base_name(untouched.worst->program),
                                  format_bytes(untouched.worst_bytes))});
}

} // namespace

void Footprints::add_launch(const LaunchAccounts &accounts, Profile &profile) {
    for (const ImageId id : accounts.lineage.images.ids()) {
        const ImageNode &image = accounts.lineage.images[id];
        if (image.data == nullptr || !image.is_included)
            continue;
        const ProcessId owner = accounts.images[id].process;
        Process &process = profile.processes[owner];
        each_record<format::FootprintRecord>(image.data->records, [&](const auto &record,
                                                                      std::string_view) {
            // The kernel's figure for a program that called exec is not its own.
            const bool is_known = record.resident_bytes != 0;
            process.footprint = {
                .resident = is_known ? plausible(record.resident_bytes)
                            : process.ending == Process::Ending::exec ? 0
                                                                      : process.max_rss_bytes,
                .files = plausible(record.file_bytes),
                .globals_and_stacks = plausible(record.static_bytes),
                .collector = plausible(record.collector_bytes),
                .unrecorded = plausible(record.inherited_bytes) + plausible(record.paused_bytes),
                .was_searched = record.search == LeakSearch::done};
            searches_[owner] = record.search;
        });
    }
}

void Footprints::finish(Profile &profile, WarningList &warnings) const {
    if (searches_.empty())
        return;
    const IdVector<Process, int64_t> peaks = sums_by_process(profile, "peak"),
                                     mapped = sums_by_process(profile, "mapped_peak"),
                                     leaked = sums_by_process(profile, "leaked");
    const IdVector<Process, double> headers = estimate_block_headers(profile);
    const bool is_any_searched = std::ranges::any_of(
        searches_, [](const auto &entry) { return entry.second == LeakSearch::done; });
    for (const auto &[id, search] : searches_) {
        Process &process = profile.processes[id];
        Footprint &parts = *process.footprint;
        parts.heap = peaks[id];
        parts.mapped = mapped[id];
        parts.block_headers =
            static_cast<int64_t>(std::clamp(headers[id], 0.0, static_cast<double>(parts.resident)));
        // A sampled heap is never searched. That is a gap only beside heaps that were.
        const bool is_expected = search == LeakSearch::sampled && !is_any_searched;
        if (!parts.was_searched && !is_expected && leaked[id] != 0 &&
            process.ending != Process::Ending::exec)
            warnings.add({"leaks-unsearched", fmt::format("lost was not measured for {}, which {}",
                                                          base_name(process.program),
                                                          why_not_searched(process, search))});
    }
    warn_of_unseen_memory(profile, warnings);
}

} // namespace prof::experiment
