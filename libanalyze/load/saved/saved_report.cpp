#include "load/load.hpp"

#include "load/saved/report_stream.hpp"
#include "load/saved/saved_baseline.hpp"
#include "load/saved/saved_preamble.hpp"
#include "model/run_figures.hpp"

#include <utility>

namespace prof {
namespace {

constexpr double most_runs = 100'000;
constexpr size_t most_entries = 1'000'000; ///< Of each list.
constexpr size_t most_costs = 25'000'000;  ///< The functions and regions, times the runs.
constexpr double usual_tick_ns = 4e6;      ///< For a report that does not give its own.

double sum_of(const std::vector<double> &values) {
    return std::accumulate(values.begin(), values.end(), 0.0);
}

double sum_of_all(const Json &values) {
    double sum = values.is_number() ? values.get<double>() : 0;
    if (values.is_structured())
        for (const Json &value : values)
            sum += sum_of_all(value);
    return sum;
}

void check_limits(size_t entries, size_t costs) {
    if (entries > most_entries)
        throw Error("it is over the limit of a million functions or calls");
    if (costs > most_costs)
        throw Error("its functions times its runs are over the limit of 25 million");
}

/// A column of `run_details`, where one that is all zero is left out.
std::vector<double> sized(std::vector<double> column, std::string_view key, size_t count) {
    if (!column.empty() && column.size() != count)
        throw Error(fmt::format("\"{}\" in \"run_details\" has {} values, not {}", key,
                                column.size(), count));
    column.resize(count);
    return column;
}

/// The entries of the long lists are added first, in any order, and only the one metric is kept.
class ReportReader {
public:
    explicit ReportReader(const std::string &metric)
        : name_(metric.empty() ? "cpu" : metric), is_metric_open_(metric.empty()) {}

    /// The first that was measured is the default, unless functions have been read by then.
    void add_metric(const Json &entry) {
        if (is_metric_open_ && listed_.empty() && member(entry, "measured") != false) {
            name_ = text_at(entry, "name");
            is_metric_open_ = false;
        }
        // These are kept, so the limit on one part's values does not bound them.
        constexpr size_t most_metrics_bytes = 1 << 20;
        metrics_bytes_ += entry.dump().size();
        if (metrics_bytes_ > most_metrics_bytes)
            throw Error("its list of metrics is over the limit of 1 MiB");
        metrics_.push_back(entry);
    }

    void add_function(const Json &entry) {
        Listed listed{{text_at(entry, "name"), text_at(entry, "full_name"),
                       text_at(entry, "module"), text_at(entry, "file"),
                       static_cast<uint32_t>(std::min(number_at(entry, "line"), 1e9))},
                      sums_in(member(entry, "self")),
                      sums_in(member(entry, "total")),
                      sum_of_all(member(entry, "total")),
                      member(entry, "inlined") == true};
        if (listed.name.empty())
            throw Error(fmt::format("function {} has no \"name\"", listed_.size() + 1));
        if (!member(entry, "omitted_rows").is_null()) {
            side_.is_cut = true;
            listed.self = listed.total = {};
        }
        listed_.push_back(std::move(listed));
        check_limits(listed_.size(), 0);
    }

    void add_detail(const Json &entry) {
        details_.push_back({text_at(entry, "name"), numbers_at(member(entry, "self"), name_),
                            numbers_at(member(entry, "total"), name_),
                            sum_of_all(member(entry, "total"))});
        if (const Json &own = member(entry, "own"); !own.is_null())
            details_.back().origin = own == true ? Origin::own : Origin::library;
        details_.back().charged_self = charged_cost(member(entry, "charged_self"));
        details_.back().charged_total = charged_cost(member(entry, "charged_total"));
        const Detail &added = details_.back();
        check_limits(details_.size(), costs_ += std::max(added.self.size(), added.total.size()));
    }

