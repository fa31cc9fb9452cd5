// The data of the HTML page. What the page makes of it is tested in tests/e2e/test_html.py.
#include "base/wording.hpp"
#include "exported.hpp"
#include "output/html/condensed.hpp"
#include "query/costs.hpp"

#include <doctest/doctest.h>

using namespace prof;
using namespace prof::testing;
using nlohmann::json;

namespace {

CondensedProfile condensed_of(const Profile &profile, PageLimits limits) {
    const Profile *const variants[] = {&profile};
    return condense(variants, limits);
}

/// Returns the number of cells.
size_t check_self_costs(const Profile &profile, const CondensedProfile &condensed) {
    const LineTree &tree = condensed.trees[0];
    ValueGrid self(profile.metrics, profile.functions.size());
    size_t count = 0;
    for (const Cells &cells : condensed.tables) {
        count += cells.lanes.size();
        for (size_t cell = 0; cell < cells.lanes.size(); cell++) {
            const PageFrame &leaf = condensed.frames.all()[tree.frames[cells.nodes[0][cell]]];
            REQUIRE(leaf.place.function);
            for (size_t column = 0; column < cells.metrics.size(); column++)
                self.add(leaf.place.function.index, cells.metrics[column],
                         cells.values[column][cell]);
        }
    }
    const FunctionCosts truth = function_costs(profile);
    for (const FunctionId id : profile.functions.ids())
        for (const MetricId metric : summed_metrics(profile))
            CHECK(self.at(id.index, metric) == truth.self.at(id.index, metric));
    return count;
}

} // namespace

TEST_CASE("condensing bounds the cells and the lanes, and keeps every self cost") {
    const Profile profile = mixed_profile(1, 120, 60);
    const CondensedProfile condensed = condensed_of(profile, {.lanes = 10, .cells = 7'000});
    CHECK(condensed.lanes.size() <= 11);
    CHECK(check_self_costs(profile, condensed) <= 7'000);
    CHECK(condensed_of(profile, {.lanes = 10}).lanes.size() == 11);
}

TEST_CASE("many threads with the same stacks share lanes before they lose their call paths") {
    Profile profile;
    profile.metrics.add({"cpu"});
    const ProcessId process = profile.processes.add({profile.launches.add({.wall_ns = 1000})});
    const auto call = [&](StackId parent) {
        return profile.stacks.add(
            {parent, profile.locations.add({.lines = {{profile.functions.add({"f"})}}})});
    };
    Table &table = profile.tables.emplace_back(Table{.metrics = {cpu_metric}, .values = {{}}});
    std::vector<StackId> leaves(100);
    std::ranges::generate(leaves, [&] { return call(call({})); });
    for (int thread = 0; thread < 64; thread++) {
        const ContextId context = profile.contexts.add({profile.threads.add({process})});
        for (const StackId leaf : leaves) {
            table.stacks.push_back(leaf);
            table.contexts.push_back(context);
            table.values[0].push_back(1);
        }
    }
    const CondensedProfile condensed = condensed_of(profile, {.cells = 2'000});
    CHECK_FALSE(condensed.trees[0].has_merged);
    CHECK(condensed.lanes.size() == 17);
    CHECK(check_self_costs(profile, condensed) == 1'700);
}

TEST_CASE("condensing bounds the tree, which stays in depth-first order") {
    const Profile profile = mixed_profile(1, 20, 60);
    CHECK_FALSE(condensed_of(profile, {}).trees[0].has_merged);
    const CondensedProfile condensed = condensed_of(profile, {.nodes = 500});
    const LineTree &tree = condensed.trees[0];
    CHECK(tree.has_merged);
    CHECK(tree.parents.size() <= 500);
    check_self_costs(profile, condensed);
    std::vector<uint32_t> path = {0};
    for (uint32_t node = 1; node < tree.parents.size(); node++) {
        while (!path.empty() && path.back() != tree.parents[node])
            path.pop_back();
        REQUIRE_FALSE(path.empty());
        path.push_back(node);
    }
}

TEST_CASE("runs follow each other on the page's axis, and ranks overlap") {
    Profile profile;
    for (const uint32_t run : {0, 0, 1})
        profile.processes.add({profile.launches.add({.wall_ns = 950, .run = run})});
    TimeAxis axis(profile);
    axis.divide(20);
    CHECK(axis.bucket_ns() == 100);
    CHECK(axis.bucket_count() == 20);
    CHECK(axis.time_of({1}, 250) == 250);
    CHECK(axis.time_of({2}, 250) == 1250);
    CHECK(axis.bucket_of({0}, 5000) == 9);
}

TEST_CASE("the smallest locks and files share a name") {
    ProfileBuilder builder;
    builder.sample({"main"}, 1).sample({"main"}, 60).sample({"main"}, 39);
    Profile &profile = builder.profile;
    for (size_t row = 0; row < 3; row++)
        profile.tables[0].contexts[row] =
            profile.contexts.add({{0}, {{"file", std::to_string(row)}}});
    const Subjects subjects = find_subjects(profile, 2);
    const auto name = [&](size_t row) {
        return subjects.all[subjects.of_context[profile.tables[0].contexts[row]]].name;
    };
    CHECK(name(0) == "<the smallest>");
    CHECK(name(1) == "1");
    CHECK(name(2) == "2");
}

TEST_CASE("the timeline keeps the longest regions and a gauge's peak, and says what it left out") {
    ProfileBuilder builder;
    Region region{.name = "frame", .process = {0}, .count = 25'000};
    Gauge gauge{"heap", Unit::bytes, {0}};
    for (int64_t index = 0; index < 25'000; index++) {
        const int64_t size = index == 24'998 ? 9 : 1;
        region.instances.push_back({uint64_t(index + 1), {0}, 10 * index, 10 * index + size});
        gauge.times.push_back(10 * index);
        gauge.values.push_back(size);
    }
    builder.profile.regions = {region};
    builder.profile.gauges = {gauge};
    const json data = page_data(exported(builder.profile, "html"));
    CHECK(data["regions"].size() == 20'000);
    CHECK(data["regions"].back()["number"] == 24'999);
    CHECK(data["gauges"][0]["values"].size() <= 1'000);
    CHECK(data["gauges"][0]["values"].back() == 9);
    CHECK(data["notes"][0].get<std::string>().find("20,000 of the 25,000") != std::string::npos);
}
