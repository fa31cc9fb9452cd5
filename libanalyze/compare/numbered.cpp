#include "compare/numbered.hpp"

#include "base/wording.hpp"

#include <algorithm>
#include <array>

namespace prof::compare {
namespace {

/// What stands before a number of GCC's, clang's, rustc's or Go's.
constexpr std::string_view number_marks[] = {"#",         "{lambda:",         "$_",
                                             "._omp_fn.", "omp_outlined..",   "omp_outlined.",
                                             "_debug__.", "omp_task_entry..", "omp_task_entry.",
                                             ".func"};
constexpr size_t most_siblings = 200; ///< Aligning takes the square of their number.

/// The first of clang's outlined functions has no number, and so no dot before one.
std::string without_numbers(std::string_view name) {
    std::string rest;
    for (size_t at = 0; at < name.size();) {
        const size_t end = std::min(name.find_first_not_of("0123456789", at), name.size());
        if (end == at || std::ranges::none_of(number_marks, [&](std::string_view mark) {
                return rest.ends_with(mark);
            }))
            rest += name.substr(at, std::max<size_t>(end - at, 1));
        at = std::max(end, at + 1);
    }
    return rest.substr(0, rest.find_last_not_of('.') + 1);
}

using Siblings = std::vector<const MeasuredFunction *>;

/// Mostly the share of the siblings' cost that the two have in common. A line or a name only breaks
/// a tie, since a new sibling takes over both from the one that it pushes down.
double likeness(const MeasuredFunction &left, const MeasuredFunction &right, double all) {
    const double less = std::min(left.total.mean(), right.total.mean()),
                 more = std::max(left.total.mean(), right.total.mean());
    return less * less / more / all +
           0.002 * (1 + (left.line == right.line) + (left.full_name == right.full_name));
}

/// The most alike pairing that keeps both orders. Null stands for no partner.
std::vector<std::array<const MeasuredFunction *, 2>> align(const Siblings &left,
                                                           const Siblings &right) {
    double all = 0;
    for (const MeasuredFunction *function : left)
        all += function->total.mean();
    std::vector best(left.size() + 1, std::vector<double>(right.size() + 1));
    for (size_t i = left.size(); i-- > 0;)
        for (size_t j = right.size(); j-- > 0;)
            best[i][j] = std::max({best[i + 1][j], best[i][j + 1],
                                   best[i + 1][j + 1] + likeness(*left[i], *right[j], all)});
    std::vector<std::array<const MeasuredFunction *, 2>> pairs;
    for (size_t i = 0, j = 0; i < left.size() || j < right.size();)
        if (i < left.size() && best[i][j] == best[i + 1][j])
            pairs.push_back({left[i++], nullptr});
        else if (j < right.size() && best[i][j] == best[i][j + 1])
            pairs.push_back({nullptr, right[j++]});
        else
            pairs.push_back({left[i++], right[j++]});
    return pairs;
}

/// Siblings in several modules are copies, which the modules' names tell apart.
bool can_align(const Siblings &siblings) {
    return !siblings.empty() && siblings.size() <= most_siblings &&
           std::ranges::all_of(siblings, [&](const MeasuredFunction *function) {
               return function->module == siblings.front()->module;
           });
}

} // namespace

std::vector<NumberedPair> pair_by_place(const std::vector<MeasuredFunction> &base,
                                        const std::vector<MeasuredFunction> &next) {
    std::map<std::string, std::array<Siblings, 2>> families;
    for (const size_t side : {0U, 1U})
        for (const MeasuredFunction &function : side == 0 ? base : next) {
            const std::string &name = function.longest_name();
            if (name.find_first_of("#$.{") == name.npos)
                continue;
            if (const std::string rest = without_numbers(name);
                rest != name || rest.ends_with("_debug__") || rest.ends_with("omp_outlined"))
                families[rest + '\n' + base_name(function.file)][side].push_back(&function);
        }

    std::vector<NumberedPair> pairs;
    for (auto &[name, sides] : families) {
        for (Siblings &siblings : sides)
            std::ranges::sort(siblings, {}, [](const MeasuredFunction *function) {
                return std::tuple(function->line, function->full_name.size(),
                                  std::string_view(function->full_name));
            });
        if (!can_align(sides[0]) || !can_align(sides[1]) ||
            std::ranges::equal(sides[0], sides[1], {}, &FunctionName::full_name,
                               &FunctionName::full_name))
            continue;
        for (const auto &[left, right] : align(sides[0], sides[1]))
            pairs.push_back({left ? static_cast<uint32_t>(left - base.data()) : nobody,
                             right ? static_cast<uint32_t>(right - next.data()) : nobody});
    }
    return pairs;
}

} // namespace prof::compare