    void add_call(const Json &entry) {
        calls_.push_back({text_at(entry, "name"), text_at(entry, "module"), number_at(entry, "id"),
                          number_at(entry, "parent", -1), number_at(member(entry, "self"), name_),
                          member(entry, "inlined") == true ? CallKind::inlined : CallKind::direct});
        check_limits(calls_.size(), 0);
    }

    Measurement finish(const Json &report) {
        const Json &details = member(report, "run_details"), &totals = member(report, "totals");
        const auto runs = static_cast<size_t>(
            details.is_null() ? 0 : checked_number(member(details, "runs"), "runs", 1, most_runs));
        check_limits(0, (listed_.size() + 2 * list_at(details, "regions").size()) * runs);
        read_metric(member(details, "metrics"));
        read_circumstances(report, side_);
        side_.may_lack_inlines = member(report, "inlines").is_null() &&
                                 std::ranges::none_of(listed_, &Listed::is_inlined);
        const SamplingModel sampling{
            side_, sums_in(totals), number_at(totals, "samples"),
            number_at(member(report, "experiment"), "tick_ns", usual_tick_ns)};
        double listed_sum = 0;
        for (const Listed &listed : listed_)
            listed_sum += listed.self.value;
        side_.is_cut |= listed_sum < sampling.totals.value * (1 - 1e-9);
        side_.is_edited = runs > 0 && (!match_details(runs) || side_.is_cut);
        const bool has_runs = runs > 0 && !side_.is_edited;
        add_functions(sampling, has_runs);
        if (!has_runs)
            add_calltree_view();
        else if (adds_up())
            side_.calls = saved_tree(member(details, "tree"));
        side_.is_charged = member(report, "mine") == true;
        for (const Json &pattern : list_at(details, "own_code"))
            side_.own_code.push_back(pattern.get<std::string>());
        if (has_runs && details.contains("own_code"))
            add_ownership(sampling, member(details, "charged"));
        for (const Json &region : list_at(details, "regions"))
            add_region(region, runs);
        if (text_at(report, "schema") == baseline_schema)
            add_baseline_parts(report, metrics_, side_);
        return std::move(side_);
    }

private:
    struct Listed : FunctionName {
        CostSums self, total;
        double all_totals; ///< Of every metric.
        bool is_inlined;
        std::vector<double> self_by_run, total_by_run;
    };
    struct ChargedCost {
        CostSums sums;
        std::vector<double> by_run;
    };
    struct Detail {
        std::string name;
        std::vector<double> self, total;
        double all_totals;
        uint32_t function = nobody;
        Origin origin = Origin::stand_in;
        ChargedCost charged_self, charged_total;
    };
    struct Call {
        std::string name, module;
        double id, parent, self;
        CallKind kind;
    };

    bool adds_up() const { return side_.metric.fold == Metric::Fold::sum; }
    CostSums sums_by(const auto &value_of) const {
        return {value_of(name_), value_of("cpu"), value_of("cpu_system"),
                value_of(cpu_on_tick_name), value_of(variance_name(name_))};
    }

    CostSums sums_in(const Json &values) const {
        return sums_by([&](std::string_view metric) { return number_at(values, metric); });
    }

    ChargedCost charged_cost(const Json &columns) const {
        return {
            sums_by([&](std::string_view metric) { return sum_of(numbers_at(columns, metric)); }),
            numbers_at(columns, name_)};
    }

    void read_metric(const Json &traits) {
        read_saved_metric(metrics_, traits, name_, side_);
        if (side_.metric.is_estimate)
            return;
        // Where the period was not saved, each count is still a multiple of it.
        int64_t period = name_ == "cpu_system" ? std::llround(usual_tick_ns) : 0;
        if (side_.metric.unit == Unit::count && !side_.metric.exact)
            for (const Listed &listed : listed_)
                period = std::gcd(period, static_cast<int64_t>(listed.self.value));
        side_.metric.period =
            std::llround(number_at(member(traits, name_), "period", static_cast<double>(period)));
    }

