#include "query/baseline.hpp"

#include "base/key_index.hpp"
#include "query/own_costs.hpp"

#include <cmath>
#include <utility>

namespace prof {
namespace {

/// To a power of ten that is at most a thousandth of `rest`.
void round_beside(Series &cost, double rest) {
    const double unit = std::pow(10, std::floor(std::log10(std::max(1.0, rest / 1000))));
    for (double &run : cost.runs)
        run = std::round(run / unit) * unit;
}

/// `places` gives each old function's new index. Those without one are left to their callers.
std::vector<MeasuredCall> calls_among(const std::vector<MeasuredCall> &calls,
                                      const std::vector<uint32_t> &places) {
    std::vector<MeasuredCall> kept;
    std::vector<uint32_t> nearest;
    KeyIndex children;
    for (const MeasuredCall &call : calls) {
        const uint32_t parent = call.parent == nobody ? nobody : nearest[call.parent];
        const uint32_t function = call.function == nobody ? nobody : places[call.function];
        nearest.push_back(function == nobody ? parent : children.number(parent, function));
        if (function == nobody)
            continue;
        if (nearest.back() == kept.size())
            kept.push_back({parent, function, call.kind});
        kept[nearest.back()].self += call.self;
    }
    return kept;
}

/// As a baseline lists them. Otherwise the calls that it left out would look like growth.
std::vector<MeasuredCall> without_small_calls(const std::vector<MeasuredCall> &calls,
                                              double least) {
    std::vector<double> totals(calls.size());
    for (size_t node = calls.size(); node-- > 0;) {
        totals[node] += calls[node].self;
        if (calls[node].parent != nobody)
            totals[calls[node].parent] += totals[node];
    }
    std::vector<MeasuredCall> kept;
    std::vector<uint32_t> nearest;
    std::map<std::pair<uint32_t, uint32_t>, double> small; // By the last kept call and function.
    for (MeasuredCall call : calls) {
        call.parent = call.parent == nobody ? nobody : nearest[call.parent];
        const bool is_kept = totals[nearest.size()] >= least;
        nearest.push_back(is_kept ? static_cast<uint32_t>(kept.size()) : call.parent);
        if (is_kept)
            kept.push_back(call);
        else
            small[{call.parent, call.function}] += call.self;
    }
    for (const auto &[place, self] : small)
        if (self >= least)
            kept.push_back({place.first, place.second, CallKind::indirect, self});
    return kept;
}

} // namespace

Measurement condensed(const Measurement &whole_side,
                      const std::function<bool(const MeasuredFunction &)> &is_kept) {
    Measurement side = charged_to_own_code(whole_side);
    const std::vector<MeasuredFunction> all = std::exchange(side.functions, {});
    const auto is_ownerless = [&](const MeasuredFunction &function) {
        return side.is_charged &&
               (function.origin == Origin::library || function.name == ownerless_name);
    };
    std::map<std::string_view, size_t> uses;
    for (const MeasuredFunction &function : all)
        uses[function.name] += !is_ownerless(function);

    const Series zeros{std::vector<double>(side.whole.runs.size())};
    MeasuredFunction ownerless{{ownerless_name}, zeros}, other{{stand_in::other}, zeros};
    side.whole = zeros;
    std::vector<uint32_t> places;
    for (MeasuredFunction function : all) {
        places.push_back(nobody);
        if (is_ownerless(function)) {
            ownerless.self.add(function.self);
        } else if (function.is_stand_in() || !is_kept(function)) {
            other.self.add(function.self);
        } else {
            if (uses[function.name] == 1 && !may_be_numbered(function))
                function.full_name = function.name;
            function.library.clear();
            places.back() = static_cast<uint32_t>(side.functions.size());
            side.add(std::move(function));
        }
    }
    round_beside(ownerless.self, side.whole.mean() + other.self.mean());
    for (MeasuredFunction *lump : {&ownerless, &other}) {
        lump->full_name = lump->name;
        lump->total = lump->self;
        lump->origin = Origin::stand_in;
        side.add(std::move(*lump));
    }
    side.calls = calls_among(side.calls, places);
    return side;
}

Measurement like_baseline(const Measurement &side, const Measurement &baseline) {
    std::set<std::string_view> names;
    for (const MeasuredFunction &function : baseline.functions)
        names.insert(function.longest_name());
    const double least = baseline.baseline_share * baseline.whole.mean();
    Measurement like = condensed(side, [&](const MeasuredFunction &function) {
        return function.total.mean() >= least || names.contains(function.name) ||
               names.contains(function.full_name);
    });
    like.calls = without_small_calls(like.calls, least);
    like.baseline_share = baseline.baseline_share;
    return like;
}

} // namespace prof
