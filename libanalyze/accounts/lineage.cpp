#include "accounts/lineage.hpp"

#include "base/system.hpp"
#include "base/typed_values.hpp"
#include "format/launcher.hpp"

#include <unordered_map>
#include <variant>

namespace prof::experiment {

namespace {

using format::Obstacle;

/// Something that one image says about a process.
struct ProcessEvent {
    int64_t time;
    size_t source; ///< An index into `Recording::images`.
    std::variant<format::ProcessRecord, format::SpawnRecord, format::ChildEndRecord> record;
    std::string_view tail;
};

std::vector<ProcessEvent> events_by_time(const Recording &recording) {
    std::vector<ProcessEvent> events;
    for (size_t source = 0; source < recording.images.size(); source++) {
        const std::string_view records = recording.images[source].records;
        // An image whose first record is lost still has its samples.
        ProcessEvent start{0, source, format::ProcessRecord{}};
        each_record<format::ProcessRecord>(records, [&](const auto &record, std::string_view tail) {
            start = {recording.elapsed(record.start_time), source, record, tail};
        });
        if (start.tail.empty() && recording.images[source].samples.empty())
            continue;
        events.push_back(start);
        const auto add = [&](const auto &record, std::string_view tail) {
            events.push_back(
                {std::max(start.time, recording.elapsed(record.time)), source, record, tail});
        };
        each_record<format::SpawnRecord>(records, add);
        each_record<format::ChildEndRecord>(records, add);
    }
    std::ranges::stable_sort(events, {}, &ProcessEvent::time);
    return events;
}

class LineageBuilder {
public:
    explicit LineageBuilder(const Recording &recording)
        : recording_(recording), image_of_source_(recording.images.size()) {}

    Lineage run() {
        const format::OutcomeRecord &outcome = recording_.outcome;
        const ProcessNodeId root = add_process(outcome.pid, {}, 0);
        last_image(root).program = recording_.facts.program;
        for (const ProcessEvent &event : events_by_time(recording_))
            std::visit([&](const auto &record) { see(record, event); }, event.record);
        if (outcome.end_time != 0 && recording_.header.settings.attached == 0)
            processes_[root].reaping = {recording_.elapsed(outcome.end_time),
                                        plausible(outcome.user_ns + outcome.system_ns),
                                        outcome.wait_status};
        for (const ProcessNodeId process : processes_.ids())
            settle(process);
        return {std::move(processes_), std::move(images_)};
    }

private:
    ImageNode &last_image(ProcessNodeId process) {
        return images_[processes_[process].images.back()];
    }

    void add_image(ProcessNodeId process, ImageId parent, int64_t time) {
        processes_[process].images.push_back(
            images_.add({.process = process, .parent = parent, .start = time}));
    }

    ProcessNodeId add_process(uint32_t pid, ImageId parent, int64_t time) {
        const ProcessNodeId process =
            processes_.add({pid, parent ? images_[parent].process : ProcessNodeId{}});
        add_image(process, parent, time);
        return unreaped_[pid] = process;
    }

    ProcessNodeId find_process(uint32_t pid) const {
        const auto found = unreaped_.find(pid);
        return found != unreaped_.end() ? found->second : ProcessNodeId{};
    }

    /// For a process whose parent left before it could look, or has another pid in its namespace.
    ImageId guess_parent(int64_t time) const {
        constexpr uint32_t most_looked_at = 256;
        ImageId best{0};
        int64_t best_time = 0;
        const auto count = static_cast<uint32_t>(images_.size());
        for (ImageId id{count - std::min(count, most_looked_at)}; id.index < count; id.index++) {
            const ImageNode &image = images_[id];
            const bool has_left = image.record.ending == format::Ending::exit;
            const int64_t when = has_left ? recording_.elapsed(image.record.end_time) : image.start;
            if ((has_left || image.data == nullptr) && when <= time && when >= best_time) {
                best = id;
                best_time = when;
            }
        }
        return best;
    }

    /// Whether the image can be the next program of `process`, rather than a new user of its pid.
    bool continues(ProcessNodeId process, const format::ProcessRecord &record) {
        const ImageNode &last = last_image(process);
        if (last.data == nullptr)
            return true;
        return record.origin == format::Origin::exec &&
               last.record.ending != format::Ending::exit &&
               record.start_cpu_ns >= last.record.start_cpu_ns;
    }

