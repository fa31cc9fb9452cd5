// The views of processes, time, regions and the other kinds of data.
#include "base/error.hpp"
#include "shown.hpp"

using namespace prof;
using namespace prof::testing;

namespace {

constexpr int64_t one_ms = 1'000'000;

/// 100 instances of 1 ms with 10 calls of `step`, but for number 42, which has 60 and takes 6 ms.
Profile frame_loop_profile() {
    ProfileBuilder builder;
    const MetricId calls = builder.metric({"calls", "", Unit::count, Metric::Fold::sum, true});
    const MetricId time = builder.metric({"call_time", "", Unit::nanoseconds});
    Region region{"frame", ProcessId{0}, 100, 105 * one_ms, 6 * one_ms};
    for (int64_t number = 1; number <= 100; number++) {
        const int64_t steps = number == 42 ? 60 : 10, start = number * 9 * one_ms;
        const Table detail{{calls, time},
                           {builder.stack({"main", "step"}), builder.stack({"main", "draw"})},
                           {ContextId{0}, ContextId{0}},
                           {},
                           {{steps, 1}, {steps * 90'000, 100'000}}};
        region.instances.push_back({static_cast<uint64_t>(number),
                                    ThreadId{0},
                                    start,
                                    start + steps * 100'000,
                                    {},
                                    {detail}});
    }
    region.instances[41].annotations = {"level load"};
    builder.row({"main", "step"}, {calls, time}, {1050, 1050 * 90'000})
        .row({"main", "draw"}, {calls, time}, {100, 10 * one_ms});
    builder.profile.regions.push_back(region);
    return builder.profile;
}

} // namespace

TEST_CASE("frames come slowest first, with the function that made the difference") {
    const Profile profile = frame_loop_profile();
    const Json slowest = shown_json(profile, "frames frame")["frames"][0];
    CHECK(slowest["name"] == "frame#42");
    CHECK(slowest["annotations"] == Json::array({"level load"}));
    REQUIRE(slowest["functions"].size() == 1);
    CHECK(slowest["functions"][0]["name"] == "step");
    CHECK(slowest["functions"][0]["extra"]["calls"] == 50);
    CHECK(has(shown_text(profile, "frames frame"), "step: 60 calls, typically 10"));
    CHECK_THROWS_WITH_AS(shown_text(profile, "frames Frame"), "no region 'Frame'; there are frame",
                         Error);
}

TEST_CASE("quantiles are exact when every frame was kept, and otherwise say so") {
    Profile profile = frame_loop_profile();
    Json region = shown_json(profile, "regions")["regions"][0];
    CHECK(region["median_ns"] == one_ms);
    CHECK(region["p99_ns"] == one_ms);
    CHECK(region["max_ns"] == 6 * one_ms);
    CHECK(region["exact"] == true);
    profile.regions[0].count = 200;
    profile.regions[0].histogram = {{1000, 1020, 180}, {2000, 2040, 20}};
    region = shown_json(profile, "regions")["regions"][0];
    CHECK(region["median_ns"] == 1010);
    CHECK(region["p95_ns"] == 2020);
    CHECK(region["exact"] == false);
    CHECK(
        has(shown_text(profile, "frames frame"), "100 of the 200 instances of frame were dropped"));
}

TEST_CASE("the quantiles that the gate interpolates lie in the buckets of those that are shown") {
    Profile profile = frame_loop_profile();
    Region &region = profile.regions[0];
    region.count = 0;
    for (int64_t ns = 1000; ns < 2000; ns += 20) {
        region.histogram.push_back({ns, ns + 19, static_cast<uint64_t>(1 + ns % 17)});
        region.count += region.histogram.back().count;
    }
    const Json shown = shown_json(profile, "regions")["regions"][0];
    const Json judged = shown_json(profile, "functions")["run_details"]["regions"][0];
    for (const std::string statistic : {"median", "p95"})
        CHECK(judged[statistic]["ns"][0].get<int64_t>() / 20 ==
              shown[statistic + "_ns"].get<int64_t>() / 20);
}

TEST_CASE("a nested region takes the self cost, and both have the total") {
    ProfileBuilder builder;
    builder.labels({{"region", "outer"}, {"region", "inner"}, {"region", "inner"}});
    builder.sample({"f"}, 5);
    const Json rows = shown_json(builder.profile, "regions")["regions"];
    CHECK(row_named(rows, "inner")["self"]["cpu"] == 5);
    CHECK(row_named(rows, "inner")["total"]["cpu"] == 5);
    CHECK(row_named(rows, "outer")["self"].empty());
    CHECK(row_named(rows, "outer")["total"]["cpu"] == 5);
}

TEST_CASE("ranks give each function's spread, where a rank without it counts as 0") {
    ProfileBuilder builder;
    builder.profile.launches[{0}].rank = 0;
    builder.sample({"main", "solve"}, 100).sample({"main", "report"}, 30);
    builder.launch(0, 1);
    builder.sample({"main", "solve"}, 300);
    const Json document = shown_json(builder.profile, "ranks");
    CHECK(document["ranks"][1]["self"]["cpu"] == 300);
    const Json solve = row_named(document["rank_functions"], "solve");
    CHECK(solve["min"]["cpu"] == 100);
    CHECK(solve["mean"]["cpu"] == 200);
    CHECK(solve["max"]["cpu"] == 300);
    CHECK(solve["max_rank"] == 1);
    CHECK(solve["imbalance"] == 0.5);
    CHECK(row_named(document["rank_functions"], "report")["min"].empty());
    CHECK(row_named(document["rank_functions"], "main")["total_min"]["cpu"] == 130);
}

TEST_CASE("the process tree names a compiler's file, however long its command") {
    ProfileBuilder builder;
    std::vector<std::string> command(30, "-Wsome-long-option");
    command[0] = "/usr/lib/gcc/cc1plus";
    command[15] = "src/slow.cpp";
    const ProcessId child = builder.process(command, ProcessId{0});
    builder.profile.processes[child].ending = Process::Ending::signal;
    builder.profile.processes[child].ending_code = 11;
    builder.sample({"main"}, 8);
    CHECK(has(shown_text(builder.profile, "processes"), "SIGSEGV   └─ cc1plus … slow.cpp"));
    const Json rows = shown_json(builder.profile, "processes")["processes"];
    CHECK(rows[0]["total"]["cpu"] == 8);
    CHECK(rows[1]["parent"] == 0);
    CHECK(rows[1]["command"] == command);
}

TEST_CASE("marks split cost and resource use, and the timeline sums levels over processes") {
    ProfileBuilder builder;
    Profile &profile = builder.profile;
    builder.sample({"load"}, 1, 5 * one_ms).sample({"solve"}, 2, 150 * one_ms);
    const ProcessId child = builder.process({"child"}, ProcessId{0});
    builder.sample({"save"}, 4, 900 * one_ms);
    profile.marks = {{ProcessId{0}, {}, 100 * one_ms, "solve"},
                     {ProcessId{0}, {}, 800 * one_ms, "save"}};
    profile.usage = {
        {.process = {0}, .time = 100 * one_ms + 9, .rss_bytes = 10, .minor_faults = 3},
        {.process = child, .time = 500 * one_ms, .rss_bytes = 5},
        {.process = {0}, .time = 800 * one_ms - 9, .rss_bytes = 20, .minor_faults = 10}};
    const Json marks = shown_json(profile, "marks")["marks"];
    CHECK(row_named(marks, "<start>")["hottest"] == "load");
    CHECK(row_named(marks, "solve")["wall_ns"] == 700 * one_ms);
    CHECK(row_named(marks, "solve")["minor_faults"] == 7);
    CHECK(row_named(marks, "save")["self"]["cpu"] == 4);
    const Json slices = shown_json(profile, "timeline")["timeline"];
    CHECK(row_named(slices, "0.15s-0.155s")["self"]["cpu"] == 2);
    CHECK(row_named(slices, "0.15s-0.155s")["rss_bytes"] == 10);
    CHECK(row_named(slices, "0.9s-0.905s")["rss_bytes"] == 25);
}

TEST_CASE("views over time show cpu, and say how much of a chosen metric has no time") {
    ProfileBuilder builder;
    const MetricId wall = builder.metric({.name = "wall", .primary = true});
    builder.row({"run"}, {cpu_metric, wall}, {10, 10}, one_ms).row({"nap"}, {wall}, {90});
    CHECK_FALSE(has(shown_text(builder.profile, "timeline"), "by wall"));
    CHECK(
        has(shown_text(builder.profile, "timeline", {.metric = wall}), "90.0% of wall was summed"));
}

TEST_CASE("leaks leave out what the runtime keeps; locks and files have their stacks") {
    const Profile profile = profile_of_everything("work");
    const Json leaks = shown_json(profile, "leaks")["leaks"];
    CHECK(leaks[0]["stack"] == Json::array({"work", "main"}));
    CHECK(leaks[0]["self"]["leaked"] == 8192);
    CHECK(row_named(leaks, "<runtime>")["self"]["leaked"] == 2048);
    CHECK(has(shown_text(profile, "leaks"), "Left out: 2.00 KiB"));
    CHECK_FALSE(has(shown_text(profile, "leaks"), "puts"));
    const Json lock = shown_json(profile, "locks")["locks"][0];
    CHECK(lock["wait"] == "contention");
    CHECK(lock["stacks"][0]["self"]["lock_wait"] == 10 * one_ms);
    CHECK(shown_json(profile, "io")["io"][0]["stacks"][0]["line"] == 7);
    CHECK_THROWS_WITH_AS(shown_text(ProfileBuilder().profile, "leaks"),
                         doctest::Contains("prof collect --heap"), Error);
}

TEST_CASE("hints come when the program waited or the clock is coarse, and not otherwise") {
    ProfileBuilder builder;
    Profile &profile = builder.profile;
    builder.sample({"main"}, 100 * one_ms);
    CHECK(has(shown_text(profile, "functions"), "--wall"));
    profile.usage = {{.process = {0}, .involuntary_switches = 200}};
    CHECK_FALSE(has(shown_text(profile, "functions"), "hint"));
    profile.usage = {{.process = {0}, .user_ns = 990 * one_ms}}; // Mostly paused.
    CHECK_FALSE(has(shown_text(profile, "functions"), "hint"));
    profile.launches[{0}].clock = "timer";
    CHECK(has(shown_text(profile, "functions"), "once in a tick, of 4.00 ms"));
}
