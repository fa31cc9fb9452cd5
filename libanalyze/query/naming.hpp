// Changes to how a profile names its frames. Values stay as they are.
#pragma once

#include "model/profile.hpp"

namespace prof {

enum class NameStyle { brief, full, mangled };

/// Puts that form in each `Function::name`, where the function has one.
void apply_name_style(Profile &profile, NameStyle style);

/// Gives the cost of inlined code to the function that holds it, at the line of the call.
void remove_inlines(Profile &profile);

} // namespace prof
