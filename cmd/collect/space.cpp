#include "collect/space.hpp"

#include "base/error.hpp"
#include "store/queue_drain.hpp"

#include <fmt/format.h>
#include <unistd.h>

namespace prof::launch {

void add_long_run_options(Options &options, Request &request) {
    options.group("Long runs");
    options.value("--max-size", "SIZE", "The most that it takes on disk (default: 1GB a run)",
                  [&](const std::string &text) { request.max_size = parse_size(text); });
    options.value("--pprof-dir", "DIR", "Also write a pprof file there for each stretch of time",
                  [&](const std::string &text) {
                      if (text.empty())
                          throw Error("the folder's name is empty");
                      request.pprof.folder = text;
                  });
    options.value("--pprof-every", "T", "The length of a stretch, 100ms to 30m (default: 10s)",
                  [&](const std::string &text) {
                      const int64_t interval = request.pprof.interval = parse_duration(text);
                      if (interval < 100 * millisecond || interval > 1800 * second)
                          throw Error(fmt::format("'{}' is not from 100ms to 30m", text));
                      request.pprof.is_tuned = true;
                  });
    options.value("--pprof-keep", "SIZE", "Past it, remove the oldest of them (default: 1GB)",
                  [&](const std::string &text) {
                      request.pprof.most_bytes = parse_size(text);
                      request.pprof.is_tuned = true;
                  });
}

void share_out_size(Request &request, uint32_t rank_count) {
    if (request.pprof.is_tuned && request.pprof.folder.empty())
        throw Error("--pprof-every and --pprof-keep need --pprof-dir DIR");
    if (request.simulate) {
        if (request.max_size || !request.pprof.folder.empty())
            throw Error("--simulate counts until the program ends, and keeps no times, so it "
                        "cannot be used with --max-size or --pprof-dir");
        return;
    }
    constexpr uint64_t bytes_for_folders = 32 << 10;
    const auto page_bytes = static_cast<uint64_t>(sysconf(_SC_PAGESIZE));
    if (!request.max_size) {
        request.settings.max_bytes = experiment::default_size(page_bytes);
        request.settings.overflow_bytes =
            experiment::default_overflow_factor * request.settings.max_bytes;
        return;
    }
    // The header, the queue and each process take whole pages.
    const uint64_t least_bytes = 64 * page_bytes;
    const uint64_t launches = uint64_t{request.runs} * std::max(rank_count, 1U);
    const uint64_t bytes = *request.max_size / launches;
    if (bytes < least_bytes)
        throw Error(fmt::format(
            "--max-size is too small to record anything: give at least {}KiB{}",
            least_bytes * launches / 1024,
            launches > 1 ? fmt::format(", for {} {}", launches, rank_count > 1 ? "ranks" : "runs")
                         : ""));
    request.settings.max_bytes = bytes - bytes_for_folders;
}

} // namespace prof::launch
