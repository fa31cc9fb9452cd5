// Counts instructions, by running the target under valgrind's callgrind.
#include "base/system.hpp"
#include "base/wording.hpp"
#include "collect/engines/engine.hpp"
#include "collect/engines/simulate/conversion.hpp"
#include "collect/libraries.hpp"
#include "format/launcher.hpp"

#include <cstring>
#include <filesystem>
#include <fmt/format.h>
#include <unistd.h>

namespace prof::launch {
namespace {

void refuse_what_needs_a_clock(const Request &request) {
    const format::Settings &settings = request.settings;
    if (settings.kinds != 0 || settings.counter_count != 0)
        throw Error("--simulate counts instructions and nothing else; record the other kinds of "
                    "data in a run of their own");
    if (request.window.start || request.window.end || settings.pause_signal != 0 ||
        settings.mark_signal != 0)
        throw Error("--simulate has no clock, so -t, -y and -l cannot steer it; call prof_pause() "
                    "and prof_resume() in the program");
}

std::string find_valgrind() try { return find_target({"valgrind"}).path; } catch (const Error &) {
    throw Error("--simulate needs valgrind, which is not in PATH; install it, as with "
                "`apt-get install valgrind`");
}

/// The loader and valgrind each give a meaning to some characters of a path.
std::string make_simulation_folder() {
    const char *chosen = std::getenv("TMPDIR");
    const bool is_plain = chosen != nullptr && suits_loader(chosen) && std::strlen(chosen) < 256 &&
                          std::strchr(chosen, '%') == nullptr;
    const std::string parent = is_plain ? chosen : "/tmp";
    std::string folder = parent + "/prof-simulate-XXXXXX";
    if (mkdtemp(folder.data()) == nullptr)
        throw_file_error("create a folder in", parent);
    return folder;
}

/// The stack starts below the arguments and the environment, and string functions take other paths
/// at other alignments. So a variable pads them to whole pages.
std::string padding_variable(const Arguments &command, const Arguments &variables) {
    constexpr size_t page_bytes = 4096;
    size_t bytes = command.front().size(); // It is there once more, as AT_EXECFN.
    for (const Arguments *list : {&command, &variables})
        for (const std::string &text : *list)
            bytes += text.size() + 1 + sizeof(char *);
    return "PROF_PADDING=" + std::string(page_bytes - bytes % page_bytes, '.');
}

/// The last stage of a pipeline ends a moment after the shell. False if one still runs after that.
bool await_simulated_processes(const std::string &folder) {
    const int64_t deadline = clock_ns() + 3 * second;
    const auto is_running = [](const std::string &file) {
        return file.ends_with(format::simulation::log_suffix) &&
               process_status(static_cast<uint32_t>(std::strtoul(file.c_str(), nullptr, 10)));
    };
    for (; std::ranges::any_of(list_folder(folder), is_running); usleep(20'000))
        if (clock_ns() > deadline)
            return false;
    return true;
}

class SimulateEngine final : public Engine {
public:
    SimulateEngine(const Request &request, const Target &target)
        : target_(target), starts_paused_(request.paused), valgrind_(find_valgrind()),
          library_(library_folder() + '/' + format::simulation::library) {
        if (access(library_.c_str(), R_OK) != 0)
            throw Error(fmt::format("{} is missing; reinstall prof", library_));
    }
    ~SimulateEngine() override { remove_folder(); }

    const char *name() const override { return format::simulate_engine; }
    std::pair<const char *, std::string> plan() const override { return {"simulator", valgrind_}; }
    std::string summary() const override {
        return format_counted(instructions_, "instruction", "instructions");
    }

    pid_t start(RecordingFile &, const Signals &signals) override {
        folder_ = make_simulation_folder();
        const std::string link = folder_ + '/' + format::simulation::library;
        if (symlink(library_.c_str(), link.c_str()) != 0)
            throw_file_error("write", link);
        if (starts_paused_)
            write_file(folder_ + '/' + format::simulation::paused_suffix, "");

        Arguments command = target_.arguments;
        if (command.front().starts_with('-'))
            command.front() = "./" + target_.path;
        Arguments variables{"LD_PRELOAD=" + link};
        for (char **variable = environ; *variable != nullptr; variable++)
            if (const std::string text = *variable; text.starts_with("LD_PRELOAD="))
                variables.front() += ':' + text.substr(text.find('=') + 1);
            else
                variables.push_back(text);
        variables.push_back(padding_variable(command, variables));
        std::vector<char *> environment;
        for (std::string &variable : variables)
            environment.push_back(variable.data());
        environment.push_back(nullptr);

        Target valgrind{valgrind_, valgrind_arguments()};
        valgrind.arguments.insert(valgrind.arguments.end(), command.begin(), command.end());
        return start_target(valgrind, environment.data(), signals);
    }

    void finish(RecordingFile &recording) override {
        // That is valgrind's time, and not the program's.
        format::OutcomeRecord outcome = recording.outcome();
        outcome.user_ns = outcome.system_ns = 0;
        recording.set_outcome(outcome);

        const bool have_all_ended = await_simulated_processes(folder_);
        const std::vector<SimulatedImage> images = find_simulated_images(folder_);
        const Conversion conversion = convert_simulation(images, target_.path, recording);
        const bool was_never_paused =
            access((folder_ + '/' + format::simulation::paused_suffix).c_str(), F_OK) == 0;
        instructions_ += conversion.instructions;
        if (have_all_ended) // Otherwise valgrind would end those that cannot write to it.
            remove_folder();
        folder_.clear();

        if (images.empty())
            throw TargetError(cannot_run_status,
                              fmt::format("valgrind could not start {}", target_.path));
        if (!conversion.failure.empty())
            throw TargetError(cannot_run_status, conversion.failure);
        if (was_never_paused)
            throw TargetError(cannot_run_status,
                              fmt::format("--paused cannot reach into {}, so all of it was "
                                          "counted; link it dynamically",
                                          target_.path));
    }

private:
    Arguments valgrind_arguments() const {
        using namespace format::simulation;
        return {valgrind_,
                "--tool=callgrind",
                "--command-line-only=yes", // The same counts, whatever is in ~/.valgrindrc.
                "--vgdb=no",
                "--trace-children=yes",
                "--fair-sched=try", // Or a thread that spins can starve the one that it waits for.
                "--max-threads=2000",
                "--demangle=no",
                "--separate-callers=40",
                "--separate-recs=1",
                "--separate-threads=yes",
                "--dump-instr=yes",
                "--dump-line=no",
                "--combine-dumps=yes",
                fmt::format("--callgrind-out-file={}/%p{}", folder_, counts_suffix),
                fmt::format("--log-file={}/%p{}", folder_, log_suffix)};
    }

    void remove_folder() const {
        std::error_code ignored;
        if (!folder_.empty())
            std::filesystem::remove_all(folder_, ignored);
    }

    const Target &target_;
    const bool starts_paused_;
    const std::string valgrind_, library_;
    std::string folder_; ///< Of the current run.
    uint64_t instructions_ = 0;
};

} // namespace

std::unique_ptr<Engine> make_simulate_engine(Request &request, const Target &target,
                                             std::vector<Warning> &) {
    refuse_what_needs_a_clock(request);
    request.settings.clock = format::Clock::off;
    request.settings.interval_ns = 0;
    return std::make_unique<SimulateEngine>(request, target);
}

} // namespace prof::launch
