#include "loaded.hpp"

using namespace prof;
using namespace prof::synthetic;

namespace {

constexpr uint64_t msec = millisecond;

/// Thread N's samples fall on the function `m+0xN`.
struct Accounts : Scratch {
    void image(format::ProcessRecord process) {
        process.pid += root_pid;
        process.parent_pid = root_pid;
        launcher.begin_image(process);
        launcher.module(1, "/no/m");
    }
    void thread(uint32_t id, uint64_t recorded_ns, unsigned samples, uint64_t paused_ns = 0) {
        launcher.thread(id, recorded_ns, paused_ns);
        launcher.stack(id, {format::make_frame(1, id)});
        for (unsigned i = 0; i < samples; i++)
            launcher.sample(i * msec, id, id);
    }
    void reap(uint32_t child, uint64_t time, uint64_t cpu_ns) {
        launcher.add(format::ChildEndRecord{{}, origin + time, cpu_ns, 0, root_pid + child});
    }
    /// In whole ms.
    Sums result(uint64_t kernel_ns) {
        launcher.finish(second, kernel_ns);
        Sums sums = sums_of(load());
        CHECK(sums == sums_of(load(true)));
        for (auto &[path, ns] : sums)
            ns = (ns + millisecond / 2) / millisecond;
        return sums;
    }

    Launcher launcher{path};
};

} // namespace

TEST_CASE_FIXTURE(Accounts, "a long thread is held to its own clock") {
    image({});
    thread(1, 100 * msec, 110);
    thread(2, 100 * msec, 70);
    CHECK(result(200 * msec) == Sums{{"m+0x1", 100}, {"m+0x2", 70}, {"<unsampled>", 30}});
}

TEST_CASE_FIXTURE(Accounts, "system ticks make up for chance, but not for a larger gap") {
    image({});
    thread(1, 220 * msec, 100);
    thread(2, 400 * msec, 100);
    launcher.stack(3, {format::make_frame(1, 3)});
    launcher.stack(4, {format::make_frame(1, 4)});
    constexpr uint32_t tick = 4 * msec;
    for (uint32_t id = 1; id <= 2; id++)
        for (unsigned i = 0; i < 25; i++)
            launcher.add(format::SampleRecord{{}, origin + i, id, id + 2, tick, tick});
    CHECK(
        result(620 * msec) ==
        Sums{{"m+0x1", 100}, {"m+0x3", 120}, {"m+0x2", 100}, {"m+0x4", 150}, {"<unsampled>", 150}});
}

TEST_CASE_FIXTURE(Accounts, "short threads are pooled, so a lucky one stands for an unlucky one") {
    image({});
    for (uint32_t id = 1; id <= 4; id++)
        thread(id, msec / 2, id % 2);
    CHECK(result(2 * msec) == Sums{{"m+0x1", 1}, {"m+0x3", 1}});
}

TEST_CASE_FIXTURE(Accounts, "the loader, the exit and a child's teardown count once each") {
    image({.start_cpu_ns = 2 * msec, .end_time = 900 * msec, .end_cpu_ns = 103 * msec});
    thread(1, 100 * msec, 100);
    reap(1, 500 * msec, 70 * msec);
    image({.start_time = msec,
           .end_time = 2 * msec,
           .end_cpu_ns = msec,
           .pid = 1,
           .origin = format::Origin::fork,
           .ending = format::Ending::exec});
    image({.start_time = 3 * msec,
           .start_cpu_ns = 4 * msec,
           .end_time = 400 * msec,
           .end_cpu_ns = 64 * msec,
           .pid = 1,
           .ending = format::Ending::exit});
    thread(2, 60 * msec, 60);
    CHECK(result(180 * msec) == Sums{{"m+0x1", 100}, {"m+0x2", 60}, {"<unsampled>", 20}});
    CHECK(load().processes.at(2).parent.index == 1);
}

TEST_CASE_FIXTURE(Accounts, "a child that was reaped unseen does not count twice") {
    image({.end_time = 900 * msec, .end_cpu_ns = 100 * msec});
    thread(1, 100 * msec, 100);
    image({.start_time = msec, .end_time = 400 * msec, .end_cpu_ns = 60 * msec, .pid = 1});
    thread(2, 60 * msec, 60);
    CHECK(result(160 * msec) == Sums{{"m+0x1", 100}, {"m+0x2", 60}});
}

TEST_CASE_FIXTURE(Accounts, "a reused pid is a new process") {
    image({});
    for (uint32_t round = 1; round <= 2; round++)
        reap(1, (round * 100 + 90) * msec, 60 * msec);
    for (uint32_t round = 1; round <= 2; round++) {
        image({.start_time = round * 100 * msec, .pid = 1, .origin = format::Origin::fork});
        thread(round, 60 * msec, 60);
    }
    CHECK(result(120 * msec) == Sums{{"m+0x1", 60}, {"m+0x2", 60}});
    CHECK(load().processes.at(2).parent.index == 0);
}

TEST_CASE_FIXTURE(Accounts, "paused time counts for nothing") {
    image({.start_cpu_ns = 5 * msec,
           .end_time = 900 * msec,
           .end_cpu_ns = 510 * msec,
           .started_paused = 1,
           .ended_paused = 1});
    thread(1, 100 * msec, 100, 400 * msec);
    CHECK(result(520 * msec) == Sums{{"m+0x1", 100}});
}

TEST_CASE_FIXTURE(Accounts, "what --follow leaves out counts for nothing and is no process") {
    launcher.header.settings.follow = format::Follow::matching;
    image({.end_time = 900 * msec, .end_cpu_ns = 100 * msec});
    thread(1, 100 * msec, 100);
    reap(1, 500 * msec, 300 * msec);
    reap(2, 500 * msec, 200 * msec);
    image({.start_time = msec,
           .end_time = 400 * msec,
           .end_cpu_ns = 290 * msec,
           .pid = 1,
           .excluded = 1});
    CHECK(result(600 * msec) == Sums{{"m+0x1", 100}});
    CHECK(load().processes.size() == 1);
}

TEST_CASE_FIXTURE(Accounts, "a target that the collector never entered is no empty success") {
    CHECK(result(300 * msec) == Sums{{"<unsampled>", 300}});
    CHECK(warns(load(), "not-recorded"));
    CHECK(warns(load(), "unsampled-cpu"));
}
