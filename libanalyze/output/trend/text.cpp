#include "base/escape.hpp"
#include "base/text_width.hpp"
#include "output/comparison/wording.hpp"
#include "output/report/shown_table.hpp"
#include "output/trend/formats.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <fmt/format.h>
#include <ostream>

namespace prof::compare {
namespace {

/// From the lowest cost to the highest. Where steps share a letter, it shows the last.
std::string sparkline(const std::vector<double> &costs) {
    constexpr const char *blocks[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    const size_t width = std::min<size_t>(costs.size(), 20);
    const auto [lowest, highest] = std::ranges::minmax(costs);
    // Noise must not fill the whole height.
    const double range = std::max({highest - lowest, 0.02 * highest, 1.0});
    std::string line;
    for (size_t letter = 1; letter <= width; letter++)
        line +=
            blocks[std::lround(7 * (costs[letter * costs.size() / width - 1] - lowest) / range)];
    return line;
}

std::string change_between(double before, double after) {
    return before > 0 ? format_change(after / before - 1) : "";
}

class TrendPrinter {
public:
    TrendPrinter(const Trend &trend, const report::Screen &screen, std::ostream &out)
        : trend_(trend), screen_(screen), out_(out) {}

    void run() {
        using report::Ink;
        constexpr Ink inks[] = {Ink::bold, Ink::hot, Ink::warm};
        const Outcome outcome = trend_.overall.outcome;
        wrap(fmt::format("{}: {}", name_of(outcome), reason(trend_)), 0,
             inks[static_cast<int>(outcome)]);
        wrap(circumstances(trend_), 0, Ink::plain);
        wrap(own_code_line(trend_.overall), 0, Ink::faint);
        write_tracks();
        write_steps();
        const std::vector<Warning> warnings = trend_warnings(trend_);
        out_ << (warnings.empty() ? "" : "\n");
        for (const Warning &warning : warnings)
            wrap("warning: " + warning.message, 0, Ink::warm);
    }

private:
    /// A name, three numbers and a last word.
    struct Row {
        std::array<std::string, 5> cells;
        report::Ink ink = report::Ink::plain;
        std::vector<std::string> details;
    };

    std::string quantity(double cost) const {
        return format_quantity(std::llround(cost), trend_.overall.metric.unit);
    }

    void wrap(const std::string &text, size_t indent, report::Ink ink) {
        write_wrapped(text, indent, ink, screen_, out_);
    }

    void write_rows(std::vector<Row> rows) {
        std::array<size_t, 5> widths{};
        for (Row &row : rows)
            for (size_t column = 0; column < widths.size(); column++)
                widths[column] =
                    std::max(widths[column],
                             text_width(row.cells[column] = terminal_text(row.cells[column])));
        const size_t rest = widths[1] + widths[2] + widths[3] + widths[4] + 8;
        widths[0] = std::min(widths[0], std::max(screen_.width, rest + 16) - rest);
        out_ << '\n';
        for (const Row &row : rows) {
            std::string text = pad_right(clip_middle(row.cells[0], widths[0]), widths[0]);
            for (size_t column = 1; column < 4; column++)
                text += "  " + pad_left(row.cells[column], widths[column]);
            text += "  " + row.cells[4];
            text.erase(text.find_last_not_of(' ') + 1);
            out_ << painted(screen_, row.ink, text) << '\n';
            for (const std::string &detail : row.details)
                wrap(detail, 4, report::Ink::faint);
        }
    }

    void write_tracks() {
        constexpr size_t most_functions = 15;
        std::vector<Row> rows{
            {{"function", "first", "last", "change", "history"}, report::Ink::faint}};
        const auto add = [&](const Track &track) {
            const std::vector<double> &costs = track.costs();
            rows.push_back({{track.name, quantity(costs.front()), quantity(costs.back()),
                             change_between(costs.front(), costs.back()), sparkline(costs)},
                            track.overall.is_regression() ? report::Ink::hot : report::Ink::plain});
            for (const TrendChange &change : track.changes)
                rows.back().details.push_back(change_sentence(trend_, change));
        };
        add(trend_.total);
        const size_t shown = std::min(trend_.functions.size(), most_functions);
        for (size_t index = 0; index < shown; index++)
            add(trend_.functions[index]);
        write_rows(std::move(rows));
        if (shown < trend_.functions.size())
            wrap(fmt::format("{} more changed; --json lists all", trend_.functions.size() - shown),
                 0, report::Ink::faint);
        else if (shown == 0)
            wrap("no function changed", 0, report::Ink::faint);
    }

    void write_steps() {
        const std::vector<double> &costs = trend_.total.self;
        std::vector<Row> rows{
            {{"step", "total", "change", "since first", "gate"}, report::Ink::faint}};
        rows.push_back({{trend_.steps[0].label, quantity(costs[0])}});
        for (size_t index = 1; index < costs.size(); index++) {
            const Outcome outcome = trend_.steps[index].outcome.value_or(Outcome::pass);
            rows.push_back(
                {{trend_.steps[index].label, quantity(costs[index]),
                  change_between(costs[index - 1], costs[index]),
                  change_between(costs[0], costs[index]), std::string(name_of(outcome))},
                 outcome == Outcome::regression ? report::Ink::hot : report::Ink::plain});
        }
        write_rows(std::move(rows));
    }

    const Trend &trend_;
    const report::Screen &screen_;
    std::ostream &out_;
};

} // namespace

void write_trend_text(const Trend &trend, const report::Screen &screen, std::ostream &out) {
    TrendPrinter(trend, screen, out).run();
}

} // namespace prof::compare
