// Excuses a function's growth where its callers only rearranged their work.
#include "compare/attribution.hpp"
#include "compare/call_growth.hpp"

#include <algorithm>
#include <cmath>

namespace prof::compare {
namespace {

/// How sure it is that a caller lost elsewhere what one function gained.
enum class Offset { none, possible, likely, certain };

/// `net` is the change in a cost that includes the growth `held`.
Offset offset_of(const Estimate &net, double held, double limit) {
    const double lost = held - net.growth;
    if (lost < held / 2 || net.growth > std::max(limit, net.margin))
        return Offset::none;
    if (lost > net.margin && net.growth + net.bound <= limit)
        return Offset::certain;
    return lost > net.bound ? Offset::likely : Offset::possible;
}

class MovesWithin {
public:
    MovesWithin(const Evidence &evidence, std::vector<FunctionFinding> &findings)
        : evidence_(evidence), matched_(evidence.matched), findings_(findings),
          is_outermost_(outermost_calls(matched_)) {}

    void judge(uint32_t function) {
        FunctionFinding &finding = findings_[function];
        const std::vector<double> growth =
            growth_by_call(matched_, is_outermost_, function, finding);
        std::map<uint32_t, Offset> offsets;
        for (const auto &[caller, held] : growth_by_caller(growth))
            offsets[caller] = offset_in(caller, function, held);
        const auto covers = [&](Offset least) {
            const double covered = growth_under(matched_, growth, [&](size_t node) {
                const auto found = offsets.find(matched_.calls[node].function);
                return found != offsets.end() && found->second >= least;
            });
            const double all = std::reduce(growth.begin(), growth.end());
            return covered > all / 2 && covered > finding.estimate.growth / 2 &&
                   all - covered <= evidence_.thresholds.allowed(finding.estimate.base);
        };
        if (covers(Offset::certain))
            excuse(function, offsets);
        else if (finding.is_regression() && covers(Offset::likely))
            static_cast<Finding &>(finding) = {finding.estimate, Verdict::unsure, Gate::open, 4};
        else if (finding.is_regression() && covers(Offset::possible))
            finding.gate = Gate::regression; // So that `--run` goes on.
    }

private:
    /// A function counts as its own caller, since it may have taken work from its callees.
    std::map<uint32_t, double> growth_by_caller(std::vector<double> growth) const {
        std::map<uint32_t, double> held;
        for (size_t node = growth.size(); node-- > 0;) {
            const MatchedCall &call = matched_.calls[node];
            if (call.parent != nobody)
                growth[call.parent] += growth[node];
            if (is_outermost_[node] && growth[node] != 0)
                held[call.function] += growth[node];
        }
        return held;
    }

    /// A callee that is called through a pointer, and now ends in a tail call into a library, is on
    /// no stack. Its caller gains the very count that it loses, or the time in that library call.
    bool has_calls_of_callees(uint32_t function, double held) const {
        std::set<uint32_t> callees;
        for (const MatchedCall &call : matched_.calls)
            if (call.parent != nobody && call.function != nobody && call.function != function &&
                matched_.calls[call.parent].function == function)
                callees.insert(call.function);
        const Estimate &gain = findings_[function].self;
        const auto growth_in = [&](uint32_t owner, const std::string &entry) {
            Means cost;
            if (const auto &library = matched_.functions[owner].library; library.contains(entry))
                for (const auto &[leaf, part] : library.at(entry))
                    cost += part;
            return cost.growth(gain.speed);
        };
        double lost = 0, shared = 0;
        for (const uint32_t callee : callees) {
            lost += std::max(0.0, -findings_[callee].self.growth);
            for (const auto &[entry, leaves] : matched_.functions[function].library)
                shared +=
                    std::max(0.0, std::min(growth_in(function, entry), -growth_in(callee, entry)));
        }
        return shared > held / 2 || (gain.margin == 0 && std::abs(lost - held) < held / 1000);
    }

