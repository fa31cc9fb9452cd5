#include "compare/matching.hpp"

#include "base/key_index.hpp"
#include "base/wording.hpp"
#include "compare/numbered.hpp"
#include "query/baseline.hpp"

#include <algorithm>
#include <set>
#include <unordered_map>

namespace prof::compare {
namespace {

std::string without_clone_suffix(std::string_view name) {
    for (const std::string_view suffix :
         {" [clone ", ".isra.", ".constprop.", ".part.", ".lto_priv.", ".llvm.", ".__uniq.",
          ".specialized.", ".cold."})
        name = name.substr(0, name.find(suffix));
    return std::string(name.ends_with(".cold") ? name.substr(0, name.size() - 5) : name);
}

/// Which parts of a function's identity must agree, in the order that they are tried.
struct MatchRule {
    bool module, file, full_name;
};
constexpr MatchRule match_rules[] = {
    {true, true, true},  {false, true, true},  {true, false, true},  {false, false, true},
    {true, true, false}, {false, true, false}, {false, false, false}};

std::string identity(const FunctionName &function, MatchRule rule, bool is_module_renamed = false) {
    return (rule.module && !is_module_renamed ? base_name(function.module) : "") + '\n' +
           (rule.file ? base_name(function.file) : "") + '\n' +
           (rule.full_name ? function.longest_name() : function.name);
}

/// The functions of one side that have a cost, with those that no rule can tell apart as one.
struct DistinctFunctions {
    std::vector<MeasuredFunction> functions;
    std::set<std::string> modules;
    std::vector<uint32_t> of_listed;
    std::vector<uint32_t> matched; ///< Each one's place among the matched functions.

    explicit DistinctFunctions(const Measurement &side) {
        std::unordered_map<std::string, uint32_t> known;
        for (MeasuredFunction listed : side.functions) {
            of_listed.push_back(nobody);
            modules.insert(base_name(listed.module));
            if (listed.total.mean() == 0)
                continue;
            listed.name = without_clone_suffix(listed.name);
            listed.full_name = without_clone_suffix(listed.full_name);
            for (LibraryShare &part : listed.library)
                part.share *= listed.self.mean(); // A cost from here on, so that clones add up.
            const auto [found, is_new] =
                known.try_emplace(identity(listed, match_rules[0]), functions.size());
            of_listed.back() = found->second;
            if (is_new) {
                functions.push_back(std::move(listed));
            } else {
                functions[found->second].self.add(listed.self);
                functions[found->second].total.add(listed.total);
                std::ranges::move(listed.library,
                                  std::back_inserter(functions[found->second].library));
            }
        }
        matched.assign(functions.size(), nobody);
    }

