// From a command, as typed for a shell, to the program that is recorded.
#pragma once

#include "compare/trial.hpp"

namespace prof::compare {

/// For one of the trial's two commands. A shell has costs of its own, so either both sides pay
/// them or neither does.
Arguments program_words(const Trial &trial, const std::string &command);

} // namespace prof::compare
