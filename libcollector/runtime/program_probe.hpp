// Looks at a program before it is started.
#pragma once

#include "runtime/new_program.hpp"

#include <climits>

namespace prof::collector {

/// The path that `name` leads to, in `buffer` if need be. Null if no program is there.
const char *locate_program(const ProgramName &name, char (&buffer)[PATH_MAX]);

/// A program that would not load the collector must not be given the handoff, which it would see.
format::Obstacle obstacle_for(const char *path, const format::Handoff &handoff);

} // namespace prof::collector