    Offset offset_in(uint32_t caller, uint32_t function, double held) {
        const MatchedFunction &outer = matched_.functions[caller];
        if (outer.is_library || outer.is_stand_in() || outer.is_on_one_side() || held <= 0)
            return Offset::none;
        // The parts of a whole program are unrelated, so a gain in one excuses no loss in another.
        if (is_entry_point(outer.name) && !matched_.functions[function].is_on_one_side() &&
            -findings_[caller].self.growth < held / 2 &&
            !(caller == function && has_calls_of_callees(function, held)))
            return Offset::none;
        const FunctionFinding &finding = findings_[function];
        const double limit = evidence_.thresholds.allowed(finding.estimate.next());
        Estimate total = findings_[caller].total;
        // A machine that was faster must not pass for work that went away.
        const Means measured{outer.total.base.mean(), outer.total.next.mean()};
        total.growth = std::max(total.growth, measured.growth(finding.estimate.speed));
        const Offset by_total = offset_of(total, held, limit);
        if (by_total == Offset::certain || finding.is_by_total || !finding.self.is_significant() ||
            total.growth - total.margin > limit)
            return by_total;
        // A large caller's total feels all of the drift, where the few parts that changed do not.
        const Changes &changes = changes_under(caller);
        // A rewrite trades much for much, and then only a net growth beyond doubt counts.
        const bool is_rewritten = changes.losses > held &&
                                  total.growth <= std::max(limit, total.margin) &&
                                  changes.significant.growth - changes.significant.margin <= limit;
        return std::max({is_rewritten ? Offset::likely : Offset::none, by_total,
                         offset_of(changes.significant, held, limit),
                         std::min(Offset::possible, offset_of(changes.suggested, held, limit))});
    }

    struct Changes {
        Estimate significant, suggested;
        double losses = 0; ///< Of the functions that got significantly cheaper.
    };

    /// The sum of the self costs under a function that changed.
    const Changes &changes_under(uint32_t caller) {
        const auto [found, is_new] = changes_.try_emplace(caller);
        if (!is_new)
            return found->second;
        const std::vector<Part> all = matched_.parts_under(caller);
        const auto sum_beyond = [&](double Estimate::*width) {
            SeriesPair cost;
            cost.add(matched_.whole, 0);
            std::vector<Part> parts;
            for (const Part &part : all) {
                const Estimate &change = findings_[part.function].self;
                if (std::abs(change.growth) <= change.*width)
                    continue;
                parts.push_back(part);
                matched_.add_part(cost, part);
            }
            // With nothing changed, nothing was lost either.
            return parts.empty() ? Estimate{.growth = HUGE_VAL} : evidence_.model.of(cost, parts);
        };
        double losses = 0;
        for (const Part &part : all)
            if (const Estimate &change = findings_[part.function].self;
                - change.growth > change.margin)
                losses -= part.cost.growth(change.speed);
        return found->second = {sum_beyond(&Estimate::margin), sum_beyond(&Estimate::bound),
                                losses};
    }

    void excuse(uint32_t function, const std::map<uint32_t, Offset> &offsets) {
        FunctionFinding &finding = findings_[function];
        const bool has_grown = finding.is_regression();
        if (!has_grown && finding.verdict != Verdict::unsure) {
            finding.gate = Gate::clear;
            return;
        }
        static_cast<Finding &>(finding) = {finding.estimate,
                                           has_grown ? Verdict::moved : Verdict::same};
        double smallest = HUGE_VAL;
        for (const auto &[caller, offset] : offsets)
            if (has_grown && offset == Offset::certain && findings_[caller].total.base < smallest) {
                smallest = findings_[caller].total.base;
                finding.within = findings_[caller].name;
            }
    }

    const Evidence &evidence_;
    const Matched &matched_;
    std::vector<FunctionFinding> &findings_;
    std::vector<bool> is_outermost_;
    std::map<uint32_t, Changes> changes_;
};

} // namespace

void excuse_moves_within(const Evidence &evidence, std::vector<FunctionFinding> &findings) {
    MovesWithin moves(evidence, findings);
    for (uint32_t function = 0; function < findings.size(); function++)
        if (findings[function].gate != Gate::clear && findings[function].estimate.growth > 0)
            moves.judge(function);
}

} // namespace prof::compare
