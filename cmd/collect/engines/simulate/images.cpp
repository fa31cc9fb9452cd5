#include "collect/engines/simulate/images.hpp"

#include "base/files.hpp"
#include "base/wording.hpp"
#include "collect/engines/outside/maps.hpp"
#include "store/records.hpp"

#include <algorithm>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <map>
#include <set>
#include <sstream>

namespace prof::launch {
namespace {

uint32_t leading_pid(const std::string &text) {
    return static_cast<uint32_t>(std::strtoul(text.c_str(), nullptr, 10));
}

SimulatedImage read_simulated_image(const std::string &folder, const std::string &name) {
    using namespace format::simulation;
    SimulatedImage image{.stem = folder + '/' + name,
                         .pid = leading_pid(name),
                         .has_run_another = name.find('-') != std::string::npos};
    image.log = read_file(image.stem + log_suffix).value_or("");
    image.parent_pid = leading_pid(logged_after(image.log, "Parent PID:").value_or(""));
    const std::string content = read_file(image.stem + start_suffix).value_or("");
    if (std::string_view rest = content; rest.size() >= sizeof(Start)) {
        image.start = experiment::take<Start>(rest);
        image.parent_pid = image.start->parent_pid;
        while (!rest.empty())
            image.command.emplace_back(experiment::take_text(rest));
    } else {
        std::istringstream words(logged_after(image.log, "Command:").value_or(""));
        for (std::string word; words >> word;)
            image.command.push_back(word);
    }
    if (image.command.empty())
        image.command.emplace_back("a program");
    return image;
}

} // namespace

std::optional<std::string> logged_after(const std::string &log, std::string_view words) {
    const size_t found = log.find(words);
    if (found == std::string::npos)
        return {};
    const size_t start = found + words.size();
    return std::string(without_blanks(log.substr(start, log.find('\n', start) - start)));
}

std::vector<SimulatedImage> find_simulated_images(const std::string &folder) {
    using namespace format::simulation;
    std::set<std::string> names;
    for (const std::string &file : list_folder(folder))
        if (file.ends_with(log_suffix) || file.ends_with(start_suffix))
            names.insert(file.substr(0, file.find('.')));
    std::vector<SimulatedImage> images;
    for (const std::string &name : names)
        images.push_back(read_simulated_image(folder, name));
    // No process is forked from one without the library and then has it, so those can come last.
    std::ranges::sort(images, {}, [](const SimulatedImage &image) {
        return std::pair(image.start ? image.start->time : UINT64_MAX, image.pid);
    });
    return images;
}

std::vector<std::string> find_forgotten_programs(const std::vector<SimulatedImage> &images,
                                                 uint32_t target_pid, const std::string &target) {
    // Valgrind's log escapes some characters.
    const auto plain = [](std::string text) {
        std::erase(text, '\\');
        return text;
    };
    std::map<uint32_t, std::vector<std::string>> commands;
    for (const SimulatedImage &image : images)
        if (!image.start || image.start->is_fork == 0)
            commands[image.pid].push_back(plain(fmt::format("{}", fmt::join(image.command, " "))));
    std::vector<std::string> forgotten;
    for (const auto &[pid, seen] : commands) {
        std::vector<std::string> paths(pid == target_pid ? 1 : 0, target);
        const std::string execs =
            read_file(fmt::format("{}/{}{}", parent_folder(images.front().stem), pid,
                                  format::simulation::execs_suffix))
                .value_or("");
        for (std::string_view rest = execs; !rest.empty();)
            if (const std::string_view path = experiment::take_text(rest); !path.empty())
                paths.emplace_back(path);
            else if (!paths.empty())
                paths.pop_back();
        for (size_t index = 0; index < std::min(paths.size(), seen.size()); index++)
            if (seen[index].find(plain(base_name(paths[index]))) == std::string::npos)
                forgotten.push_back(base_name(paths[index]));
    }
    return forgotten;
}

std::vector<CodeMapping> read_code_mappings(const SimulatedImage &image) {
    std::map<uint64_t, CodeMapping> by_address;
    const auto add = [&](const outside::PerfMapping &line) {
        if (line.is_code && line.path.starts_with('/'))
            by_address[line.start] = {line.start, line.bytes, line.offset, std::string(line.path)};
    };
    outside::for_each_mapping_in(image.stem + format::simulation::maps_suffix, add);
    std::vector<CodeMapping> mappings;
    for (auto &entry : by_address)
        mappings.push_back(std::move(entry.second));
    return mappings;
}

} // namespace prof::launch