    /// `nobody` for an identity that several share. A module that the other side lacks is taken to
    /// be one that was renamed.
    std::map<std::string, uint32_t> unmatched_by(MatchRule rule,
                                                 const DistinctFunctions &other) const {
        std::map<std::string, uint32_t> unmatched;
        for (uint32_t index = 0; index < functions.size(); index++) {
            if (matched[index] != nobody)
                continue;
            const bool is_renamed = !other.modules.contains(base_name(functions[index].module));
            const auto [found, is_new] =
                unmatched.try_emplace(identity(functions[index], rule, is_renamed), index);
            if (!is_new)
                found->second = nobody;
        }
        return unmatched;
    }
};

void merge_calls(const Measurement &side, const DistinctFunctions &distinct, double Means::*cost,
                 KeyIndex &index, std::vector<MatchedCall> &merged) {
    std::vector<uint32_t> places;
    for (const MeasuredCall &call : side.calls) {
        const uint32_t parent = call.parent == nobody ? nobody : places[call.parent];
        const uint32_t own = call.function == nobody ? nobody : distinct.of_listed[call.function];
        const uint32_t function = own == nobody ? nobody : distinct.matched[own];
        places.push_back(index.number(parent, function));
        if (places.back() == merged.size())
            merged.push_back({.parent = parent, .function = function, .is_indirect = true});
        MatchedCall &node = merged[places.back()];
        node.self.*cost += call.self;
        node.is_inlined |= call.kind == CallKind::inlined;
        node.is_indirect &= call.kind == CallKind::indirect;
    }
}

Series zeros_like(const Series &series) {
    return {std::vector<double>(series.runs.size()), 0, series.sample_weight};
}

} // namespace

Matched match(const Measurement &base, const Measurement &next) {
    if (base.baseline_share > next.baseline_share)
        return match(base, like_baseline(next, base));
    if (next.baseline_share > base.baseline_share)
        return match(like_baseline(base, next), next);
    Matched result{{base.whole, next.whole}};
    DistinctFunctions before(base), after(next);
    const MeasuredFunction not_before{{}, zeros_like(base.whole), zeros_like(base.whole)},
        not_after{{}, zeros_like(next.whole), zeros_like(next.whole)};
    const auto add = [&](const FunctionName &name, const MeasuredFunction &left,
                         const MeasuredFunction &right) {
        result.functions.push_back(
            {name,
             {left.self, right.self},
             {left.total, right.total},
             left.is_inlined || right.is_inlined,
             left.name.empty() ? name.name : left.name,
             left.origin == Origin::library || right.origin == Origin::library});
        for (const auto &[side, cost] : {std::pair(&left, &Means::base), {&right, &Means::next}})
            for (const LibraryShare &part : side->library)
                result.functions.back().library[part.entry][part.leaf].*cost += part.share;
        return static_cast<uint32_t>(result.functions.size() - 1);
    };

    for (const auto [left, right] : pair_by_place(before.functions, after.functions)) {
        const MeasuredFunction &old = left == nobody ? not_before : before.functions[left],
                               &now = right == nobody ? not_after : after.functions[right];
        const uint32_t place = add(right == nobody ? old : now, old, now);
        if (left != nobody)
            before.matched[left] = place;
        if (right != nobody)
            after.matched[right] = place;
    }
    for (const MatchRule rule : match_rules) {
        const auto partners = after.unmatched_by(rule, before);
        for (const auto &[key, left] : before.unmatched_by(rule, after)) {
            const auto partner = partners.find(key);
            if (left == nobody || partner == partners.end() || partner->second == nobody)
                continue;
            const MeasuredFunction &right = after.functions[partner->second];
            before.matched[left] = after.matched[partner->second] =
                add(right, before.functions[left], right);
        }
    }
    for (size_t index = 0; index < before.functions.size(); index++)
        if (before.matched[index] == nobody)
            before.matched[index] =
                add(before.functions[index], before.functions[index], not_after);
    for (size_t index = 0; index < after.functions.size(); index++)
        if (after.matched[index] == nobody)
            after.matched[index] = add(after.functions[index], not_before, after.functions[index]);

    if (base.calls.empty() || next.calls.empty())
        return result;
    KeyIndex index;
    merge_calls(base, before, &Means::base, index, result.calls);
    merge_calls(next, after, &Means::next, index, result.calls);
    for (size_t node = result.calls.size(); node-- > 0;) {
        MatchedCall &call = result.calls[node];
        call.total += call.self;
        if (call.parent != nobody)
            result.calls[call.parent].total += call.total;
    }
    return result;
}

Part Matched::self_part(uint32_t function) const {
    return {function, {functions[function].self.base.mean(), functions[function].self.next.mean()}};
}

void Matched::add_part(SeriesPair &to, const Part &part, double sign) const {
    const SeriesPair &self = functions[part.function].self;
    to.base.add(self.base, part.cost.base > 0 ? sign * part.cost.base / self.base.mean() : 0);
    to.next.add(self.next, part.cost.next > 0 ? sign * part.cost.next / self.next.mean() : 0);
}

std::vector<Part> Matched::parts_under(uint32_t function) const {
    std::vector<Part> parts;
    if (calls.empty()) {
        const Means own = self_part(function).cost;
        const SeriesPair &total = functions[function].total;
        const Means callees{total.base.mean() - own.base, total.next.mean() - own.next};
        constexpr double rounding = 1 + 1e-9;
        for (uint32_t other = 0; other < functions.size(); other++)
            if (other == function ||
                (functions[other].total.base.mean() <= callees.base * rounding &&
                 functions[other].total.next.mean() <= callees.next * rounding))
                parts.push_back(self_part(other));
        return parts;
    }
    std::vector<uint8_t> is_inside(calls.size());
    std::map<uint32_t, Means> costs;
    for (size_t node = 0; node < calls.size(); node++) {
        const MatchedCall &call = calls[node];
        is_inside[node] =
            call.function == function || (call.parent != nobody && is_inside[call.parent]);
        if (is_inside[node] && call.function != nobody)
            costs[call.function] += call.self;
    }
    // The tree may have left out some of its smaller call sites.
    costs[function] = self_part(function).cost;
    for (const auto &[callee, cost] : costs)
        parts.push_back({callee, cost});
    return parts;
}

} // namespace prof::compare
