#include "compare/attribution.hpp"

#include <algorithm>
#include <cmath>

namespace prof::compare {
namespace {

bool has_verdict(const Finding &finding) {
    return finding.verdict != Verdict::same && finding.verdict != Verdict::unsure;
}

/// A callee costs no more than its only caller; where they cost the same, it lies deeper.
std::vector<uint32_t> callees_first(const Matched &matched) {
    std::vector<int64_t> node_depths, depths(matched.functions.size(), INT32_MAX);
    for (const MatchedCall &call : matched.calls) {
        node_depths.push_back(call.parent == nobody ? 0 : node_depths[call.parent] + 1);
        if (call.function != nobody)
            depths[call.function] = std::min(depths[call.function], node_depths.back());
    }
    std::vector<std::tuple<double, int64_t, bool, uint32_t>> keys;
    for (uint32_t index = 0; index < matched.functions.size(); index++) {
        const MatchedFunction &function = matched.functions[index];
        // Without a tree, the start-up code is told from `main` by its underscore.
        keys.emplace_back(function.total.base.mean() + function.total.next.mean(), -depths[index],
                          function.name.starts_with('_'), index);
    }
    std::ranges::sort(keys);
    std::vector<uint32_t> order;
    for (const auto &key : keys)
        order.push_back(std::get<3>(key));
    return order;
}

class TotalsJudge {
public:
    TotalsJudge(const Evidence &evidence, std::vector<FunctionFinding> &findings)
        : evidence_(evidence), findings_(findings), claimed_(findings.size()),
          is_visited_(findings.size()) {
        for (size_t function = 0; function < findings.size(); function++)
            if (evidence.scopes[function] == Scope::judged
                    ? has_verdict(findings[function])
                    : findings[function].verdict == Verdict::moved)
                claimed_[function] = findings[function].self.growth;
    }

    void visit(uint32_t function) {
        if (is_visited_[function])
            return;
        is_visited_[function] = true;
        if (evidence_.scopes[function] == Scope::ignored)
            claim(function, evidence_.matched.parts_under(function));
        else if (evidence_.scopes[function] == Scope::judged)
            judge(function);
    }

private:
    /// A callee that has other callers too can cost more than this one, and still goes first.
    void visit_shared_callees(uint32_t function, const std::vector<Part> &parts) {
        for (const Part &part : parts)
            if (!is_visited_[part.function] &&
                std::ranges::count(evidence_.matched.parts_under(part.function), function,
                                   &Part::function) == 0)
                visit(part.function);
    }

    /// The change under this function is spoken for.
    void claim(uint32_t function, const std::vector<Part> &parts) {
        for (const Part &part : parts) {
            const double growth = part.cost.growth(findings_[function].total.speed);
            double &claimed = claimed_[part.function];
            claimed = std::abs(growth) > std::abs(claimed) ? growth : claimed;
        }
    }

    void judge(uint32_t function) {
        FunctionFinding &finding = findings_[function];
        const Finding whole = evidence_.thresholds.judge(finding.total);
        if (whole.verdict == Verdict::same || finding.is_regression() || finding.is_stand_in())
            return;
        const bool is_on_one_side = evidence_.matched.functions[function].is_on_one_side();
        if (is_on_one_side && evidence_.matched.calls.empty())
            return;

        const std::vector<Part> parts = evidence_.matched.parts_under(function);
        if (whole.is_regression() && !evidence_.matched.calls.empty())
            visit_shared_callees(function, parts);
        const Estimate &total = finding.total;
        const double explained = explained_growth(parts, total),
                     moved = moved_growth(parts, total, total.growth - explained);
        Finding rest = whole;
        if (explained != 0 || moved != 0) {
            Estimate left = explained != 0 ? with_noise_of_rest(function, parts) : total;
            if (moved != 0) { // The other caller's samples bring their own noise.
                left.margin *= std::sqrt(2.0);
                left.bound *= std::sqrt(2.0);
            }
            rest = evidence_.thresholds.judge(recentered(left, total.base + std::max(0.0, moved),
                                                         total.growth - explained - moved));
        }

        const bool has_own_verdict = has_verdict(finding);
        if (rest.is_regression() ||
            (rest.verdict == Verdict::faster && whole.verdict == Verdict::faster &&
             !has_own_verdict && finding.gate == Gate::clear)) {
            take_total(finding, rest.verdict, rest);
            finding.explained = total.growth - rest.estimate.growth;
            claim(function, parts);
        } else if (!has_own_verdict && whole.verdict != Verdict::unsure &&
                   (moved != 0 || is_on_one_side)) {
            take_total(finding,
                       moved != 0 || has_moved_parts(parts) ? Verdict::moved : finding.verdict,
                       rest.gate == Gate::open ? rest : finding);
        } else if (rest.gate == Gate::open &&
                   (finding.gate == Gate::clear || rest.data_needed > finding.data_needed)) {
            if (!has_own_verdict)
                take_total(finding, Verdict::unsure, rest);
            finding.gate = Gate::open;
            finding.data_needed = rest.data_needed;
        }
    }