    /// Finds each detail's function by name and sums, so that a script may have reordered them.
    bool match_details(size_t runs) {
        using Key = std::tuple<std::string_view, double, double>;
        std::multimap<Key, uint32_t> unmatched;
        for (uint32_t function = 0; function < listed_.size(); function++) {
            const Listed &listed = listed_[function];
            const Key key{listed.name, listed.self.value,
                          adds_up() ? listed.total.value : listed.all_totals};
            if (std::get<2>(key) > 0)
                unmatched.emplace(key, function);
        }
        bool agree = runs == side_.runs;
        for (Detail &detail : details_) {
            const Key key = adds_up() ? Key{detail.name, sum_of(detail.self), sum_of(detail.total)}
                                      : Key{detail.name, 0, detail.all_totals};
            const auto found = unmatched.lower_bound(key);
            if (found == unmatched.end() || found->first != key) {
                agree &= std::get<2>(key) == 0;
                continue;
            }
            detail.function = unmatched.extract(found).mapped();
            listed_[detail.function].self_by_run = std::move(detail.self);
            listed_[detail.function].total_by_run = std::move(detail.total);
        }
        return agree && unmatched.empty();
    }

    void add_functions(const SamplingModel &sampling, bool has_runs) {
        const auto series = [&](const CostSums &sums, std::vector<double> by_run) {
            return has_runs ? sampling.series(sums, sized(std::move(by_run), name_, side_.runs))
                            : sampling.series(sums);
        };
        side_.whole = series({}, {});
        for (Listed &listed : listed_) {
            const Series self = series(listed.self, std::move(listed.self_by_run));
            const bool has_total = adds_up() && listed.total.value >= listed.self.value;
            side_.add({listed, self,
                       has_total ? series(listed.total, std::move(listed.total_by_run)) : self,
                       listed.is_inlined});
        }
        if (side_.is_cut)
            side_.whole = sampling.series(sampling.totals);
    }

    void add_region(const Json &region, size_t runs) {
        const std::string name = text_at(region, "name");
        for (const char *statistic : {"median", "p95"})
            side_.regions[name][statistic] = series_with_errors(
                sized(numbers_at(member(region, statistic), "ns"), "ns", runs),
                sized(numbers_at(member(region, statistic), "error_ns"), "error_ns", runs));
        if (std::vector<double> counts = numbers_at(region, "count"); !counts.empty())
            side_.region_counts[name] = sized(std::move(counts), "count", runs);
    }

    void add_ownership(const SamplingModel &sampling, const Json &charged) {
        for (const Detail &detail : details_)
            if (detail.function != nobody)
                side_.functions[detail.function].origin = detail.origin;
        if (charged.is_null() || side_.is_about_leaves || side_.is_charged)
            return;
        MeasuredCode code{side_.functions, saved_tree(member(charged, "tree"))};
        const auto series = [&](const ChargedCost &cost) {
            return sampling.series(cost.sums, sized(cost.by_run, name_, side_.runs));
        };
        for (const Detail &detail : details_) {
            if (detail.function == nobody)
                continue;
            code.functions[detail.function].self = series(detail.charged_self);
            if (detail.origin == Origin::library)
                code.functions[detail.function].total = series(detail.charged_total);
        }
        add_library_calls(member(charged, "library"), code);
        side_.charged = std::move(code);
    }

    void add_library_calls(const Json &calls, MeasuredCode &code) const {
        const std::vector<double> owners = numbers_at(calls, "owner");
        const auto column = [&](const Json &object, std::string_view key) {
            return sized(numbers_at(object, key), key, owners.size());
        };
        const std::vector<double> entries = column(calls, "entry"), leaves = column(calls, "leaf"),
                                  costs = column(member(calls, "self"), name_);
        const auto detail = [&](double place) -> const Detail & {
            if (place >= static_cast<double>(details_.size()))
                throw Error("the library calls in \"run_details\" are damaged");
            return details_[static_cast<size_t>(place)];
        };
        for (size_t call = 0; call < owners.size(); call++)
            if (const uint32_t owner = detail(owners[call]).function;
                owner != nobody && costs[call] > 0)
                code.functions[owner].add_library(detail(entries[call]).name,
                                                  detail(leaves[call]).name, costs[call]);
    }

