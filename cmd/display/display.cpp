#include "display/display.hpp"

#include "base/error.hpp"
#include "base/wording.hpp"
#include "load/load.hpp"
#include "output.hpp"
#include "query/function_lookup.hpp"
#include "query/interpreter.hpp"
#include "query/quality.hpp"
#include "store/folder.hpp"

#include <algorithm>
#include <csignal>
#include <fmt/format.h>
#include <unistd.h>

namespace prof {
namespace {

void check_not_only_inlined(const Profile &profile, FunctionId function) {
    if (std::ranges::none_of(profile.locations, [&](const Location &location) {
            return location.lines.back().function == function;
        }))
        throw Error(fmt::format("{} was inlined everywhere, so --no-inlines leaves nothing of it",
                                profile.functions[function].name));
}

/// Programs that read the other formats expect every frame.
bool folds_interpreter(const Profile &profile, const DisplayRequest &request) {
    const IdVector<Function, bool> is_its_own = interpreter_functions(profile);
    const auto needs_them = [&](const report::ViewRequest &view) {
        return view.function ? is_its_own[view.function] : view.view->needs.interpreter_frames;
    };
    const bool is_for_people = request.export_format ? request.export_format->is_for_people
                                                     : request.format->is_for_people;
    return std::ranges::any_of(is_its_own, std::identity()) &&
           request.folds_interpreter.value_or(is_for_people &&
                                              std::ranges::none_of(request.views, needs_them));
}

void print_warnings(const DisplayRequest &request, const std::vector<Warning> &warnings) {
    if (request.is_quiet)
        return;
    for (const Warning &warning : warnings)
        print_message("prof display: warning: " + warning.message);
}

/// The file travels without the command that made it.
void add_export_notes(const DisplayRequest &request, Profile &profile,
                      const report::WholeRun &whole) {
    if (!request.options.filters.empty())
        profile.warnings.push_back(
            {"filtered", fmt::format("{}; over the whole run, {}",
                                     report::filter_line(profile, whole, request.options),
                                     quality_line(whole.quality))});
    if (request.filters.mine)
        profile.warnings.push_back({"mine", report::mine_line(profile)});
    for (const std::string &hint : whole.hints)
        profile.warnings.push_back({"hint", hint});
}

void export_profile(const DisplayRequest &request, Profile &profile,
                    const report::WholeRun &whole) {
    const MetricId metric = report::shown_metric(profile, request.options, default_metric(profile));
    print_warnings(request, profile.warnings);
    if (!request.export_format->takes_no_notes)
        add_export_notes(request, profile, whole);
    const ExportOptions options{.metric = metric,
                                .path_map = request.options.path_map,
                                .has_source = !request.omits_source,
                                .is_mine = request.filters.mine};
    write_output(request.output,
                 [&](std::ostream &out) { request.export_format->write(profile, options, out); });
}

TimeNeeds time_needs_of(const DisplayRequest &request) {
    const Filters &filters = request.filters;
    const bool is_export = request.export_format != nullptr;
    const auto has_view = [&](auto test) {
        return !is_export && std::ranges::any_of(request.views, [&](const auto &view) {
            return test(view.view->needs);
        });
    };
    using report::ViewNeeds;
    const bool has_timed_export = is_export && request.export_format->needs_times;
    const bool has_other_times =
        has_view([](const ViewNeeds &needs) { return needs.times && !needs.is_by_time_alone; });
    return {.ranges = filters.times,
            .axis =
                has_timed_export || has_view([](const ViewNeeds &needs) { return needs.times; }),
            .marks = has_other_times || !filters.marks.empty(),
            .instances = has_other_times || has_timed_export || !filters.regions.empty(),
            .contexts = is_export || !filters.threads.empty() || !filters.regions.empty() ||
                        has_view([](const ViewNeeds &needs) { return !needs.is_by_time_alone; })};
}

std::string choose_newest_experiment() {
    const std::optional<std::string> newest = experiment::newest_experiment(".");
    if (!newest)
        throw Error("there is no experiment in this folder; name one, or record one with "
                    "`prof run ./app`");
    print_message(fmt::format("prof display: showing {}, the newest experiment in this folder",
                              shell_word(*newest)));
    return *newest;
}

} // namespace

Profile load_for_display(const DisplayRequest &request) {
    ProgressBar progress;
    const TimeNeeds needs = time_needs_of(request);
    const report::ViewOptions &options = request.options;
    return load_experiments(request.experiments,
                            {needs.axis || request.filters.needs_times(), options.debug_directories,
                             options.use_debuginfod, progress.callback(), needs});
}

void display(Profile &profile, DisplayRequest &request) {
    profile.own_code = request.own_code;
    report::WholeRun whole = report::assess_whole_run(profile, request.options.use_debuginfod);
    report::ViewOptions &options = request.options;
    if (!request.metric.empty())
        options.metric = report::find_shown_metric(profile, request.metric);
    for (report::ViewRequest &view : request.views) {
        if (!view.view->takes_function())
            continue;
        view.function = find_function(profile, view.argument);
        if (request.filters.no_inlines)
            check_not_only_inlined(profile, view.function);
    }
    request.filters.folds_interpreter = folds_interpreter(profile, request);
    if (request.filters.folds_interpreter && !request.folds_interpreter && !request.filters.mine)
        whole.hints.emplace_back("the interpreter's own frames count as their Python callers'; "
                                 "prof display --interpreter show lists them");
    options.untimed_metrics = apply_filters(profile, request.filters);
    profile.filters = options.filters;
    options.has_inlines = profile.has_inlines = !request.filters.no_inlines;
    options.time_ranges = request.filters.times;
    options.is_mine = request.filters.mine;
    apply_name_style(profile, request.names);

    if (request.export_format)
        return export_profile(request, profile, whole);
    const report::Screen screen = screen_of(request.output);
    options.is_for_people = request.format->is_for_people;
    options.width = screen.width;
    const report::Report report = report::build_report(profile, whole, options, request.views);
    if (!request.format->holds_warnings)
        print_warnings(request, report.warnings);
    write_output(request.output,
                 [&](std::ostream &out) { request.format->write(report, screen, out); });
}

int run_display(const Arguments &arguments) {
    // A reader such as `head` may leave early, which is no failure.
    std::signal(SIGPIPE, [](int) { _exit(0); });
    std::optional<DisplayRequest> request = parse_display_request(arguments);
    if (!request)
        return 0;
    if (request->experiments.empty())
        request->experiments = {choose_newest_experiment()};
    Profile profile = load_for_display(*request);
    display(profile, *request);
    return 0;
}

} // namespace prof
