#include "display/request.hpp"

#include "base/error.hpp"
#include "base/pattern.hpp"
#include "base/typed_values.hpp"
#include "base/wording.hpp"
#include "debug_options.hpp"
#include "output.hpp"

#include <algorithm>
#include <cstring>
#include <fmt/format.h>
#include <unistd.h>

namespace prof {
namespace {

constexpr char display_examples[] =
    R"(  prof display                                  the newest experiment's hottest functions
  prof display exp --calltree --focus parse     the call tree around one function
  prof display exp --source parse               its hot lines
  prof display exp -o base.json                 a baseline for prof compare
  prof display exp -o exp.html                  a flame graph for the browser
)";

void add_view_options(Options &options, DisplayRequest &request) {
    options.group("Views");
    for (const report::View &view : report::all_views()) {
        const auto choose = [&request, &view](const std::string &argument) {
            request.views.push_back({&view, argument});
        };
        const std::string name = fmt::format("--{}", view.option), help(view.help);
        if (view.argument.empty())
            options.flag(name, help, [choose] { choose(""); });
        else
            options.value(name, std::string(view.argument), help, choose);
    }
}

void add_filter_options(Options &options, DisplayRequest &request) {
    const auto note = [&typed = request.options.filters](const char *name,
                                                         const std::string &value) {
        typed += fmt::format("{}{} {}", typed.empty() ? "" : " ", name, shell_word(value));
    };
    const auto filter = [&](const char *name, const char *placeholder, const char *help,
                            std::vector<std::string> &values) {
        options.value(name, placeholder, help, [=, &values](const std::string &value) {
            values.push_back(value);
            note(name, value);
        });
    };
    Filters &filters = request.filters;
    options.group("Filters");
    filter("--thread", "TID|NAME", "Only this thread", filters.threads);
    filter("--process", "PID|NAME", "Only this process, or those with NAME in their command",
           filters.processes);
    options.value("--time", "START-END", "Only this time, such as 1.5s-2s",
                  [=, &filters](const std::string &value) {
                      filters.times.push_back(parse_time_range(value));
                      note("--time", value);
                  });
    filter("--mark", "LABEL", "Only from this mark to the next", filters.marks);
    filter("--region", "NAME[#N]", "Only inside this region, or one instance of it",
           filters.regions);
    filter("--focus", "REGEX", "Only stacks with a function that matches", filters.focus);
    filter("--ignore", "REGEX", "No stacks with a function that matches", filters.ignore);
    filter("--hide", "REGEX", "Give the cost of these functions to their callers", filters.hide);
    options.flag("--mine", "Give the cost of library code to its callers in your own",
                 filters.mine);
    options.value("--own-code", "REGEX", "Your source paths or modules (default: a guess)",
                  [&](const std::string &value) {
                      match_pattern(value, {});
                      request.own_code.push_back(value);
                  });
}

void add_format_options(Options &options, DisplayRequest &request, std::string &format) {
    std::vector<std::string> names;
    for (const report::Format &known : report::formats)
        names.emplace_back(known.name);
    for (const ExportFormat &known : export_formats)
        names.emplace_back(known.name);
    options.group("Output");
    options.choice("--format", names, "A report of the views or, from html on, the whole profile",
                   [&format, names](size_t index) { format = names[index]; });
    options.flag("--json", "The same as --format json", [&format] { format = "json"; });
    options.value("-o,--output", "FILE", "Write to FILE, by default in the format of its extension",
                  request.output);
}

void add_detail_options(Options &options, DisplayRequest &request) {
    report::ViewOptions &view = request.options;
    options.group("Options");
    options.value("--metric", "NAME", "The metric to show and sort by", request.metric);
    options.choice("--sort", {"self", "total", "name"}, "The order of the rows",
                   [&](size_t key) { view.sort = static_cast<SortKey>(key); });
    options.value("--limit", "N", "At most N rows; 0 for all",
                  [&](const std::string &value) { view.limit = parse_count(value); });
    options.value("--min", "PERCENT", "Only rows with at least this share",
                  [&](const std::string &value) { view.min_share = parse_percent(value); });
    options.choice("--names", {"short", "full", "mangled"}, "How functions are named",
                   [&](size_t style) { request.names = static_cast<NameStyle>(style); });
    options.flag("--no-inlines", "Count inlined code as part of its caller",
                 request.filters.no_inlines);
    options.choice("--interpreter", {"fold", "show"},
                   "Python's own frames (default: fold in text and HTML)",
                   [&](size_t choice) { request.folds_interpreter = choice == 0; });
    options.flag("--no-source", "Leave the text of sources out of an HTML page",
                 request.omits_source);
    options.value("--path-map", "OLD=NEW", "Look under NEW for files that were under OLD",
                  [&](const std::string &value) {
                      const size_t equals = value.find('=');
                      if (equals == 0 || equals == std::string::npos)
                          throw Error(fmt::format("'{}' is not of the form OLD=NEW", value));
                      view.path_map.push_back({value.substr(0, equals), value.substr(equals + 1)});
                  });
    add_debug_options(options, view.debug_directories, view.use_debuginfod);
}

void check_display_request(const DisplayRequest &request) {
    const ExportFormat *format = request.export_format;
    if (format && format->is_binary && !is_file_path(request.output) && isatty(STDOUT_FILENO))
        throw Error(fmt::format("{} is a binary format; give -o FILE", format->name));
    if (request.format->name != "json")
        return;
    for (const report::ViewRequest &view : request.views)
        if (std::ranges::count(request.views, view.view, &report::ViewRequest::view) > 1)
            throw Error(
                fmt::format("JSON has one key for --{}, so give it once", view.view->option));
}

} // namespace

void DisplayRequest::set_format(std::string_view name) {
    const auto *report = std::ranges::find(report::formats, name, &report::Format::name);
    const bool is_report = report != std::end(report::formats);
    format = is_report ? report : report::formats;
    export_format =
        is_report ? nullptr : std::ranges::find(export_formats, name, &ExportFormat::name);
}

std::string_view format_of_path(std::string_view path) {
    const auto is_named_by_path = [&](const auto &format) {
        return std::ranges::any_of(format.extensions, [&](std::string_view extension) {
            return has_extension(path, extension);
        });
    };
    // Exports come first, as some of their extensions end in `.json`.
    for (const ExportFormat &format : export_formats)
        if (is_named_by_path(format))
            return format.name;
    for (const report::Format &format : report::formats)
        if (is_named_by_path(format))
            return format.name;
    return report::formats[0].name;
}

std::optional<DisplayRequest> parse_display_request(const Arguments &arguments) {
    DisplayRequest request;
    Options options("display", "[EXP...] [VIEW...] [FILTER...] [OPTIONS]",
                    "Shows or exports experiments: the newest here, or the sum of those named.",
                    display_examples);
    add_detail_options(options, request);
    add_view_options(options, request);
    add_filter_options(options, request);
    std::string format;
    add_format_options(options, request, format);
    if (!options.parse(arguments))
        return {};
    request.experiments = options.positionals();
    request.set_format(format.empty() ? format_of_path(request.output) : format);
    check_display_request(request);
    if (request.export_format && !request.views.empty())
        print_message(fmt::format("prof display: {} holds the whole profile, so --{} has no effect",
                                  request.export_format->name, request.views.front().view->option));
    if (request.export_format)
        request.views.clear();
    else if (request.views.empty())
        request.views.push_back({&report::all_views().front()});
    return request;
}

} // namespace prof
