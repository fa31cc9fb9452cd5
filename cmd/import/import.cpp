// `prof import`: makes an experiment of other profilers' files, with one run for each.
#include "base/error.hpp"
#include "base/wording.hpp"
#include "collect/destination.hpp"
#include "import/importers.hpp"
#include "load/finalize.hpp"
#include "options.hpp"
#include "output.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace prof {
namespace {

constexpr char import_examples[] = R"(  prof import perf.data -o exp
  prof import cpu.pprof -o exp --binary build/server
  prof import old-1.pprof old-2.pprof old-3.pprof -o base
  prof import callgrind.out.4711 -o exp)";

struct ImportRequest {
    Arguments files, binaries;
    std::string experiment, kallsyms;
    bool replace = false, quiet = false;
    experiment::Archive archive = experiment::Archive::symbols;
};

std::optional<ImportRequest> parse_import_request(const Arguments &arguments) {
    ImportRequest request;
    Options options("import", "FILE... [OPTIONS]",
                    "Makes an experiment of perf.data, pprof, gperftools or callgrind files.\n"
                    "Each FILE becomes one run. - is standard input.",
                    import_examples);
    const auto name_experiment = [&](bool replace) {
        return [&request, replace](const std::string &path) {
            if (path.empty())
                throw Error("the name is empty");
            request.experiment = path;
            request.replace = replace;
        };
    };
    options.value("-o", "DIR", "A new experiment (default: the next prof.N.exp)",
                  name_experiment(false));
    options.value("-O", "DIR", "The same, replacing an experiment of that name",
                  name_experiment(true));
    options.value("--binary", "FILE",
                  "A program or library that ran, or a folder of them; may be repeated",
                  [&](const std::string &path) { request.binaries.push_back(path); });
    options.value("--kallsyms", "FILE", "For perf.data: a copy of that machine's /proc/kallsyms",
                  request.kallsyms);
    options.choice("-a,--archive", {"symbols", "sources", "binaries"},
                   "What to keep in the experiment (default: symbols)",
                   [&](size_t index) { request.archive = experiment::Archive(index + 1); });
    options.flag("-q,--quiet", "Print nothing but errors", request.quiet);
    if (!options.parse(arguments))
        return {};
    request.files = options.positionals();
    if (request.files.empty())
        throw Error("it needs a file: perf.data, or one in pprof's or callgrind's format");
    return request;
}

/// Returns the names of its metrics.
std::set<std::string> import_file(const std::string &path, importing::Run run) try {
    const importing::Input input = importing::read_input(path);
    if (input.bytes.empty())
        throw Error("it is empty");
    const auto *const *importer = std::ranges::find_if(
        importing::importers, [&](const auto *each) { return each->recognizes(input.bytes); });
    if (importer == std::end(importing::importers))
        throw Error(input.bytes.starts_with("\177ELF")
                        ? "it is a program; name it with --binary"
                        : "it is not perf.data, a binary pprof profile, a CPU or heap profile of "
                          "gperftools, or a callgrind file");
    (*importer)->import(input, run);
    run.finish();
    return run.metric_names();
} catch (const Error &error) {
    throw Error(
        fmt::format("cannot import {}: {}", path == "-" ? "standard input" : path, error.what()));
}

void import_files(const Arguments &files, launch::Destination &destination,
                  importing::Shared &shared, Arguments &folders) {
    std::set<std::string> first_metrics;
    for (uint32_t run = 0; run < files.size(); run++) {
        folders.push_back(destination.add_launch(run));
        const std::set<std::string> metrics =
            import_file(files[run], {shared, folders.back(), run, files[run]});
        if (run == 0)
            first_metrics = metrics;
        else if (metrics != first_metrics)
            throw Error(fmt::format("{} and {} cannot be runs of one experiment: one has {}, and "
                                    "the other {}; import each by itself",
                                    files[0], files[run], fmt::join(first_metrics, ", "),
                                    fmt::join(metrics, ", ")));
    }
}

} // namespace

int run_import(const Arguments &arguments) {
    const std::optional<ImportRequest> request = parse_import_request(arguments);
    if (!request)
        return 0;
    importing::Shared shared{importing::Binaries(request->binaries), request->kallsyms};
    launch::Destination destination(request->experiment, request->replace, {});
    Arguments folders;
    experiment::Finalized result;
    try {
        import_files(request->files, destination, shared, folders);
        ProgressBar bar;
        result = experiment::finalize_launches(
            folders, request->archive, request->quiet ? Progress{} : bar.callback(), shared.names,
            [&](const Module &module) { return shared.binaries.path_of(module); });
        // The names that the files gave would be lost.
        for (const Warning &warning : result.warnings)
            result.loss = warning.code == "unfinalized" ? warning.message : result.loss;
        if (!result.loss.empty())
            throw Error(result.loss);
    } catch (const std::exception &) {
        std::ranges::for_each(folders, experiment::remove_launch);
        destination.release();
        if (!folders.empty())
            destination.remove_last_launch();
        throw;
    }
    destination.remove_replaced();
    if (request->quiet)
        return 0;
    for (const Warning &warning : result.warnings)
        print_message(fmt::format("prof: warning: {} [{}]", warning.message, warning.code));
    const std::string &path = destination.path();
    print_message(fmt::format("prof: imported {}. Next: prof display {}",
                              format_counted(folders.size(), "run", "runs"),
                              shell_word(path.starts_with('-') ? "./" + path : path)));
    return 0;
}

} // namespace prof
