// Turns symbols into the names that people read.
#pragma once

#include "model/code.hpp"

#include <string_view>

namespace prof {

/// C++, Rust and Fortran. Anything else comes back as it is.
std::string demangle(std::string_view symbol);

/// Gives every function whose `name` is empty a short one, from its `full_name`: as little as tells
/// it apart from the other functions. Overloads and instances of one template may share a name.
void assign_short_names(IdVector<Function> &functions);

} // namespace prof
