// What the launcher tells the user, all on standard error.
#pragma once

#include "experiment/launcher_records.hpp"
#include "launch/request.hpp"

namespace prof::launch {

void print_plan(const Request &request, const experiment::LaunchFacts &facts,
                const std::string &experiment, const std::string &libraries);

void print_closing(const experiment::Finalized &result, const experiment::LaunchFacts &facts,
                   const std::string &experiment, size_t runs);

} // namespace prof::launch
