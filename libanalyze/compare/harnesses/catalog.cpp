#include "base/pattern.hpp"
#include "compare/harnesses/harness.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <fmt/format.h>
#include <fmt/ranges.h>

namespace prof::compare {
namespace {

constexpr Harness harness_catalog[] = {
    {.name = "Google Benchmark",
     .function = "benchmark::RunSpecifiedBenchmarks",
     .output = "Time             CPU   Iterations",
     .module = "libbenchmark.so",
     .command = " --benchmark_(min_time|filter|repetitions)=",
     .fixed = " --benchmark_(min_time=[0-9]+x|dry_run|list_tests)",
     .driver = google_benchmark_driver},
    {.name = "criterion",
     .function = "criterion::",
     .output = ": Warming up for ",
     .fixed = " --(test|list)( |$)",
     .driver = criterion_driver},
    {.name = "Catch2", .function = "Catch::Benchmark::", .output = "samples       iterations"},
    {.name = "nanobench", .function = "ankerl::nanobench::", .output = "|    err% |"},
    {.name = "divan",
     .function = "divan::",
     .output = "│ samples │ iters",
     .fixed = " --test( |$)"},
    {.name = "pytest-benchmark",
     .output = "Outliers: 1 Standard Deviation from Mean",
     .command = "py\\.?test[-.0-9]* .*bench",
     .fixed = " --benchmark-(disable|skip)( |$)"},
    {.name = "Rust's #[bench]", .function = "test::bench::iter", .output = " ns/iter (+/- "},
    {.name = "Go's testing.B",
     .function = "testing.(*B).",
     .command = " -test\\.bench[= ]",
     .fixed = "benchtime[= ][0-9]+x"},
    {.name = "JMH", .output = "# JMH version:", .command = "org\\.openjdk\\.jmh"},
};

bool is_command_like(const Measurement &side, std::string_view pattern) {
    const std::string line = fmt::format("{}", fmt::join(side.command, " "));
    return !pattern.empty() && !line.empty() &&
           matches_built_in_pattern(std::string(pattern), line);
}

/// A test program may hold a harness, and run no more of it than its constructors.
bool has_run(const Harness &harness, const Measurement &side) {
    const double least = 0.01 * side.whole.mean();
    return std::ranges::any_of(side.functions, [&](const MeasuredFunction &function) {
        return harness.owns(function) && (least == 0 || function.total.mean() > least);
    });
}

} // namespace

bool Harness::owns(const FunctionName &candidate) const {
    if (!module.empty() && candidate.module.starts_with(module))
        return true;
    // A return type may come first, and Rust names a trait's method `<Type as Trait>::method`.
    const std::string &full = candidate.longest_name();
    const size_t at = function.empty() ? full.npos : full.find(function);
    return at == 0 || (at != full.npos && (full[at - 1] == ' ' || full[at - 1] == '<'));
}

std::span<const Harness> known_harnesses() {
    return harness_catalog;
}

const Harness *self_timing_harness(const Measurement &side) {
    const bool is_baseline = side.is_charged && side.command.empty(); // Which says so itself.
    for (const Harness &harness : harness_catalog)
        if ((side.harness == harness.name || (!is_baseline && has_run(harness, side)) ||
             is_command_like(side, harness.command)) &&
            !is_command_like(side, harness.fixed))
            return &harness;
    return nullptr;
}

const Harness *harness_by_output(std::string_view output) {
    for (const Harness &harness : harness_catalog)
        if (!harness.output.empty() && holds_bytes(output, harness.output))
            return &harness;
    return nullptr;
}

bool holds_bytes(std::string_view bytes, std::string_view part) {
    return !bytes.empty() && memmem(bytes.data(), bytes.size(), part.data(), part.size());
}

std::string pattern_starting_with(std::string_view text) {
    std::string pattern = "^";
    for (const char character : text) {
        if (std::string_view(".[\\()*+?{|^$").find(character) != std::string_view::npos)
            pattern += '\\';
        pattern += character;
    }
    return pattern;
}

std::vector<std::string_view> output_lines(std::string_view output) {
    std::vector<std::string_view> lines;
    for (size_t start = 0, end = 0; start < output.size(); start = end + 1) {
        end = std::min(output.find('\n', start), output.size());
        const std::string_view line = output.substr(start, end - start);
        lines.push_back(line.substr(0, line.size() - line.ends_with('\r')));
    }
    return lines;
}

} // namespace prof::compare
