#include "output/report/shown_table.hpp"

#include "base/escape.hpp"
#include "base/text_width.hpp"

#include <algorithm>
#include <cmath>
#include <fmt/format.h>
#include <ostream>

namespace prof::report {
namespace {

constexpr size_t bar_width = 8, narrowest_text = 8, comfortable_name = 36;
constexpr size_t share_width = 5;
constexpr double hot_share = 0.2, warm_share = 0.05;

bool is_bar(const ShownColumn &column) {
    return column.look == Column::Look::bar;
}
bool is_name(const ShownColumn &column) {
    return column.look == Column::Look::name || column.look == Column::Look::code;
}

std::string bar_text(double share) {
    constexpr const char *eighths[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
    const long length = std::lround(std::clamp(share, 0.0, 1.0) * bar_width * 8);
    std::string text;
    for (long full = length / 8; full > 0; full--)
        text += "█";
    return text + eighths[length % 8];
}

class TableLayout {
public:
    TableLayout(ShownTable table, const Screen &screen)
        : table_(std::move(table)), screen_(screen) {
        for (ShownEntry &entry : table_.entries)
            for (ShownCell &cell : entry.cells) {
                cell.text = terminal_text(cell.text);
                std::ranges::transform(cell.items, cell.items.begin(), terminal_text);
            }
        ShownEntry headings{.is_faint = true};
        for (ShownColumn &column : table_.columns)
            headings.cells.push_back({terminal_text(column.heading)});
        table_.entries.insert(table_.entries.begin(), std::move(headings));
        measure();
        fit();
    }

    void write(std::ostream &out) const {
        for (const ShownEntry &entry : table_.entries)
            write_entry(entry, out);
    }

private:
    void measure() {
        widths_.resize(table_.columns.size());
        for (size_t index = 0; index < widths_.size(); index++) {
            const ShownColumn &column = table_.columns[index];
            for (const ShownEntry &entry : table_.entries)
                widths_[index] =
                    std::max(widths_[index], text_width(entry.cells[index].text) +
                                                 (is_name(column) ? text_width(entry.guide) : 0));
            // A percentage keeps its width, so that tables line up.
            if (column.look == Column::Look::share)
                widths_[index] = std::max(widths_[index], share_width);
            if (is_bar(column))
                widths_[index] = screen_.is_terminal ? bar_width : 0;
        }
    }

    size_t gap_before(size_t index) const {
        if (index == 0)
            return 1;
        return table_.columns[index].is_number || is_bar(table_.columns[index - 1]) ? 2 : 3;
    }

    size_t excess() const {
        size_t used = 0;
        for (size_t index = 0; index < widths_.size(); index++)
            used += widths_[index] ? gap_before(index) + widths_[index] : 0;
        return used - std::min(used, screen_.width);
    }

    /// Takes from the widest text, where a name counts for half.
    void narrow_text(size_t narrowest_name) {
        const auto spare = [&](size_t index) -> size_t {
            const ShownColumn &column = table_.columns[index];
            if (column.is_number ||
                widths_[index] <= (is_name(column) ? narrowest_name : narrowest_text))
                return 0;
            return widths_[index] * (is_name(column) ? 1 : 2);
        };
        for (size_t &width : widths_)
            width = std::min(width, screen_.width);
        for (size_t left = excess(); left > 0; left--) {
            size_t widest = 0;
            for (size_t index = 1; index < widths_.size(); index++)
                widest = spare(index) > spare(widest) ? index : widest;
            if (spare(widest) == 0)
                return;
            widths_[widest]--;
        }
    }

    /// Bars go before names get cramped, and whole columns go last, from the right.
    void fit() {
        const std::vector<size_t> wanted = widths_;
        narrow_text(comfortable_name);
        if (excess() == 0)
            return;
        for (size_t index = 0; index < widths_.size(); index++)
            widths_[index] = is_bar(table_.columns[index]) ? 0 : wanted[index];
        narrow_text(2 * narrowest_text);
        for (size_t index = widths_.size(); index-- > 0 && excess() > 0;)
            if (!is_name(table_.columns[index]))
                widths_[index] = 0;
    }

    std::vector<std::string> name_lines(const ShownEntry &entry, size_t index) const {
        const ShownCell &cell = entry.cells[index];
        const size_t width = widths_[index];
        const std::string guide = clip_start(entry.guide, width / 2);
        if (cell.items.empty())
            return {guide + clip_middle(cell.text, width - text_width(guide))};
        const std::string &separator = table_.columns[index].separator;
        const std::string below = clip_start(entry.guide_below, width / 2) + separator.substr(1);
        std::vector<std::string> lines;
        for (const std::string &item : cell.items) {
            if (!lines.empty() && text_width(lines.back() + separator + item) <= width) {
                lines.back() += separator + item;
                continue;
            }
            const std::string &start = lines.empty() ? guide : below;
            lines.push_back(start + clip_middle(item, width - std::min(width, text_width(start))));
        }
        return lines;
    }

    std::vector<std::string> cell_lines(const ShownEntry &entry, size_t index) const {
        const ShownColumn &column = table_.columns[index];
        const ShownCell &cell = entry.cells[index];
        if (column.look == Column::Look::name)
            return name_lines(entry, index);
        if (is_bar(column))
            return {bar_text(cell.share)};
        const std::string text = clip_end(cell.text, widths_[index]);
        return {column.is_number ? pad_left(text, widths_[index]) : text};
    }

    Ink ink_of(const ShownEntry &entry, size_t index) const {
        if (entry.is_faint)
            return Ink::faint;
        if (is_bar(table_.columns[index]))
            return Ink::bar;
        const double share = entry.cells[index].share;
        return share >= hot_share ? Ink::hot : share >= warm_share ? Ink::warm : Ink::plain;
    }

    void write_entry(const ShownEntry &entry, std::ostream &out) const {
        std::vector<std::string> lines(1);
        std::vector<size_t> ends(1);
        size_t start = 0;
        for (size_t index = 0; index < widths_.size(); index++) {
            if (widths_[index] == 0)
                continue;
            start += gap_before(index);
            const std::vector<std::string> texts = cell_lines(entry, index);
            lines.resize(std::max(lines.size(), texts.size()));
            ends.resize(lines.size());
            for (size_t line = 0; line < texts.size(); line++) {
                const std::string text =
                    texts[line].substr(0, texts[line].find_last_not_of(' ') + 1);
                if (text.empty())
                    continue;
                lines[line].append(start - std::min(start, ends[line]), ' ');
                lines[line] += painted(screen_, ink_of(entry, index), text);
                ends[line] = start + text_width(text);
            }
            start += widths_[index];
        }
        for (const std::string &line : lines)
            out << line << '\n';
    }

    ShownTable table_;
    const Screen &screen_;
    std::vector<size_t> widths_; ///< 0 for a column that is left out.
};

} // namespace

std::string painted(const Screen &screen, Ink ink, const std::string &text) {
    constexpr int codes[] = {0, 1, 2, 31, 33, 36}; // ANSI, in the order of `Ink`.
    if (!screen.has_colour || ink == Ink::plain)
        return text;
    return fmt::format("\x1b[{}m{}\x1b[0m", codes[static_cast<int>(ink)], text);
}

void write_wrapped(const std::string &text, size_t indent, Ink ink, const Screen &screen,
                   std::ostream &out) {
    if (text.empty())
        return;
    for (const std::string &line :
         wrap_words(terminal_text(text), std::max(screen.width, indent + 20) - indent))
        out << std::string(indent, ' ') << painted(screen, ink, line) << '\n';
}

void write_text_table(ShownTable table, const Screen &screen, std::ostream &out) {
    TableLayout(std::move(table), screen).write(out);
}

} // namespace prof::report
