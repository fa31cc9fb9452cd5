// Error rates against a known truth. Every simulation is seeded.
#include "compare/sequential.hpp"
#include "simulated.hpp"

#include <doctest/doctest.h>

namespace prof::compare::testing {
namespace {

/// 500 functions under 20 callers, with the long tail of a real profile. One run takes a second.
Program large_program() {
    Program program;
    for (int rank = 1; rank <= 479; rank++)
        program["main/part" + std::to_string(rank % 20) + "/f" + std::to_string(rank)] =
            148.0 / rank;
    return program;
}

struct DriftingMachine {
    double walk = 0.02, jitter = 0.03, wobble = 0.01;
    std::mt19937_64 random{2024};
    double level = 0;

    double normal() { return std::normal_distribution<double>()(random); }
    void run(Recording &recording) {
        level = 0.9 * level + walk * normal();
        recording.run(random, std::exp(level + jitter * normal()), wobble);
    }
};

/// As `prof compare --run` does it.
Comparison run_until_settled(DriftingMachine &machine, Recording base, Recording next,
                             size_t most_pairs, Settings settings = {}) {
    settings.schedule = Schedule::turns;
    SequentialRule rule;
    for (size_t pairs = 1;; pairs++) {
        machine.run(pairs % 2 == 1 ? base : next);
        machine.run(pairs % 2 == 1 ? next : base);
        if (pairs < most_pairs && !rule.is_look_due(pairs))
            continue;
        settings.risk = pairs < most_pairs ? rule.spend_on_early_look(pairs) : rule.remaining();
        Comparison comparison = compare(base.measurement, next.measurement, settings);
        if (pairs == most_pairs || SequentialRule::is_settled(comparison))
            return comparison;
    }
}

Comparison record_separately(DriftingMachine &machine, Recording base, Recording next,
                             size_t runs) {
    for (Recording *side : {&base, &next}) {
        machine.level = 0.03 * machine.normal();
        while (side->measurement.runs < runs)
            machine.run(*side);
    }
    return compare(base.measurement, next.measurement, {});
}

struct Tally {
    int outcomes[3] = {};
    int with_missed_interval = 0; ///< Comparisons in which any interval excludes "no change".
    size_t runs = 0;

