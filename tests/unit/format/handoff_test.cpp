#include "format/pause_clocks.hpp"
#include "format/regions.hpp"
#include "preload/protocol/handoff.hpp"

#include <doctest/doctest.h>
#include <string>
#include <vector>

using namespace prof::format;

namespace {

void check_round_trip(std::vector<std::string> original, const std::string &expected_preload,
                      LibcParts parts = LibcParts::not_needed) {
    std::vector<char *> environment;
    for (std::string &variable : original)
        environment.push_back(variable.data());
    environment.push_back(nullptr);
    const Handoff sent{
        "/a b/recording", "/lib/heap.so:/lib/core.so", true, false, 4194303, true, parts};
    std::string text(add_handoff(sent, environment.data(), nullptr, nullptr), '?');
    std::vector<char *> variables(environment.size() + handoff_variables);
    add_handoff(sent, environment.data(), variables.data(), text.data());

    // The loader obeys the last one.
    std::string preload;
    for (size_t i = 0; variables[i] != nullptr; i++)
        if (std::string(variables[i]).starts_with("LD_PRELOAD="))
            preload = variables[i];
    CHECK(preload == expected_preload);
    CHECK(std::string(find_recording(variables.data())) == sent.recording);

    Handoff received{};
    REQUIRE(take_handoff(variables.data(), received));
    CHECK(std::string(received.recording) == sent.recording);
    CHECK(std::string(received.libraries) == sent.libraries);
    CHECK(received.paused);
    CHECK_FALSE(received.is_root);
    CHECK(received.init_pid == sent.init_pid);
    CHECK(received.may_hold_locks);
    const size_t count = count_variables(variables.data());
    CHECK(std::vector<std::string>(variables.data(), variables.data() + count) == original);
    CHECK_FALSE(take_handoff(variables.data(), received));
}

} // namespace

TEST_CASE("the program gets back exactly the environment that it was given") {
    const std::string ours = "LD_PRELOAD=/lib/heap.so:/lib/core.so";
    check_round_trip({}, ours);
    check_round_trip({"A=1", "no equals sign", "B="}, ours);
    check_round_trip({"A=1", "LD_PRELOAD=x.so y.so", "ASAN_OPTIONS=a=1", "Z=2"},
                     ours + ":x.so y.so");
    check_round_trip({"LD_PRELOAD="}, ours + ":");
    check_round_trip({"LD_PRELOAD=x.so", "LD_PRELOAD=y.so"}, ours + ":y.so");
}

TEST_CASE("what an old glibc needs comes behind the collector, and is taken out again") {
    const std::string ours = "LD_PRELOAD=/lib/heap.so:/lib/core.so:/lib/libprof-old-glibc.so";
    check_round_trip({"LD_PRELOAD=x.so"}, ours + ":x.so", LibcParts::as_dependencies);
    check_round_trip({}, ours + ":libdl.so.2:libpthread.so.0", LibcParts::by_name);
}

TEST_CASE("a variable that was changed after the handoff keeps its new value") {
    char *variables[handoff_variables + 1];
    char text[256], changed[] = "LD_PRELOAD=/lib/core.so:theirs.so";
    Handoff handoff{"/recording", "/lib/core.so"};
    REQUIRE(add_handoff(handoff, nullptr, nullptr, nullptr) <= sizeof text);
    add_handoff(handoff, nullptr, variables, text);
    REQUIRE(std::string(variables[0]) == "LD_PRELOAD=/lib/core.so");
    variables[0] = changed;
    REQUIRE(take_handoff(variables, handoff));
    CHECK(count_variables(variables) == 1);
    CHECK(std::string(variables[0]) == changed);
}

TEST_CASE("the pause clocks count the time that each kind of process was not recording") {
    Shared shared{};
    update_pause_clocks(shared, 100);
    shared.toggles = 1;
    update_pause_clocks(shared, 130);
    shared.outside_window = 1;
    update_pause_clocks(shared, 200);
    CHECK(read_pause_clock(shared, false, 205) == 75);
    CHECK(read_pause_clock(shared, true, 205) == 35);
}

TEST_CASE("a duration lies within its bucket") {
    for (uint64_t ns = 1; ns < uint64_t{1} << 46; ns += ns / 7 + 1) {
        CHECK(bucket_start(duration_bucket(ns)) <= ns);
        CHECK(bucket_start(duration_bucket(ns) + 1) > ns);
    }
}
