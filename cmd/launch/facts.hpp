#pragma once

#include "experiment/launcher_records.hpp"
#include "launch/job.hpp"
#include "launch/request.hpp"

namespace prof::launch {

/// The command, the machine and the job: what all runs of a request have in common.
experiment::LaunchFacts gather_facts(const Request &request, const std::string &program,
                                     const Job &job);

} // namespace prof::launch
