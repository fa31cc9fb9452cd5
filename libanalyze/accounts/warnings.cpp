#include "accounts/warnings.hpp"

#include "base/typed_values.hpp"
#include "base/wording.hpp"
#include "format/room.hpp"

#include <fmt/format.h>
#include <sys/wait.h>

namespace prof::experiment {

namespace {

using format::Obstacle;

constexpr size_t most_messages_of_a_code = 5;

Warning obstacle_warning(Obstacle obstacle, const std::string &programs) {
    const auto because = [&](const char *code, const char *reason) {
        return Warning{code, fmt::format("could not profile {}: {}", programs, reason)};
    };
    switch (obstacle) {
    case Obstacle::static_program:
        return because("static-child", "statically linked; use --engine outside");
    case Obstacle::privileged:
        return because("setuid-child", "setuid, setgid or with capabilities; run a plain copy");
    case Obstacle::foreign:
        return because("foreign-child",
                       "built for another processor or C library; use --engine outside");
    case Obstacle::no_access:
        return because("unreachable-child",
                       "the collector or the experiment was out of reach after a change of user "
                       "or root; keep the experiment where that user can write to it");
    case Obstacle::not_followed:
        return because("nested-child", "recorded by another prof collect");
    case Obstacle::old_libc:
        return because(
            "old-glibc-child",
            "its glibc is older than 2.28, or lacks libdl or libpthread; use --engine outside");
    default:
        return because("unrecorded-child", "the collector did not start there");
    }
}

const char *reason_for_cut(uint32_t problems) {
    return (problems & format::disk_full) != 0 ? "the disk was full"
           : (problems & format::file_size_limit) != 0
               ? "it reached the file-size limit (ulimit -f)"
               : "its file could not be extended";
}

const char *describe_gap(Gap gap) {
    switch (gap) {
    case Gap::not_entered:
        return "in programs that could not be profiled";
    case Gap::start_and_exit:
        return "in loading programs and ending them";
    case Gap::outside_threads:
        return "in starting and ending threads, or in threads that were not being recorded";
    case Gap::short_threads:
        return "in threads and processes too short to be sampled";
    case Gap::missed:
        return "in threads that ran between the scheduler's ticks, or could not take samples";
    default:
        return "after the recording was cut short";
    }
}

Warning uninstrumented_warning(const Lineage &lineage) {
    // The flag is no remedy if the program that has it was not recorded.
    const bool saw_all = std::ranges::all_of(lineage.images, [](const ImageNode &image) {
        return image.data != nullptr ? image.is_included : image.program.empty();
    });
    return {"not-instrumented",
            saw_all
                ? "no instrumented function ran: compile the program with -finstrument-functions"
                : "no function compiled with -finstrument-functions ran in the processes that were "
                  "recorded"};
}

bool was_always_paused(const format::Settings &settings, const LaunchAccounts &accounts) {
    // A program that is blocked while recording is on has waits, but no CPU time.
    const bool records_waits = (settings.kinds & (format::locks | format::io)) != 0;
    return !records_waits && accounts.was_paused && accounts.cpu_ns == 0 &&
           accounts.sample_count == 0 &&
           std::ranges::all_of(accounts.lineage.images, [](const ImageNode &image) {
               return image.data == nullptr || image.record.ended_paused != 0;
           });
}

/// Of the sums of waits and of the heap's history; 0 if they were never short of room.
int64_t longest_span_for_want_of_room(const Recording &recording, int64_t wall_ns) {
    const format::FileHeader &file = recording.header;
    if ((file.settings.kinds & (format::heap | format::locks | format::io)) == 0 ||
        !format::has_reached(format::Room::scarce, file))
        return 0;
    if (format::has_reached(format::Room::tight, file))
        return wall_ns;
    int64_t longest = 0;
    for (const ImageData &image : recording.images)
        each_record<format::SpanRecord>(image.rows, [&](const auto &span, std::string_view) {
            if ((span.flags & format::SpanRecord::one_wait) == 0 &&
                span.stack != format::other_stack)
                longest = std::max(longest, plausible(span.end - span.start));
        });
    return longest;
}

bool has_replaced_code(const ImageData &image) {
    bool is_replaced = false;
    std::set<uint64_t> addresses;
    each_record<format::CodeLoadRecord>(image.records, [&](const auto &load, std::string_view) {
        is_replaced |= !addresses.insert(load.address).second;
    });
    each_record<format::CodeUnloadRecord>(
        image.records, [&](const auto &, std::string_view) { is_replaced = true; });
    return is_replaced;
}

std::vector<Warning> size_warnings(const Recording &recording, const LaunchAccounts &accounts) {
    const uint32_t problems = recording.header.shared.problems;
    std::vector<Warning> warnings;
    if ((problems & (format::size_limit | format::stacks_refused)) != 0)
        warnings.push_back(
            {"size-too-small",
             fmt::format("--max-size was too small even for the stacks, so the cost of the later "
                         "ones is under <lost>{}; record with a larger size",
                         (problems & format::size_limit) != 0
                             ? ", the CPU time of later threads and processes is <unsampled>, and "
                               "their other metrics are missing"
                             : ", and counts in the totals alone")});
    if (const SummedTimes &summed = accounts.summed; summed.longest_ns != 0)
        warnings.push_back(
            {"max-size",
             fmt::format("to stay within --max-size, the samples from {} to {} are summed over "
                         "stretches of up to {}, which is the resolution in time that is left; "
                         "that changes no total and no stack",
                         summed.from != 0 ? format_duration(summed.from) : "the start",
                         summed.until < accounts.wall_ns ? format_duration(summed.until)
                                                         : "the end",
                         format_duration(summed.longest_ns))});
    if (accounts.summed.longest_ns != 0 && std::ranges::any_of(recording.images, has_replaced_code))
        warnings.push_back({"summed-generated-code",
                            "generated code was replaced or unloaded, and samples that were summed "
                            "have the name that their address had at the end of their stretch, or "
                            "none; record with a larger --max-size"});
    if (const int64_t longest = longest_span_for_want_of_room(recording, accounts.wall_ns))
        warnings.push_back(
            {"max-size",
             fmt::format("to stay within --max-size, later waits and changes of the heap "
                         "are summed over stretches of up to {}; that changes no total "
                         "and no stack",
                         format_duration(longest))});
    return warnings;
}

/// A disk can be too full even for the mark that says so.
bool lacks_its_end(const Lineage &lineage) {
    const ProcessNode &target = lineage.processes.front();
    return !target.reaping && !target.is_running &&
           lineage.images[target.images.back()].record.ending != format::Ending::exit;
}

} // namespace

bool is_empty_launch(const Recording &recording, const LaunchAccounts &accounts) {
    return accounts.lineage.images.front().data == nullptr &&
           recording.header.shared.problems == 0 && !recording.is_damaged;
}

Warning still_running_warning() {
    return {"still-running", "descendants have outlived the program and are still being recorded; "
                             "prof display shows what they have done so far"};
}

void WarningList::add(Warning warning) {
    std::set<std::string> &messages = messages_[warning.code];
    if (messages.insert(warning.message).second && messages.size() <= most_messages_of_a_code)
        warnings_.push_back(std::move(warning));
}

void WarningList::add_all(const std::vector<Warning> &warnings) {
    for (const Warning &warning : warnings)
        add(warning);
}

void WarningList::add_unentered_programs(const Recording &recording,
                                         const LaunchAccounts &accounts) {
    std::map<Obstacle, std::set<std::string>> programs;
    const bool follows_all = recording.header.settings.follow == format::Follow::all;
    for (const ImageNode &image : accounts.lineage.images) {
        const ProcessNode &process = accounts.lineage.processes[image.process];
        if (image.data != nullptr || !image.parent || image.program.empty() ||
            (!follows_all && !image.is_included))
            continue;
        // With no obstacle, a process that is starting or was killed at once hides nothing.
        const bool is_explained = process.is_running || recording.header.shared.problems != 0 ||
                                  (process.reaping && WIFSIGNALED(process.reaping->wait_status) &&
                                   process.reaping->cpu_ns < 10 * millisecond);
        if (image.obstacle != Obstacle::none || !is_explained)
            programs[image.obstacle].insert(base_name(image.program));
    }
    for (const auto &[obstacle, names] : programs)
        add(obstacle_warning(obstacle, list_of({names.begin(), names.end()}, 3)));
}

void WarningList::add_seccomp_deaths(const Lineage &lineage) {
    for (const ProcessNode &process : lineage.processes) {
        const int status = process.reaping ? process.reaping->wait_status : 0;
        const ImageNode *image = &lineage.images[process.images.back()];
        if (!WIFSIGNALED(status) || WTERMSIG(status) != SIGSYS || image->obstacle != Obstacle::none)
            continue;
        // A fork inherits its parent's program, and a collector that has stood down there.
        bool has_stood_down = false;
        for (;; image = &lineage.images[image->parent]) {
            each_record<format::WarningRecord>(image->data != nullptr ? image->data->records : "",
                                               [&](const auto &, std::string_view tail) {
                                                   has_stood_down |= take_text(tail) == "confined";
                                               });
            if (!image->parent || (!image->program.empty() && image->data != nullptr))
                break;
        }
        if (!has_stood_down)
            add({"killed-by-seccomp",
                 fmt::format("a process of {} died of SIGSYS; unless that also happens without "
                             "prof, a seccomp filter refused one of the collector's system calls",
                             base_name(image->program))});
    }
}

void WarningList::add_launch(const Recording &recording, const LaunchAccounts &accounts) {
    const format::Settings &settings = recording.header.settings;
    const format::Shared &shared = recording.header.shared;
    add_all(size_warnings(recording, accounts));
    if ((shared.problems & ~(format::size_limit | format::stacks_refused)) != 0)
        add({"cut-short", fmt::format("the recording was cut short because {}; the rest of the "
                                      "run has no samples",
                                      reason_for_cut(shared.problems))});
    else if (settings.attached != 0 ? recording.outcome.end_time == 0
                                    : lacks_its_end(accounts.lineage))
        add({"cut-short", "the recording stops before the program's end: the disk was full, or "
                          "prof collect did not see the program end"});
    if (is_empty_launch(recording, accounts) &&
        std::ranges::count(recording.facts.warnings, "not-recorded", &Warning::code) == 0)
        add({"not-recorded",
             fmt::format(fmt::runtime(text_in(recording.header.engine) == format::outside_engine
                                          ? "{} or prof collect ended before anything was recorded"
                                          : "the collector did not start in {}, so nothing was "
                                            "recorded; it may have failed to load"),
                         recording.facts.program)});
    if (((settings.kinds & format::calls) != 0 || settings.unwind == format::Unwind::shadow) &&
        shared.instrumented == 0)
        add(uninstrumented_warning(accounts.lineage));
    add_all(recording.facts.warnings);
    add_unentered_programs(recording, accounts);
    add_seccomp_deaths(accounts.lineage);
    if (has_running_writer(accounts.lineage) && recording.outcome.end_time != 0)
        add(still_running_warning());

    lost_events_ += static_cast<uint64_t>(plausible(shared.lost_records));
    for (const ImageData &data : recording.images)
        each_record<format::WarningRecord>(
            data.records, [&](const auto &record, std::string_view tail) {
                add({std::string(take_text(tail)), std::string(take_text(tail))});
                if (record.loses_events != 0)
                    lost_events_ += static_cast<uint64_t>(plausible(record.count));
            });

    if (settings.clock != format::Clock::off) {
        cpu_ns_ += static_cast<double>(accounts.cpu_ns);
        unsampled_ns_ += static_cast<double>(accounts.unsampled_ns);
        for (const auto &[gap, ns] : accounts.gaps_ns)
            gaps_ns_[gap] += ns;
        ticks_.add_launch(recording, accounts);
    }
    if (was_always_paused(settings, accounts))
        add({"always-paused", "recording was paused for all of the program's work"});
}

std::vector<Warning> WarningList::finish() {
    if (lost_events_ != 0)
        add({"lost-events", fmt::format("{} events could not be stored", lost_events_)});
    if (unsampled_ns_ > 0.1 * cpu_ns_ && unsampled_ns_ > 50.0 * millisecond) {
        std::string cause;
        for (const auto &[gap, ns] : gaps_ns_)
            if (ns > unsampled_ns_ / 2)
                cause = fmt::format(", mostly {}", describe_gap(gap));
        add({"unsampled-cpu", fmt::format("{:.0f}% of the CPU time is <unsampled>{}; prof display "
                                          "--processes shows whose it is",
                                          100 * unsampled_ns_ / cpu_ns_, cause)});
    }
    add_all(ticks_.warnings());
    for (Warning &warning : warnings_) {
        const std::set<std::string> &messages = messages_[warning.code];
        if (messages.size() > most_messages_of_a_code) {
            warning.message += fmt::format(" (one of {} like it)", messages.size());
            messages_.erase(warning.code);
        }
    }
    return std::move(warnings_);
}

} // namespace prof::experiment
