#include "collect/pprof_files.hpp"

#include "accounts/launch_accounts.hpp"
#include "base/system.hpp"
#include "base/wording.hpp"
#include "collect/kinds.hpp"
#include "load/load.hpp"
#include "output.hpp"
#include "output/exports.hpp"
#include "query/values.hpp"
#include "store/folder.hpp"
#include "store/metrics.hpp"

#include <filesystem>
#include <fmt/format.h>
#include <malloc.h>
#include <sstream>
#include <unistd.h>

namespace prof::launch {
namespace {

int64_t cpu_of_launch(const std::string &folder) {
    Profile profile;
    return experiment::account_for_launch(experiment::read_recording(folder, {}), profile).cpu_ns;
}

void add_unsampled_cpu(Profile &profile, int64_t ns) {
    if (ns <= 0 || profile.threads.empty())
        return;
    const FunctionId function = profile.functions.add({stand_in::unsampled});
    const LocationId location = profile.locations.add({.lines = {{function}}});
    profile.tables.push_back({.metrics = {cpu_metric},
                              .stacks = {profile.stacks.add({{}, location})},
                              .contexts = {profile.contexts.add({ThreadId{0}})},
                              .values = {{ns}}});
}

/// All files of a run need the same metrics to be added up, whatever happened in their stretches.
void add_missing_metrics(Profile &profile, const format::Settings &settings) {
    const auto add = [&](const format::MetricDescription &description) {
        if (!profile.find_metric(description.name))
            profile.metrics.push_back(experiment::described_metric(description));
    };
    for (const DataKind &kind : data_kinds)
        for (const auto set : format::builtin_metric_sets)
            for (const format::MetricDescription &metric : set)
                if ((settings.kinds & kind.bit) != 0 &&
                    metric.flag == fmt::format("--{}", kind.name))
                    add(metric);
    for (size_t i = 0; i < settings.counter_count; i++) {
        format::MetricDescription counter = format::counter_metric;
        std::ranges::copy(settings.counters[i].name, counter.name);
        add(counter);
    }
    if (settings.clock != format::Clock::off)
        add(format::on_tick_metric);
}

/// With no dash, which parts the fields of a file's name.
std::string host_for_name(std::string host) {
    std::ranges::replace_if(
        host, [](unsigned char letter) { return std::isalnum(letter) == 0 && letter != '.'; }, '_');
    return host;
}

} // namespace

void prepare_pprof_folder(const std::string &folder) {
    std::error_code error;
    std::filesystem::create_directories(folder, error);
    if (error || access(folder.c_str(), W_OK | X_OK) != 0)
        throw_file_error("write pprof files to", folder, error ? error.value() : errno);
}

PprofFiles::PprofFiles(const Request &request, std::string launch_folder, RecordingFile &recording,
                       SampleKeeper &keeper, experiment::HeldFiles held)
    : request_(request), launch_folder_(std::move(launch_folder)), keeper_(keeper),
      held_(std::move(held)), reader_(launch_folder_ + experiment::raw_file),
      stretch_start_(static_cast<int64_t>(recording.header().settings.start_time)) {
    if (!thread_.start([this] { keep_writing(); }))
        warn_once("pprof-unwritten", "no thread could be started, so there is only one pprof file");
}

void PprofFiles::keep_writing() {
    const int64_t start = stretch_start_, every = request_.pprof.interval;
    for (std::unique_lock lock(thread_.mutex);;) {
        // A file that takes longer to write than its stretch lasts makes the next one longer.
        const std::chrono::nanoseconds rest(every - (clock_ns() - start) % every);
        if (thread_.change.wait_for(lock, rest, [this] { return thread_.must_stop(); }))
            return;
        lock.unlock();
        write_stretch(false);
        malloc_trim(0);
        lock.lock();
    }
}

void PprofFiles::write_stretch(bool is_last) try {
    experiment::StretchSamples samples = keeper_.take_stretch();
    const int64_t end = clock_ns(), start = std::exchange(stretch_start_, end);
    const int64_t start_unix_ns = clock_ns(CLOCK_REALTIME) - (end - start);
    Profile profile = load_recording(reader_.next(std::move(samples), is_last),
                                     {.debug_directories = request_.symbols.debug_directories,
                                      .use_debuginfod = request_.symbols.use_debuginfod},
                                     held_);
    Launch &launch = profile.launches[LaunchId{0}];
    launch.started_unix_ns = start_unix_ns;
    launch.wall_ns = end - start;
    add_missing_metrics(profile, request_.settings);
    given_cpu_ns_ += total_of(profile, cpu_metric);
    if (is_last)
        add_unsampled_cpu(profile, cpu_of_launch(launch_folder_) - given_cpu_ns_);
    store(profile);
} catch (const std::exception &error) {
    warn_once("pprof-unwritten", fmt::format("a pprof file is missing: {}", error.what()));
}

void PprofFiles::store(const Profile &profile) {
    std::ostringstream out;
    write_pyroscope(profile, {.metric = cpu_metric, .is_fresh = true}, out);
    const std::string content = std::move(out).str();
    const uint64_t bytes = (content.size() / format::block_bytes + 1) * format::block_bytes;
    // Those that were sent and removed are the oldest, and make room unnoticed.
    for (; !kept_.empty() && kept_bytes_ + bytes > request_.pprof.most_bytes; kept_.pop_front()) {
        kept_bytes_ -= kept_.front().bytes;
        if (unlink(kept_.front().path.c_str()) == 0)
            warn_once("pprof-removed",
                      fmt::format("the pprof files in {} have reached --pprof-keep ({}), so the "
                                  "oldest are being removed",
                                  request_.pprof.folder,
                                  format_bytes(static_cast<int64_t>(request_.pprof.most_bytes))));
    }
    const Launch &launch = profile.launches.front();
    const std::string path = fmt::format(
        "{}/{}-{}-{}-{}-{}-{:06}.pb.gz", request_.pprof.folder, launch.started_unix_ns / second,
        (launch.started_unix_ns + launch.wall_ns) / second + 1, host_for_name(launch.host),
        getpid(), launch.run, ++file_count_);
    write_file(path, content);
    kept_.push_back({path, bytes});
    kept_bytes_ += bytes;
}

/// At once, since the run may go on for days, and even with --quiet.
void PprofFiles::warn_once(const char *code, const std::string &message) {
    if (std::ranges::count(warned_, code) != 0)
        return;
    warned_.emplace_back(code);
    print_message(fmt::format("prof: warning: {} [{}]", message, code));
}

} // namespace prof::launch
