#include "base/escape.hpp"
#include "base/text_width.hpp"
#include "output/comparison/formats.hpp"
#include "output/comparison/wording.hpp"
#include "output/report/shown_table.hpp"

#include <algorithm>
#include <fmt/format.h>
#include <ostream>

namespace prof::compare {
namespace {

using report::Ink;

void write_findings_table(const std::vector<Line> &findings, const report::Screen &screen,
                          std::ostream &out) {
    const Finding no_finding;
    std::vector<Line> lines{{&no_finding, nullptr, "verdict", "function", "base", "new", "change",
                             "interval", "where", "cost"}};
    lines.insert(lines.end(), findings.begin(), findings.end());
    for (Line &line : lines)
        line.name = line.nested_name("  ");
    if (!lines.back().benchmark.empty())
        lines.front().name = "benchmark";
    const auto width_of = [&](std::string Line::*cell) {
        size_t width = 0;
        for (Line &line : lines)
            width = std::max(width, text_width(line.*cell = terminal_text(line.*cell)));
        return width;
    };
    const size_t verdict = width_of(&Line::verdict), cost = width_of(&Line::cost),
                 base = width_of(&Line::base), next = width_of(&Line::next),
                 change = width_of(&Line::change), interval = width_of(&Line::interval);
    const size_t numbers = verdict + cost + base + next + change + interval + 14;
    const size_t room = std::max(screen.width, numbers + 24) - numbers;
    const size_t where = std::min(width_of(&Line::where), room / 2),
                 name = std::min(width_of(&Line::name), room - where);

    for (const Line &line : lines) {
        std::string text = fmt::format(
            "{}  {}  {}  {}  {}  {}  {}  {}", pad_right(line.verdict, verdict),
            pad_right(clip_middle(line.name, name), name), pad_right(line.cost, cost),
            pad_left(line.base, base), pad_left(line.next, next), pad_left(line.change, change),
            pad_left(line.interval, interval), clip_start(line.where, where));
        text.erase(text.find_last_not_of(' ') + 1);
        out << painted(screen,
                       line.finding == &no_finding     ? Ink::faint
                       : line.finding->is_regression() ? Ink::hot
                                                       : Ink::plain,
                       text)
            << '\n';
        for (const std::string &detail : line.details)
            write_wrapped(detail, verdict + 4, Ink::faint, screen, out);
    }
}

} // namespace

void write_text(const Comparison &comparison, const report::Screen &screen, std::ostream &out) {
    constexpr size_t most_functions = 15;
    constexpr Ink inks[] = {Ink::bold, Ink::hot, Ink::warm};
    write_wrapped(fmt::format("{}: {}", name_of(comparison.outcome), reason(comparison)), 0,
                  inks[static_cast<int>(comparison.outcome)], screen, out);
    write_wrapped(circumstances(comparison), 0, Ink::plain, screen, out);
    write_wrapped(own_code_line(comparison), 0, Ink::faint, screen, out);
    out << '\n';
    const Excerpt shown = excerpt(comparison, most_functions);
    write_findings_table(shown.lines, screen, out);
    write_wrapped(shown.rest, 0, Ink::faint, screen, out);
    if (!comparison.problems.empty() || comparison.outcome == Outcome::inconclusive)
        out << '\n';
    for (const Problem &problem : comparison.problems) {
        const bool is_remark = problem.weight == Problem::Weight::remark;
        write_wrapped((is_remark ? "note: " : "warning: ") + problem.message, 0,
                      is_remark ? Ink::plain : Ink::warm, screen, out);
    }
    for (const Remedy &remedy : remedies(comparison)) {
        write_wrapped(remedy.text, 0, Ink::plain, screen, out);
        if (!remedy.command.empty()) // On one line, to be copied.
            out << "  " << terminal_text(remedy.command) << '\n';
    }
}

} // namespace prof::compare
