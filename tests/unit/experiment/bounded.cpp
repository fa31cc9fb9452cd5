#include "experiment/bounded.hpp"

#include "experiment/loaded.hpp"
#include "load/finalize.hpp"

#include <fmt/format.h>
#include <random>

namespace {

using namespace prof;
using namespace prof::synthetic;

/// Two threads, whose first half of the run is under 0x1 and whose second is under 0x2.
struct LongRun : Scratch {
    static constexpr uint64_t length_ms = 40'000;
    const uint64_t max_bytes = 128 * static_cast<uint64_t>(sysconf(_SC_PAGESIZE));
    BoundedLaunch launch{path, max_bytes, 2};
    Sums truth;
    uint64_t most_on_disk = 0;

    /// `leaves` distinct stacks in each half, with long trunks in common.
    void record(uint64_t leaves, uint64_t launcher_ms = length_ms) {
        const auto look = [&] { most_on_disk = std::max(most_on_disk, launch.disk_bytes()); };
        launch.while_shrinking = look;
        std::mt19937 random(1);
        std::map<std::pair<uint64_t, uint64_t>, int64_t> counts;
        for (uint64_t ms = 0; ms < length_ms; ms++) {
            launch.has_launcher = ms < launcher_ms;
            for (const uint32_t thread : {1U, 2U}) {
                const uint64_t half = 1 + 2 * ms / length_ms, leaf = 0x100 + random() % leaves;
                std::vector frames(10, format::make_frame(1, half));
                frames[0] = format::make_frame(1, leaf);
                launch.sample(ms * millisecond + random() % 1000, thread,
                              launch.writer.stack_id(frames, format::WalkEnd::root));
                counts[{half, leaf}] += millisecond;
            }
        }
        launch.finish(length_ms * millisecond);
        look();
        for (const auto &[key, ns] : counts) {
            std::string stack;
            for (int frame = 0; frame < 9; frame++)
                stack += fmt::format("app+{:#x};", key.first);
            truth[stack + fmt::format("app+{:#x}", key.second)] = ns;
        }
    }

    /// The CPU time that is in the wrong half of the run.
    static int64_t misplaced_ns(const Profile &profile) {
        int64_t ns = 0;
        const Table &table = profile.tables.front();
        for (size_t row = 0; row < table.size(); row++)
            if (path_of(profile, table.stacks[row]).starts_with("app+0x1;") !=
                (table.times[row] < int64_t{length_ms / 2} * millisecond))
                ns += table.values[0][row];
        return ns;
    }
};

} // namespace

TEST_CASE_FIXTURE(LongRun, "a run past its size keeps each stack's total, and coarser times") {
    record(20);
    CHECK(most_on_disk <= max_bytes);
    for (const bool is_finalized : {false, true}) {
        if (is_finalized)
            finalize_launches({launch.folder}, Archive::symbols, {});
        const Profile whole = load(), timed = load(true);
        CHECK(sums_of(whole) == truth);
        CHECK(sums_of(timed) == truth);
        CHECK(total_of(timed, "samples") == 2 * length_ms);
        CHECK(warns(whole, "max-size") == (timed.time_step != 0));
        CHECK(!warns(whole, "size-too-small"));
        CHECK(timed.time_step <= second);
        CHECK(misplaced_ns(timed) <= 2 * timed.time_step);
    }
    CHECK(launch.disk_bytes() <= max_bytes);
}

TEST_CASE_FIXTURE(LongRun, "without the launcher, the writer alone keeps the size and the totals") {
    record(20, length_ms / 4);
    CHECK(most_on_disk <= max_bytes);
    const Profile profile = load(true);
    CHECK(sums_of(profile) == truth);
    CHECK(warns(profile, "max-size"));
    CHECK(misplaced_ns(profile) <= 2 * profile.time_step);
}

TEST_CASE_FIXTURE(LongRun, "stacks that cannot fit are lost aloud, and the total is not") {
    if (max_bytes > 1 << 20)
        return; // With large pages, the least size holds a stack for each of these samples.
    record(1'000'000);
    CHECK(most_on_disk <= max_bytes);
    const Profile profile = load();
    CHECK(warns(profile, "size-too-small"));
    CHECK(total_of(profile) == 2 * length_ms * millisecond);
    CHECK(total_of(profile, "samples") == 2 * length_ms);
    CHECK(sums_of(profile).contains("<lost>"));
}

TEST_CASE_FIXTURE(LongRun, "stacks outgrow the default size rather than be lost") {
    launch.header().settings.overflow_bytes = default_overflow_factor * max_bytes;
    record(10'000);
    CHECK((most_on_disk > max_bytes || max_bytes > 1 << 20));
    finalize_launches({launch.folder}, Archive::symbols, {});
    const Profile profile = load();
    CHECK(sums_of(profile) == truth);
    CHECK(!warns(profile, "size-too-small"));
    CHECK(!warns(profile, "unfinalized"));
}

TEST_CASE_FIXTURE(LongRun,
                  "a time filter makes a row for each stack and side, not for each sample") {
    record(20);
    const TimeNeeds needs{.ranges = {{20 * second, {}}}, .axis = false};
    const Profile profile = load_experiments({path}, {.keep_times = true, .time_needs = needs});
    CHECK(sums_of(profile) == truth);
    // Each thread's 40 stacks, before and after, from the recording and from the history.
    CHECK(profile.tables.front().size() <= 2 * 40 * 2 * 2);
    CHECK(misplaced_ns(profile) <= 2 * second);
}

TEST_CASE_FIXTURE(LongRun, "a history that is cut off or changed is said to be damaged") {
    record(20);
    finalize_launches({launch.folder}, Archive::symbols, {});
    CHECK(!warns(load(), "damaged"));
    std::string history = *read_file(launch.folder + history_file);
    write_file(launch.folder + history_file, history.substr(0, history.size() - 1));
    CHECK(warns(load(), "damaged"));
    history[history.size() - 2] ^= 1;
    write_file(launch.folder + history_file, history);
    CHECK(warns(load(), "damaged"));
    CHECK(total_of(load()) == 2 * length_ms * millisecond);
}

TEST_CASE("the queue passes over a slot whose writer has stopped, and fills without a reader") {
    std::vector<format::SampleQueue> room(format::block_bytes / sizeof(format::SampleQueue));
    format::SampleQueue &queue = room.front();
    queue.chunk.bytes = format::block_bytes;
    queue.slots()[1].stamp = format::busy_stamp;
    uint64_t pushed = 0;
    while (queue.push(7, {.time = pushed}))
        pushed++;
    CHECK(pushed == queue.capacity() - 1);
    format::QueuedSample queued{};
    CHECK(!queue.read(1, queued));
    REQUIRE(queue.read(2, queued));
    CHECK((queued.image == 7 && queued.sample.time == 1));
    CHECK(!queue.read(2 + queue.capacity(), queued));
}