    std::vector<MeasuredCall> saved_tree(const Json &tree) const {
        std::vector<MeasuredCall> calls;
        const std::vector<double> parents = numbers_at(tree, "parent", -1);
        const size_t size = parents.size();
        const std::vector<double> functions =
                                      sized(numbers_at(tree, "function", -1), "function", size),
                                  kinds = sized(numbers_at(tree, "kind"), "kind", size),
                                  self =
                                      sized(numbers_at(member(tree, "self"), name_), name_, size);
        for (size_t node = 0; node < size; node++) {
            if (parents[node] >= static_cast<double>(node) ||
                functions[node] >= static_cast<double>(details_.size()) || kinds[node] > 2)
                throw Error(fmt::format("node {} of the tree in \"run_details\" is damaged", node));
            calls.push_back({parents[node] < 0 ? nobody : static_cast<uint32_t>(parents[node]),
                             functions[node] < 0
                                 ? nobody
                                 : details_[static_cast<size_t>(functions[node])].function,
                             static_cast<CallKind>(static_cast<int>(kinds[node])),
                             self[node] / static_cast<double>(side_.runs)});
        }
        return calls;
    }

    void add_calltree_view() {
        std::map<std::pair<std::string_view, std::string_view>, uint32_t> functions;
        for (uint32_t function = 0; const Listed &listed : listed_)
            functions.insert({{listed.name, listed.module}, function++});
        std::map<double, uint32_t> nodes;
        for (const Call &call : calls_) {
            const auto parent = nodes.find(call.parent);
            const auto function = functions.find({call.name, call.module});
            side_.calls.push_back({parent == nodes.end() ? nobody : parent->second,
                                   function == functions.end() ? nobody : function->second,
                                   call.kind, call.self / static_cast<double>(side_.runs)});
            nodes[call.id] = static_cast<uint32_t>(side_.calls.size() - 1);
        }
    }

    std::string name_;
    bool is_metric_open_;
    Json metrics_ = Json::array();
    size_t metrics_bytes_ = 0;
    std::vector<Listed> listed_;
    std::vector<Detail> details_;
    std::vector<Call> calls_;
    size_t costs_ = 0;
    Measurement side_;
};

} // namespace

Measurement read_measurement(std::istream &in, const std::string &metric,
                             const std::string &source) try {
    // Which metric can explain a figure is known only at the end.
    const RunFigure *figure = find_run_figure(metric);
    std::vector<ReportReader> readers{ReportReader(figure ? "cpu" : metric)};
    if (figure)
        readers.emplace_back(std::string(figure->explained_by));
    const auto to_all = [&readers](void (ReportReader::*add)(const Json &)) {
        return [&readers, add](const Json &entry) {
            for (ReportReader &reader : readers)
                (reader.*add)(entry);
        };
    };
    const Json report =
        parse_report(in, {{"/metrics", to_all(&ReportReader::add_metric)},
                          {"/functions", to_all(&ReportReader::add_function)},
                          {"/run_details/functions", to_all(&ReportReader::add_detail)},
                          {"/calltree", to_all(&ReportReader::add_call)}});
    if (!figure)
        return readers.front().finish(report);
    if (text_at(report, "schema") == baseline_schema)
        throw Error(fmt::format("a baseline holds counts, and no {}", metric));
    std::vector<double> by_run =
        numbers_at(member(member(report, "run_details"), "figures"), metric);
    const bool has_explanation = member(report, "totals").contains(figure->explained_by);
    Measurement side = (has_explanation ? readers.back() : readers.front()).finish(report);
    if (by_run.empty()) // An older report has only the mean run's length.
        by_run = {figure->is_level ? 0 : side.run_wall_ns};
    set_figure(side, *figure, std::move(by_run));
    return side;
} catch (const std::exception &error) {
    throw Error(fmt::format("{}: {}", source, error.what()));
}

} // namespace prof