    void add(const Comparison &comparison) {
        outcomes[static_cast<int>(comparison.outcome)]++;
        runs += comparison.base.runs;
        const auto misses = [](const Estimate &estimate) {
            return estimate.low > 0 || estimate.high < 0;
        };
        with_missed_interval +=
            misses(comparison.total.estimate) ||
            std::ranges::any_of(comparison.functions, [&](const FunctionFinding &function) {
                return misses(function.self) || misses(function.total);
            });
    }
    int operator[](Outcome outcome) const { return outcomes[static_cast<int>(outcome)]; }
};

} // namespace

TEST_CASE("500 unchanged functions under drift, stopping early: few alarms, and intervals hold") {
    DriftingMachine machine;
    const Recording program(large_program());
    REQUIRE(program.measurement.functions.size() == 500);
    Tally tally;
    for (int trial = 0; trial < 200; trial++)
        tally.add(run_until_settled(machine, program, program, 20));
    MESSAGE(tally[Outcome::regression], " alarms, ", tally[Outcome::pass], " passes, ",
            tally.with_missed_interval, " with a missed interval, ", tally.runs, " pairs");
    CHECK(tally[Outcome::regression] <= 2);
    CHECK(tally.with_missed_interval <= 4);
    CHECK(tally[Outcome::pass] >= 160);
    CHECK(tally.runs < 200 * 20);
}

TEST_CASE("with no thresholds to hide behind, looking often still raises few alarms") {
    DriftingMachine machine;
    const Recording program(stages);
    Tally tally;
    for (int trial = 0; trial < 1000; trial++)
        tally.add(
            run_until_settled(machine, program, program, 30, {.fail_above = 0, .min_effect = 0}));
    MESSAGE(tally[Outcome::regression], " alarms, ", tally.with_missed_interval,
            " with a missed interval");
    CHECK(tally[Outcome::regression] <= 10);
    CHECK(tally.with_missed_interval <= 20);
}

TEST_CASE("recordings made at different times raise few alarms, from any number of runs") {
    DriftingMachine machine;
    const Recording program(large_program());
    for (const size_t runs : {1, 2, 8}) {
        Tally tally;
        for (int trial = 0; trial < 200; trial++)
            tally.add(record_separately(machine, program, program, runs));
        MESSAGE(runs, " runs: ", tally[Outcome::regression], " alarms, ", tally[Outcome::pass],
                " passes, ", tally.with_missed_interval, " with a missed interval");
        CHECK(tally[Outcome::regression] <= 2);
        CHECK(tally.with_missed_interval <= 4);
    }
}

TEST_CASE("one function that is 10% slower is found, alone, and its interval holds the truth") {
    DriftingMachine machine;
    const Recording base(stages), next(scaled(stages, 1.1, "main/checksum"));
    for (const bool is_interleaved : {true, false}) {
        int found = 0, covered = 0, others_blamed = 0;
        for (int trial = 0; trial < 300; trial++) {
            const Comparison comparison = is_interleaved
                                              ? run_until_settled(machine, base, next, 20)
                                              : record_separately(machine, base, next, 16);
            for (const FunctionFinding &function : comparison.functions) {
                const bool is_culprit = function.name == "checksum";
                found += is_culprit && function.is_regression();
                covered += is_culprit && function.self.low <= 0.1 && function.self.high >= 0.1;
                others_blamed += !is_culprit &&
                                 (function.is_regression() || function.verdict == Verdict::faster);
            }
        }
        MESSAGE(found, " found, ", covered, " covered, ", others_blamed, " others");
        CHECK(found >= (is_interleaved ? 294 : 240));
        CHECK(covered >= 294);
        CHECK(others_blamed <= 3);
    }
}

TEST_CASE("a uniform slowdown is not taken for drift") {
    DriftingMachine machine;
    Tally tally;
    for (int trial = 0; trial < 200; trial++)
        tally.add(
            run_until_settled(machine, Recording(stages), Recording(scaled(stages, 1.1)), 20));
    CHECK(tally[Outcome::regression] >= 195);
    CHECK(tally[Outcome::pass] == 0);
}

TEST_CASE("a regression just above the thresholds passes no more often than claimed") {
    DriftingMachine machine;
    for (const char *slower : {"main/tokenize", "main"}) {
        Tally tally;
        for (int trial = 0; trial < 400; trial++)
            tally.add(run_until_settled(machine, Recording(stages),
                                        Recording(scaled(stages, 1.051, slower)), 20));
        MESSAGE(tally[Outcome::pass], " passes");
        CHECK(tally[Outcome::pass] <= 20);
    }
}

TEST_CASE("when most of the program gets faster, the rest does not look slower") {
    DriftingMachine machine;
    const Program lopsided{{"main/solve", 800}, {"main/read", 120}, {"main/write", 80}};
    Tally tally;
    for (const size_t runs : {1, 8})
        for (const double factor : {0.6, 0.85, 0.92})
            for (int trial = 0; trial < 100; trial++)
                tally.add(record_separately(machine, Recording(lopsided),
                                            Recording(scaled(lopsided, factor, "main/solve")),
                                            runs));
    MESSAGE(tally[Outcome::regression], " alarms");
    CHECK(tally[Outcome::regression] <= 6);
}

TEST_CASE("two noisy pairs are enough to find a program that takes twice as long") {
    DriftingMachine machine;
    Tally tally;
    for (int trial = 0; trial < 100; trial++)
        tally.add(run_until_settled(machine, Recording(stages), Recording(scaled(stages, 2)), 2));
    CHECK(tally[Outcome::regression] >= 90);
}

TEST_CASE("the runs that an inconclusive verdict asks for usually settle it") {
    DriftingMachine machine;
    int asked = 0, settled = 0;
    for (int trial = 0; trial < 100; trial++) {
        const Recording program(stages, 1);
        const size_t needed = runs_needed(run_until_settled(machine, program, program, 6));
        asked += needed > 0;
        settled += needed > 0 &&
                   run_until_settled(machine, program, program, needed).outcome == Outcome::pass;
    }
    MESSAGE(settled, " of ", asked);
    CHECK(asked >= 90);
    CHECK(settled >= 0.75 * asked);
}

TEST_CASE("an early stop waits for the function behind a caller's growth") {
    DriftingMachine machine{.walk = 0, .jitter = 0.002};
    const Program base = scaled(stages, 0.4);
    int found = 0;
    for (int trial = 0; trial < 100; trial++)
        found += changes(run_until_settled(machine, Recording(base, 4),
                                           Recording(scaled(base, 2, "main/checksum"), 4), 40))
                     .find("checksum slower") != std::string::npos;
    CHECK(found >= 98);
}

TEST_CASE("the looks together spend the risk of one") {
    SequentialRule rule;
    double spent = 0;
    for (size_t pairs = 1; pairs < 1000; pairs++)
        spent += rule.is_look_due(pairs) ? rule.spend_on_early_look(pairs).interval : 0;
    CHECK(spent + rule.remaining().interval == doctest::Approx(Risk().interval));
    CHECK(rule.remaining().interval >= Risk().interval / 2);
}

} // namespace prof::compare::testing
