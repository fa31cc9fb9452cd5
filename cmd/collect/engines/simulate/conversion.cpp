#include "collect/engines/simulate/conversion.hpp"

#include "base/pattern.hpp"
#include "base/system.hpp"
#include "base/wording.hpp"
#include "collect/engines/simulate/image_records.hpp"
#include "collect/engines/simulate/trouble.hpp"

#include <fmt/format.h>
#include <unistd.h>

namespace prof::launch {
namespace {

/// Such a child runs a few instructions of its own, and then another program or none.
bool is_spawned(const ImageCounts &counts, const callgrind::Reader &reader) {
    for (const auto &[scope, graph] : counts.graphs)
        for (const auto &[function, node] : graph.nodes)
            if (const std::string &name = reader.functions()[function].name;
                name.find("vfork") != name.npos || name.find("posix_spawn") != name.npos)
                return true;
    return false;
}

class SimulationConverter {
public:
    explicit SimulationConverter(RecordingFile &recording)
        : recording_(recording), settings_(recording.header().settings) {}

    Conversion run(const std::vector<SimulatedImage> &images, const std::string &target) {
        for (const SimulatedImage &image : images)
            processes_[image.parent_pid].has_children = true;
        for (const SimulatedImage &image : images)
            convert(image);
        if (counting_writer_ != nullptr && settings_.follow == format::Follow::all)
            for (const std::string &program :
                 find_forgotten_programs(images, recording_.outcome().pid, target))
                counting_writer_->warn("uncounted-process",
                                       fmt::format("{} is statically linked and ran another "
                                                   "program; what it did before is not counted",
                                                   program)
                                           .c_str());
        if (result_.instructions == 0 && paused_writer_ != nullptr)
            paused_writer_->warn("always-paused",
                                 "recording was paused for all of the program's work");
        return std::move(result_);
    }

private:
    struct KnownProcess {
        bool has_children = false, has_library = false;
        uint64_t start_time = 0;
        std::vector<std::string> command;
        std::optional<callgrind::Reader> reader; ///< With the names that a fork takes over.
    };

    bool is_followed(const SimulatedImage &image, const std::string &program) const {
        if (settings_.follow == format::Follow::all || image.pid == recording_.outcome().pid)
            return true;
        return settings_.follow == format::Follow::matching &&
               match_pattern(settings_.follow_pattern, std::array{program.c_str()}).front();
    }

    void convert(const SimulatedImage &image) {
        KnownProcess &process = processes_[image.pid];
        const KnownProcess &parent = processes_[image.parent_pid];
        const bool may_be_fork = !image.start || image.start->is_fork != 0;
        callgrind::Reader reader =
            may_be_fork && parent.reader ? *parent.reader : callgrind::Reader("Ir");
        ImageCounts counts = read_image_counts(image, reader);
        counts.is_copy |= !image.start && process.start_time == 0 && !parent.has_library &&
                          parent.command == image.command;
        // A program without the library stays as it was started.
        if (!image.start && (has_file(image, format::simulation::paused_suffix) ||
                             has_file(image, format::simulation::ended_suffix)))
            counts.graphs.clear();

        process.start_time =
            image.start
                ? image.start->time
                : std::max({process.start_time, parent.start_time, settings_.start_time}) + 1;
        process.has_library = image.start.has_value();
        process.command = image.command;
        if (!counts.is_copy || !is_spawned(counts, reader))
            write(image, counts, reader, process.start_time);
        // A process that forks does so in its last program, or else each one's children come next.
        if (process.has_children)
            process.reader = std::move(reader);
    }

    static bool has_file(const SimulatedImage &image, const char *suffix) {
        return access((image.stem + suffix).c_str(), F_OK) == 0;
    }

    void write(const SimulatedImage &image, const ImageCounts &counts,
               const callgrind::Reader &reader, uint64_t start_time) {
        const std::string program = program_of(image);
        const bool is_counted = is_followed(image, program);
        collector::ImageWriter &writer = recording_.begin_image(image.pid);
        const bool is_fork = counts.is_copy || (image.start && image.start->is_fork != 0);
        append_process(
            writer,
            {.start_time = start_time,
             .pid = image.pid,
             .parent_pid = image.parent_pid,
             .origin = is_fork ? format::Origin::fork : format::Origin::exec,
             .ending = image.has_run_another ? format::Ending::exec : format::Ending::unknown,
             .excluded = !is_counted},
            program, image.command);
        const std::optional<ValgrindTrouble> trouble = find_trouble(image);
        if (trouble) {
            writer.warn(trouble->warning.code.c_str(), trouble->warning.message.c_str());
            if (trouble->is_fatal && result_.failure.empty())
                result_.failure = trouble->warning.message;
        }
        if (!is_counted)
            return;
        if (!trouble || !trouble->is_fatal)
            for (const Warning &warning : gaps_in(image, counts, base_name(program)))
                writer.warn(warning.code.c_str(), warning.message.c_str());
        result_.instructions += write_image_counts(image, counts.is_copy ? ImageCounts() : counts,
                                                   reader.functions(), start_time, writer);
        counting_writer_ = &writer;
        if (counts.ended_paused)
            paused_writer_ = &writer;
    }

    static std::vector<Warning> gaps_in(const SimulatedImage &image, const ImageCounts &counts,
                                        const std::string &program) {
        std::vector<Warning> gaps;
        const auto add = [&](const char *code, std::string_view what) {
            gaps.push_back({code, fmt::format("a process of {} {}", program, what)});
        };
        if (counts.is_copy)
            add("uncounted-process", "was forked where prof could not see it, as in a static "
                                     "program, and is not counted");
        else if (!counts.is_whole)
            add("uncounted-process",
                process_status(image.pid)
                    ? "has outlived the program, and is not counted to its end"
                    : "ended without its counts, as after SIGKILL or on a full disk");
        else if (!image.start)
            add("api-not-simulated",
                "is statically linked, so its pauses and regions are not followed");
        if (counts.missed_a_pause)
            add("pause-missed", "started its first thread in one of many pauses, and that thread "
                                "was counted; start a thread before the pauses");
        if (counts.has_too_many_regions)
            add("region-not-simulated",
                fmt::format("has over {} instances of regions, so they are not told apart; leave "
                            "work out with prof_pause() instead",
                            format_count(format::simulation::most_region_instances)));
        return gaps;
    }

    RecordingFile &recording_;
    const format::Settings &settings_;
    std::map<uint32_t, KnownProcess> processes_;
    collector::ImageWriter *paused_writer_ = nullptr;   ///< Set once an image has ended paused.
    collector::ImageWriter *counting_writer_ = nullptr; ///< That of any image that is counted.
    Conversion result_;
};

} // namespace

Conversion convert_simulation(const std::vector<SimulatedImage> &images, const std::string &target,
                              RecordingFile &recording) {
    return SimulationConverter(recording).run(images, target);
}

} // namespace prof::launch
