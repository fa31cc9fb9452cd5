#include "collect/engines/simulate/trouble.hpp"

#include "base/files.hpp"
#include "base/wording.hpp"

#include <fmt/format.h>

namespace prof::launch {

std::optional<ValgrindTrouble> find_trouble(const SimulatedImage &image) {
    const std::string &log = image.log, program = base_name(image.command.front());
    if (const size_t found = log.find("Unrecognised instruction"); found != std::string::npos) {
        // It says the same of the instruction that a program traps with on purpose.
        if (const auto bytes = logged_after(log, "unhandled instruction ")) {
            const std::string place = logged_after(log.substr(found), "   at 0x").value_or("");
            return ValgrindTrouble{
                {"unknown-instruction",
                 fmt::format("valgrind cannot run an instruction of {}, in {}; {}", program,
                             without_blanks(place.substr(place.find(':') + 1)),
                             bytes->starts_with("bytes: 0x62")
                                 ? "it is AVX-512, so build without -march=native, or with "
                                   "-mno-avx512f"
                             : bytes->starts_with("bytes")
                                 ? "build for an older processor, such as -march=x86-64-v3"
                                 : "build for an older processor, such as -march=armv8-a")},
                log.find("default action of signal 4") != std::string::npos};
        }
    }
    const auto failed = [&](const std::string &reason) {
        return ValgrindTrouble{
            {"valgrind-failed", fmt::format("valgrind could not run {}: {}", program, reason)},
            true};
    };
    if (log.find("I can't recover") != std::string::npos)
        return failed("it cannot read the debug data; compile with -gdwarf-4, or use valgrind "
                      "3.20 or later");
    if (log.find("Valgrind's memory management: out of memory") != std::string::npos)
        return failed("it ran out of memory");
    if (log.find("Max number of threads is too low") != std::string::npos)
        return failed("it has too many threads at once");
    for (const char *sign : {"the 'impossible' happened", "Assertion '"})
        if (const auto rest = logged_after(log, sign))
            return failed(fmt::format("it failed with \"{}{}\"", sign, *rest));
    if (const auto path = logged_after(log, "Can't execute setuid/setgid/setcap executable:"))
        return ValgrindTrouble{
            {"setuid-child",
             fmt::format("valgrind refused to run {}, which is setuid or setgid; run a plain copy",
                         *path)}};
    if (const auto call = logged_after(log, "-linux syscall:"))
        return ValgrindTrouble{
            {"unknown-system-call",
             fmt::format("valgrind lacks system call {}, so it failed in {}, which may have gone "
                         "another way than it does alone",
                         *call, program)}};
    return {};
}

} // namespace prof::launch
