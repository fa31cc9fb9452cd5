#include "symbols/perf_map.hpp"

#include <doctest/doctest.h>

using namespace prof;

namespace {

PerfMap::Entry entry_named(const std::string &name) {
    const PerfMap map("10 10 " + name);
    REQUIRE(map.find(0x10));
    return *map.find(0x10);
}

} // namespace

TEST_CASE("every tier of a JavaScript function is the same function") {
    for (const std::string tier : {"JS:~", "JS:^", "JS:+", "JS:*", "JS:*'", "LazyCompile:*"}) {
        const PerfMap::Entry entry = entry_named(tier + "fib /my app/x.js:7:13");
        CHECK(entry.name == "fib");
        CHECK(entry.full_name == "fib /my app/x.js:7:13");
        CHECK(entry.file == "/my app/x.js");
        CHECK(entry.line == 7);
    }
}

TEST_CASE("the names of each runtime are made short") {
    const char *const cases[][2] = {
        {"JS:~ file:///a/x.mjs:3:1", "(anonymous x.mjs:3)"},
        {"JS:~get size node:internal/url:9:2", "get size"},
        {"Builtin:ArrayMap", "Builtin:ArrayMap"},
        {"py::Parser.parse:/a/b.py", "Parser.parse"},
        {"long Fib.fib(int)", "Fib.fib"},
        {"void java.util.HashMap$Node.<init>(int, java.lang.Object)", "HashMap$Node.<init>"},
        {"void a.B$$Lambda$1/0x00007f0c.run()", "B$$Lambda$1.run"},
        {"StubRoutines (2)", "StubRoutines (2)"},
    };
    for (const auto &each : cases)
        CHECK(entry_named(each[0]).name == each[1]);
    CHECK(entry_named("py::f:/a/b.py").file == "/a/b.py");
}

TEST_CASE("later entries cover earlier ones, and bad lines are skipped") {
    const PerfMap map("\xef\xbb\xbf"
                      "100 100 old\r\n\nnonsense\n300 10\n0x0140 0x20 inner\n1F0 20 across\n"
                      "ffffffffffffffff 10 wraps\n400 10 gone\n3f0 40 wide");
    const auto name_at = [&](uint64_t address) {
        return map.find(address) ? map.find(address)->name : "none";
    };
    const std::pair<uint64_t, const char *> cases[] = {
        {0xff, "none"},    {0x100, "old"},    {0x140, "inner"}, {0x160, "old"},
        {0x1f0, "across"}, {0x20f, "across"}, {0x210, "none"},  {0x300, "none"},
        {0x400, "wide"},   {0x420, "wide"},   {0x430, "none"},  {5, "none"}};
    for (const auto &each : cases)
        CHECK(name_at(each.first) == each.second);
}
