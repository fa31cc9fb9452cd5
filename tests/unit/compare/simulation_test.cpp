// Error rates against a known truth. Every simulation is seeded.
#include "compare/sequential.hpp"
#include "simulated.hpp"

#include <array>
#include <doctest/doctest.h>

namespace prof::compare::testing {
namespace {

Comparison compare_sequentially(PairRunner &runner, size_t lanes, const Settings &settings) {
    SequentialTest test(runner, lanes, settings);
    const std::optional<Comparison> early = test.run();
    return early ? *early : test.last_look();
}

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
    double next_speed() {
        level = 0.9 * level + walk * normal();
        return std::exp(level + jitter * normal());
    }
    void run(SimulatedSide &simulated) { simulated.run(random, next_speed(), wobble); }
};

/// Stands in for the commands of `prof compare --run`. Its budget is a number of pairs.
struct SimulatedRunner : PairRunner {
    DriftingMachine &machine;
    std::array<SimulatedSide, 2> sides;
    size_t most_pairs;
    Schedule schedule = Schedule::turns;
    double unlucky_share = 0; ///< Of the runs: those in which one function takes twice as long.
    size_t unlucky_batch = SIZE_MAX; ///< In which that holds for every run of the new side.
    size_t batches = 0;
    std::vector<size_t> busy_lanes;

    SimulatedRunner(DriftingMachine &used, const SimulatedSide &base, const SimulatedSide &next,
                    size_t pairs)
        : machine(used), sides{base, next}, most_pairs(pairs) {}

    void begin_batch() override {
        CHECK(busy_lanes.empty());
        batches++;
    }
    void start_pair(size_t lane, size_t first_side) override {
        busy_lanes.push_back(lane);
        if (schedule == Schedule::turns) {
            machine.run(sides[first_side]);
            machine.run(sides[1 - first_side]);
            return;
        }
        // Sides that share a CPU meet almost the same machine.
        const double speed = machine.next_speed();
        for (SimulatedSide &side : sides)
            side.run(machine.random, speed * std::exp(0.003 * machine.normal()), machine.wobble,
                     std::bernoulli_distribution(unlucky_share)(machine.random) ||
                             (&side == &sides[1] && batches - 1 == unlucky_batch)
                         ? 2
                         : 1);
    }
    size_t wait_for_pair() override {
        std::ranges::shuffle(busy_lanes, machine.random);
        const size_t lane = busy_lanes.back();
        busy_lanes.pop_back();
        return lane;
    }
    bool is_another_pair_wanted() const override { return sides[0].measurement.runs < most_pairs; }
    Measurement measure(size_t side, const std::vector<size_t> &pairs) const override {
        return sides[side].of_runs(pairs);
    }
};

Comparison run_until_settled(DriftingMachine &machine, const SimulatedSide &base,
                             const SimulatedSide &next, size_t most_pairs, Settings settings = {}) {
    SimulatedRunner runner(machine, base, next, most_pairs);
    settings.schedule = runner.schedule;
    return compare_sequentially(runner, 1, settings);
}

/// On three CPUs, whose pairs end in any order.
Comparison run_together(DriftingMachine &machine, const Program &next, double unlucky_share,
                        Settings settings = {}) {
    SimulatedRunner runner(machine, SimulatedSide(stages), SimulatedSide(next), 20);
    settings.schedule = runner.schedule = Schedule::together;
    runner.unlucky_share = unlucky_share;
    return compare_sequentially(runner, 3, settings);
}

Comparison record_separately(DriftingMachine &machine, SimulatedSide base, SimulatedSide next,
                             size_t runs) {
    for (SimulatedSide *side : {&base, &next}) {
        machine.level = 0.03 * machine.normal();
        while (side->measurement.runs < runs)
            machine.run(*side);
    }
    return compare(base.measurement, next.measurement, {});
}

struct Tally {
    int outcomes[3] = {};
    int with_missed_interval = 0; ///< Comparisons in which any interval excludes "no change".
    int with_strays = 0;
    size_t runs = 0;

