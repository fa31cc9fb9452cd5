#include "compare/suite.hpp"

#include "compare/benchmark.hpp"
#include "compare/suite_verdict.hpp"
#include "symbols/elf/elf_file.hpp"

#include <algorithm>
#include <fmt/format.h>
#include <list>

namespace prof::compare {
namespace {

/// Fewer would say nothing about the noise.
constexpr size_t least_benchmark_pairs = 3;

std::optional<Suite> recognized_suite(const FinalCall &call) {
    const std::unique_ptr<ElfFile> program = ElfFile::open(call.file);
    for (const Harness &harness : known_harnesses())
        if (harness.driver && program)
            if (std::unique_ptr<Driver> driver = harness.driver(call.words, program->bytes()))
                return Suite{&harness, call, std::move(driver)};
    return {};
}

Suite suite_of(const std::string &command) {
    for (const FinalCall &call : final_calls(command))
        if (std::optional<Suite> suite = recognized_suite(call))
            return std::move(*suite);
    return {};
}

void list_benchmarks(Session &session, size_t side, Suite &suite) {
    session.task = "Listing the benchmarks";
    suite.names = suite.driver->list([&](const Invocation &invocation) {
        PlannedRun planned = session.plan(side, {});
        suite.add_program(session, invocation, planned);
        planned.may_fail = true;
        std::optional<std::string> listing;
        planned.read_output = [&](const PlannedRun &run, const std::string &output) {
            if (!run.has_failed)
                listing = output;
        };
        session.run_alone(planned);
        return listing;
    });
}

class SuiteRunner {
public:
    SuiteRunner(Session &session, const std::array<Suite, 2> &suites)
        : session_(session), suites_(suites), settings_(session.settings) {
        std::array<std::map<std::string, int>, 2> listed;
        for (const size_t side : both_sides)
            for (const std::string &name : suites[side].names)
                listed[side][name]++;
        std::set<std::string> seen;
        for (const size_t side : {1U, 0U})
            for (const std::string &name : suites[side].names)
                if (seen.insert(name).second)
                    entries_.push_back({{.name = name}, {listed[0][name], listed[1][name]}});
        const auto count = static_cast<double>(entries_.size());
        // Room for some twenty pairs each, the harness's calibration included.
        seconds_ = std::clamp(static_cast<double>(session.trial.budget_ns) / second / count / 60,
                              0.02, 0.2);
        // Any benchmark can raise a false alarm, but a pass needs them all.
        settings_.risk.interval /= count;
        settings_.per = "iteration";
        settings_.least_growth = next_to_no_work;
        settings_.may_choose_nothing = true;
    }

    std::optional<Comparison> run() {
        // Each gets an equal share of the time that is left, and then those still open get more.
        for (bool has_run = true; has_run;) {
            has_run = false;
            auto open = std::ranges::count(entries_, true, &Entry::is_open);
            for (Entry &entry : entries_)
                if (entry.is_open)
                    has_run |= advance(entry, open--);
        }
        if (is_foreign_)
            return {};
        std::vector<BenchmarkResult> results;
        for (Entry &entry : entries_) {
            if (entry.is_open)
                settle(entry, entry.runs->last_look());
            if (!entry.result.name.empty())
                results.push_back(std::move(entry.result));
        }
        if (results.empty())
            return {};
        return suite_verdict(std::move(results), suites_[1].harness->name, session_.metric,
                             session_.settings);
    }

private:
    struct Entry {
        BenchmarkResult result; ///< Without a name, if it is no benchmark after all.
        std::array<int, 2> listings;
        bool is_open = true;
        std::optional<Benchmark> benchmark;
        std::unique_ptr<PairedRuns> runs;
    };

    /// Whether it ran. `open` counts it and those that follow it in this round.
    bool advance(Entry &entry, ptrdiff_t open) try {
        const int64_t budget_ns = session_.trial.budget_ns, now_ns = session_.spent_ns();
        if (is_foreign_ || (entry.runs ? !entry.runs->has_time_for_pair(budget_ns) : !start(entry)))
            return false;
        std::optional<Comparison> verdict =
            entry.runs->run_until(now_ns + (budget_ns - now_ns) / open, least_benchmark_pairs);
        if (verdict ||
            (entry.runs->has_time_for_pair(budget_ns) && (verdict = entry.runs->look_so_far())))
            settle(entry, std::move(*verdict));
        return true;
    } catch (const NoTiming &missing) {
        session_.recorder().end_all();
        give_up(entry, missing);
        return true;
    }

    /// False if there is nothing to compare.
    bool start(Entry &entry) {
        BenchmarkResult &result = entry.result;
        if (std::ranges::max(entry.listings) > 1)
            throw NoTiming{NoTiming::Cause::failure, 1,
                           "its name is not its alone, so it cannot run by itself"};
        Benchmark &benchmark = entry.benchmark.emplace(session_, suites_, result.name, seconds_);
        for (const size_t side : both_sides)
            if (entry.listings[side] > 0)
                benchmark.run_dry(side);
        if (std::ranges::min(entry.listings) == 0) {
            result.verdict = entry.listings[0] == 0 ? Verdict::added : Verdict::gone;
            return entry.is_open = false;
        }
        entry.runs = std::make_unique<PairedRuns>(session_, benchmark, settings_);
        return has_answered_ = true;
    }

    static void settle(Entry &entry, Comparison comparison) {
        std::ranges::copy(entry.benchmark->remarks(), std::back_inserter(comparison.problems));
        entry.result.comparison = std::make_shared<const Comparison>(std::move(comparison));
        entry.is_open = false;
    }

    void give_up(Entry &entry, const NoTiming &missing) {
        entry.is_open = false;
        is_foreign_ = missing.cause == NoTiming::Cause::no_answer && !has_answered_;
        if (missing.cause == NoTiming::Cause::no_benchmark &&
            (missing.side == 0 || entry.listings[0] == 0)) {
            entry.result.name.clear();
            return;
        }
        // One that the base cannot run either, as for want of a processor's feature, is no loss.
        const bool has_no_base = !entry.runs && (missing.side == 0 || entry.listings[0] == 0);
        entry.result.failure =
            Problem{"benchmark-failed",
                    fmt::format("{} has no result for {}: {}", entry.result.name,
                                missing.side == 0 ? "base" : "new", missing.reason),
                    has_no_base ? Problem::Weight::remark : Problem::Weight::bars_pass};
    }

    Session &session_;
    const std::array<Suite, 2> &suites_;
    Settings settings_;
    double seconds_ = 0;
    std::list<Entry> entries_;
    bool has_answered_ = false;
    bool is_foreign_ = false; ///< The program holds the harness, but does not take its options.
};

} // namespace

std::optional<Comparison> compare_benchmarks(Session &session) {
    std::array<Suite, 2> suites{suite_of(session.command(0)), suite_of(session.command(1))};
    if (!suites[0].harness || suites[0].harness != suites[1].harness)
        return {};
    for (const size_t side : both_sides)
        list_benchmarks(session, side, suites[side]);
    if (suites[0].names.empty() || suites[1].names.empty())
        return {};
    return SuiteRunner(session, suites).run();
}

} // namespace prof::compare
