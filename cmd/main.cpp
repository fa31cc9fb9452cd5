#include "collect/target.hpp"
#include "options.hpp"
#include "output.hpp"

#include <algorithm>
#include <fmt/format.h>

namespace {

struct Command {
    std::string_view name;
    std::string_view summary;
    int (*run)(const prof::Arguments &);
    int failure_status;
};

constexpr Command commands[] = {
    {"run", "Run a program and show where its costs are", prof::run_and_report,
     prof::launch::failure_status},
    {"collect", "Run a program and record an experiment", prof::run_collect,
     prof::launch::failure_status},
    {"display", "Show or export experiments", prof::run_display, 2},
    {"compare", "Find the function that got slower", prof::run_compare, 2},
    {"trend", "Find the step at which costs changed", prof::run_trend, 2},
    {"import", "Make an experiment of another profiler's file", prof::run_import, 2},
};

void print_usage(std::FILE *out) {
    fmt::print(out, "prof: a profiler for native Linux programs\n\nUsage: prof COMMAND ...\n\n");
    for (const Command &command : commands)
        fmt::print(out, "  {:<10}{}\n", command.name, command.summary);
    fmt::print(out,
               "\nExample:\n  prof run -O exp ./app\n  prof display exp --calltree\n\n"
               "`prof COMMAND --help` lists the options; `prof --version` gives the version.\n");
}

} // namespace

int main(int argc, char **argv) {
    const std::string_view name = argc > 1 ? argv[1] : "";
    if (name == "--version") {
        fmt::print("prof {}\n", PROF_VERSION);
        return 0;
    }
    if (name.empty() || name == "--help" || name == "-h" || name == "help") {
        print_usage(name.empty() ? stderr : stdout);
        return name.empty() ? 2 : 0;
    }
    const auto *command = std::ranges::find(commands, name, &Command::name);
    if (command == std::end(commands)) {
        std::vector<std::string> names;
        for (const Command &known : commands)
            names.emplace_back(known.name);
        prof::print_message(
            fmt::format("prof: unknown command '{}'; use {}", name, prof::alternatives(names)));
        return 2;
    }
    try {
        return command->run({argv + 2, argv + argc});
    } catch (const std::exception &error) {
        prof::print_message(fmt::format("prof {}: {}", name, error.what()));
        const auto *of_target = dynamic_cast<const prof::launch::TargetError *>(&error);
        return of_target != nullptr ? of_target->status : command->failure_status;
    }
}