    void see(const format::ProcessRecord &record, const ProcessEvent &event) {
        if (processes_[ProcessNodeId{0}].pid ==
            0) { // The launcher died before it could note the pid.
            processes_[ProcessNodeId{0}].pid = record.pid;
            unreaped_[record.pid] = ProcessNodeId{0};
        }
        ProcessNodeId process = find_process(record.pid);
        if (!process || !continues(process, record)) {
            const ProcessNodeId parent = find_process(record.parent_pid);
            process = add_process(
                record.pid, parent ? processes_[parent].images.back() : guess_parent(event.time),
                event.time);
        } else if (last_image(process).data != nullptr ||
                   last_image(process).obstacle != Obstacle::none) {
            add_image(process, processes_[process].images.back(), event.time);
        }
        image_of_source_[event.source] = processes_[process].images.back();
        ImageNode &image = last_image(process);
        image.data = &recording_.images[event.source];
        image.record = record;
        std::string_view tail = event.tail;
        image.program = take_text(tail);
        for (uint32_t i = 0; i < record.argument_count && !tail.empty(); i++)
            image.command.push_back(take_text(tail));
    }

    void see(const format::SpawnRecord &record, const ProcessEvent &event) {
        if (record.failed != 0)
            return;
        const ImageId spawner = image_of_source_[event.source];
        ProcessNodeId process = images_[spawner].process;
        if (processes_[process].pid == record.pid) {
            add_image(process, spawner, event.time);
        } else {
            process = find_process(record.pid);
            const bool is_same_child = process && last_image(process).parent == spawner &&
                                       last_image(process).record.ending == format::Ending::unknown;
            if (!is_same_child)
                process = add_process(record.pid, spawner, event.time);
            else if (last_image(process).data != nullptr)
                return;
        }
        std::string_view tail = event.tail;
        last_image(process).program = take_text(tail);
        last_image(process).obstacle = record.obstacle;
    }

    void see(const format::ChildEndRecord &record, const ProcessEvent &event) {
        const ImageId reaper = image_of_source_[event.source];
        const int64_t cpu = plausible(record.user_ns + record.system_ns);
        ProcessNodeId process = find_process(record.pid);
        if (!process || process <= images_[reaper].process)
            process =
                add_process(record.pid, reaper, std::max(images_[reaper].start, event.time - cpu));
        // A subreaper gets the time of the orphans that it reaps.
        processes_[process].parent = images_[reaper].process;
        processes_[process].reaping = {event.time, cpu, record.wait_status};
        unreaped_.erase(record.pid);
    }

    bool is_followed(const ImageNode &image) const {
        const format::Follow follow = recording_.header.settings.follow;
        if (image.data != nullptr)
            return image.record.excluded == 0;
        return image.obstacle != Obstacle::not_followed &&
               (follow == format::Follow::all || image.process == ProcessNodeId{0});
    }

    /// The pid must belong to a process that began between the launch and the first record of it.
    bool is_running(const ProcessNode &process) {
        const LaunchFacts &facts = recording_.facts;
        if (!is_same_boot_)
            is_same_boot_ = !facts.boot_id.empty() && facts.boot_id == boot_id();
        const auto status = *is_same_boot_ ? process_status(process.pid) : std::nullopt;
        if (!status)
            return false;
        constexpr int64_t slack = 20 * millisecond, longest_spawn = 10 * second;
        const int64_t start = status->started_ns - plausible(recording_.header.settings.start_time);
        return start >= plausible(static_cast<uint64_t>(facts.suspended_ns)) - slack &&
               start <= images_[process.images[0]].start + suspended_ns() + longest_spawn;
    }

    void settle(ProcessNodeId id) {
        ProcessNode &process = processes_[id];
        for (const ImageId image : process.images)
            images_[image].is_included = is_followed(images_[image]);
        // Only the collector goes on recording without the launcher.
        process.is_running = text_in(recording_.header.engine) != format::outside_engine &&
                             !process.reaping && find_process(process.pid) == id &&
                             last_image(id).record.ending != format::Ending::exit &&
                             is_running(process);
    }

    const Recording &recording_;
    IdVector<ProcessNode> processes_;
    IdVector<ImageNode> images_;
    std::vector<ImageId> image_of_source_;
    std::unordered_map<uint32_t, ProcessNodeId> unreaped_;
    std::optional<bool> is_same_boot_;
};

} // namespace

Lineage trace_lineage(const Recording &recording) {
    return LineageBuilder(recording).run();
}

bool has_running_writer(const Lineage &lineage) {
    return std::ranges::any_of(lineage.processes, [&](const ProcessNode &process) {
        return process.is_running &&
               lineage.images[process.images.back()].obstacle == Obstacle::none;
    });
}

} // namespace prof::experiment