    void add(const Comparison &comparison) {
        outcomes[static_cast<int>(comparison.outcome)]++;
        runs += comparison.base.runs;
        with_strays += std::ranges::count(comparison.problems, "stray-runs", &Problem::code) > 0;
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
    const SimulatedSide program(large_program());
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
    const SimulatedSide program(stages);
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
    const SimulatedSide program(large_program());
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
    const SimulatedSide base(stages), next(scaled(stages, 1.1, "main/checksum"));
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
        tally.add(run_until_settled(machine, SimulatedSide(stages),
                                    SimulatedSide(scaled(stages, 1.1)), 20));
    CHECK(tally[Outcome::regression] >= 195);
    CHECK(tally[Outcome::pass] == 0);
}

TEST_CASE("a regression just above the thresholds passes no more often than claimed") {
    DriftingMachine machine;
    for (const char *slower : {"main/tokenize", "main"}) {
        Tally tally;
        for (int trial = 0; trial < 400; trial++)
            tally.add(run_until_settled(machine, SimulatedSide(stages),
                                        SimulatedSide(scaled(stages, 1.051, slower)), 20));
        MESSAGE(tally[Outcome::pass], " passes");
        CHECK(tally[Outcome::pass] <= 20);
    }
}

TEST_CASE("under own callers and over library code, the error rates hold, and moved work passes") {
    Program layered{{"main/report", 200}};
    for (const auto &[path, cost] : stages) {
        const std::string stage = "main/run/pipeline" + path.substr(path.find('/'));
        layered = with(layered, {{stage, cost / 2}, {stage + "/lib_copy", cost / 2}});
    }
    const std::string checksum = "main/run/pipeline/checksum", encode = "main/run/pipeline/encode";
    DriftingMachine machine;
    const auto run = [&](const Program &next) {
        return run_until_settled(machine, SimulatedSide(layered), SimulatedSide(next), 20);
    };
    Tally unchanged, marginal, moved, separate;
    int found = 0;
    for (int trial = 0; trial < 200; trial++) {
        unchanged.add(run(layered));
        marginal.add(run(scaled(layered, 1.051, "main/run/pipeline/tokenize")));
        moved.add(run(with(layered, {{checksum, 160}, {encode, 15}})));
        const Comparison slower = run(scaled(layered, 1.3, checksum + '/'));
        found += slower.functions[0].name == "checksum" && slower.functions[0].is_regression();
        separate.add(record_separately(machine, SimulatedSide(layered),
                                       SimulatedSide(scaled(layered, 1.2, checksum)), 1));
    }
    MESSAGE("unchanged: ", unchanged[Outcome::regression], " alarms, ", unchanged[Outcome::pass],
            " passes; marginal: ", marginal[Outcome::pass],
            " passes; moved: ", moved[Outcome::regression], " alarms, ", moved[Outcome::pass],
            " passes; ", found, " found; from one run, ", separate[Outcome::pass], " passes");
    CHECK(unchanged[Outcome::regression] <= 2);
    CHECK(unchanged[Outcome::pass] >= 180);
    CHECK(marginal[Outcome::pass] <= 10);
    CHECK(moved[Outcome::regression] <= 2);
    CHECK(moved[Outcome::pass] >= 160);
    CHECK(found >= 190);
    CHECK(separate[Outcome::pass] <= 2);
}

TEST_CASE("when most of the program gets faster, the rest does not look slower") {
    DriftingMachine machine;
    const Program lopsided{{"main/solve", 800}, {"main/read", 120}, {"main/write", 80}};
    Tally tally;
    for (const size_t runs : {1, 8})
        for (const double factor : {0.6, 0.85, 0.92})
            for (int trial = 0; trial < 100; trial++)
                tally.add(record_separately(machine, SimulatedSide(lopsided),
                                            SimulatedSide(scaled(lopsided, factor, "main/solve")),
                                            runs));
    MESSAGE(tally[Outcome::regression], " alarms");
    CHECK(tally[Outcome::regression] <= 6);
}

TEST_CASE("two noisy pairs are enough to find a program that takes twice as long") {
    DriftingMachine machine;
    Tally tally;
    for (int trial = 0; trial < 100; trial++)
        tally.add(
            run_until_settled(machine, SimulatedSide(stages), SimulatedSide(scaled(stages, 2)), 2));
    CHECK(tally[Outcome::regression] >= 90);
}

TEST_CASE("the runs that an inconclusive verdict asks for usually settle it") {
    DriftingMachine machine;
    int asked = 0, settled = 0;
    for (int trial = 0; trial < 100; trial++) {
        const SimulatedSide program(stages, 1);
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
        found += changes(run_until_settled(machine, SimulatedSide(base, 4),
                                           SimulatedSide(scaled(base, 2, "main/checksum"), 4), 40))
                     .find("checksum slower") != std::string::npos;
    CHECK(found >= 98);
}

TEST_CASE("coarse samples do not make an early stop blame the caller of a slower function") {
    DriftingMachine machine;
    SimulatedSide base(stages, 4), next(scaled(stages, 1.5, "main/checksum"), 4);
    base.has_exact_whole = next.has_exact_whole = true;
    int found = 0;
    for (int trial = 0; trial < 200; trial++) {
        SimulatedRunner runner(machine, base, next, 40);
        runner.schedule = Schedule::together;
        const Comparison comparison =
            compare_sequentially(runner, 2, {.schedule = runner.schedule});
        found += comparison.functions[0].name == "checksum" &&
                 comparison.functions[0].is_regression() &&
                 !comparison.functions[1].is_regression();
    }
    MESSAGE(found, " found");
    CHECK(found >= 196);
}

TEST_CASE("chance in the samples of a much slower function is not blamed on its caller") {
    DriftingMachine machine{.walk = 0, .jitter = 0.005, .wobble = 0};
    const Program brief = scaled(stages, 0.13);
    SimulatedSide base(brief, 4), next(scaled(brief, 7, "main/checksum"), 4);
    base.has_exact_whole = next.has_exact_whole = true;
    int callers = 0, culprits = 0;
    for (int trial = 0; trial < 2000; trial++)
        for (const FunctionFinding &function :
             record_separately(machine, base, next, 6).functions) {
            callers += function.name == "main" && function.is_regression();
            culprits += function.name == "checksum" && function.is_regression();
        }
    MESSAGE(callers, " callers were blamed");
    CHECK(callers <= 4);
    CHECK(culprits == 2000);
}

TEST_CASE("a small, steady regression does not end the runs while a large, erratic one is open") {
    DriftingMachine machine;
    const Program base = with(stages, {{"main/buffer", 5}});
    const Program next = with(base, {{"main/buffer", 200}, {"main/emit", 150}});
    int named_first = 0;
    for (int trial = 0; trial < 100; trial++) {
        SimulatedRunner runner(machine, SimulatedSide(base), SimulatedSide(next), 20);
        runner.schedule = Schedule::together;
        runner.unlucky_share = 0.5;
        const Comparison comparison =
            compare_sequentially(runner, 1, {.schedule = runner.schedule});
        named_first += comparison.functions[0].name == "buffer";
    }
    CHECK(named_first >= 95);
}

TEST_CASE("sharing a CPU, an unchanged program raises few alarms, with unlucky runs or without") {
    DriftingMachine machine;
    for (const double unlucky_share : {0.0, 0.03}) {
        Tally usual, strict;
        for (int trial = 0; trial < 200; trial++) {
            usual.add(run_together(machine, stages, unlucky_share));
            strict.add(
                run_together(machine, stages, unlucky_share, {.fail_above = 0, .min_effect = 0}));
        }
        MESSAGE(usual[Outcome::pass], " passes, ", usual.runs, " pairs, ", usual.with_strays,
                " with strays; without thresholds ", strict[Outcome::regression], " alarms, ",
                strict.with_missed_interval, " with a missed interval");
        CHECK(usual[Outcome::regression] == 0);
        CHECK(usual[Outcome::pass] >= 180);
        CHECK((usual.with_strays > 20) == (unlucky_share > 0));
        CHECK(strict[Outcome::regression] <= 2);
        CHECK(strict.with_missed_interval <= 4);
    }
}

TEST_CASE("sharing a CPU, leaving out stray pairs hides no regression") {
    DriftingMachine machine;
    int found = 0;
    Tally marginal;
    for (int trial = 0; trial < 200; trial++) {
        const Comparison slower = run_together(machine, scaled(stages, 1.1, "main/checksum"), 0.03);
        found += slower.functions[0].name == "checksum" && slower.functions[0].is_regression() &&
                 !slower.functions[1].is_regression();
        marginal.add(run_together(machine, scaled(stages, 1.051, "main/checksum"), 0.03));
    }
    MESSAGE(found, " found; just above the thresholds, ", marginal[Outcome::pass], " passes");
    CHECK(found >= 180);
    CHECK(marginal[Outcome::pass] <= 10);
}

TEST_CASE("code that lies badly in memory for a whole batch raises no alarm") {
    DriftingMachine machine;
    for (size_t trial = 0; trial < 48; trial++) {
        SimulatedRunner runner(machine, SimulatedSide(stages), SimulatedSide(stages), 24);
        runner.schedule = Schedule::together;
        runner.unlucky_batch = trial / 4 % 3;
        CHECK(compare_sequentially(runner, 1 + trial % 4, {.schedule = runner.schedule}).outcome !=
              Outcome::regression);
    }
}

TEST_CASE("a look takes no pair that started after one that is still running") {
    // The first pair of a batch outlasts the others.
    struct SlowFirstPair : SimulatedRunner {
        using SimulatedRunner::SimulatedRunner;
        size_t wait_for_pair() override {
            const size_t lane = busy_lanes.back();
            busy_lanes.pop_back();
            return lane;
        }
        Measurement measure(size_t side, const std::vector<size_t> &pairs) const override {
            CHECK(busy_lanes.empty());
            return SimulatedRunner::measure(side, pairs);
        }
    };
    DriftingMachine machine;
    SlowFirstPair runner(machine, SimulatedSide(stages), SimulatedSide(scaled(stages, 2)), 12);
    CHECK(compare_sequentially(runner, 2, {.schedule = Schedule::turns}).base.runs == 4);
}

TEST_CASE("the looks together spend the risk of one") {
    AlphaSpending rule;
    double spent = 0;
    for (size_t pairs = 1; pairs < 1000; pairs++)
        spent += rule.is_look_due(pairs) ? rule.spend_on_early_look(pairs).interval : 0;
    CHECK(spent + rule.remaining().interval == doctest::Approx(Risk().interval));
    CHECK(rule.remaining().interval >= Risk().interval / 2);
}

} // namespace prof::compare::testing