    static void take_total(FunctionFinding &finding, Verdict verdict, const Finding &gate) {
        static_cast<Finding &>(finding) = {finding.total, verdict, gate.gate, gate.data_needed};
        finding.is_by_total = true;
    }

    bool has_moved_parts(const std::vector<Part> &parts) const {
        return std::ranges::any_of(parts, [&](const Part &part) {
            return findings_[part.function].verdict == Verdict::moved;
        });
    }

    /// Never more than the total's own change: a faster callee does not make its caller suspect.
    double explained_growth(const std::vector<Part> &parts, const Estimate &total) const {
        double explained = 0;
        for (const Part &part : parts) {
            const double claimed = claimed_[part.function];
            explained += std::clamp(part.cost.growth(total.speed), std::min(0.0, claimed),
                                    std::max(0.0, claimed));
        }
        return std::clamp(explained, std::min(0.0, total.growth), std::max(0.0, total.growth));
    }

    /// A clock may give a total finely, and yet only samples tell how much of it the callees
    /// explain.
    Estimate with_noise_of_rest(uint32_t function, const std::vector<Part> &parts) const {
        SeriesPair cost = evidence_.matched.functions[function].total;
        std::vector<Part> unclaimed;
        for (const Part &part : parts) {
            if (claimed_[part.function] != 0)
                evidence_.matched.add_part(cost, part, -1);
            else
                unclaimed.push_back(part);
        }
        Estimate total = findings_[function].total;
        // Without a tree, the parts may add up to more than the total.
        if (cost.base.mean() <= 0 || cost.next.mean() <= 0)
            return total;
        const Estimate rest = evidence_.model.of(cost, unclaimed);
        total.margin = std::max(total.margin, rest.margin);
        if (total.growth > 0) // Or nothing could be hiding in the rest.
            total.bound = std::max(total.bound, rest.bound);
        return total;
    }

    /// What the same callees lost under their other callers, if that is most of the change.
    double moved_growth(const std::vector<Part> &parts, const Estimate &total,
                        double unexplained) const {
        if (!total.is_significant() || std::abs(unexplained) <= total.bound)
            return 0;
        double lost = 0;
        for (const Part &part : parts)
            lost -= evidence_.matched.self_part(part.function).cost.growth(total.speed) -
                    part.cost.growth(total.speed);
        return lost / unexplained > 0.5 ? std::min(1.0, lost / unexplained) * unexplained : 0;
    }

    const Evidence &evidence_;
    std::vector<FunctionFinding> &findings_;
    std::vector<double> claimed_; ///< Of each function's growth in self cost.
    std::vector<bool> is_visited_;
};

} // namespace

void blame_totals(const Evidence &evidence, std::vector<FunctionFinding> &findings) {
    TotalsJudge judge(evidence, findings);
    for (const uint32_t function : callees_first(evidence.matched))
        judge.visit(function);
}

std::vector<LibraryChange> library_changes(const MatchedFunction &function,
                                           const Estimate &change) {
    constexpr size_t most_calls = 3;
    constexpr double least_share = 0.15;
    const auto share = [&](const Means &cost) {
        return change.growth == 0 ? 0 : cost.growth(change.speed) / change.growth;
    };
    std::multimap<double, LibraryChange, std::greater<>> by_share;
    for (const auto &[entry, leaves] : function.library) {
        Means sum;
        auto largest = leaves.begin();
        for (auto leaf = leaves.begin(); leaf != leaves.end(); ++leaf) {
            sum += leaf->second;
            largest = share(leaf->second) > share(largest->second) ? leaf : largest;
        }
        if (share(sum) >= least_share)
            by_share.emplace(share(sum), LibraryChange{entry, largest->first, sum.base,
                                                       sum.next / change.speed});
    }
    std::vector<LibraryChange> changes;
    for (const auto &entry : by_share)
        if (changes.size() < most_calls)
            changes.push_back(entry.second);
    return changes;
}

std::vector<std::string> call_path(const Matched &matched, uint32_t function,
                                   const FunctionFinding &finding) {
    const double direction = finding.estimate.growth < 0 ? -1 : 1;
    uint32_t best = nobody;
    double most = -HUGE_VAL;
    for (uint32_t node = 0; node < matched.calls.size(); node++) {
        const MatchedCall &call = matched.calls[node];
        if (call.function != function)
            continue;
        if (const double change =
                direction *
                (finding.is_by_total ? call.total : call.self).growth(finding.estimate.speed);
            change > most) {
            most = change;
            best = node;
        }
    }
    std::vector<std::string> path;
    for (uint32_t node = best; node != nobody; node = matched.calls[node].parent) {
        const MatchedCall &call = matched.calls[node];
        path.push_back(call.function == nobody ? stand_in::other
                                               : matched.functions[call.function].name);
        if (call.is_indirect)
            path.emplace_back(stand_in::elided);
    }
    std::ranges::reverse(path);
    return path;
}

} // namespace prof::compare
