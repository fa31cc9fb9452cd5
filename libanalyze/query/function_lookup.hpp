// Finds the function that a user means.
#pragma once

#include "model/profile.hpp"

namespace prof {

/// Takes a short, full or mangled name or an alias, as any view prints it, or a part that only one
/// function has. `NAME@WHERE` picks among several by file, `file:line`, module or number.
/// `printed` is how names were changed for printing. Throws an `Error` that lists the candidates or
/// the nearest names.
FunctionId find_function(const Profile &profile, std::string_view text,
                         std::string (*printed)(std::string_view) = nullptr);

/// What to type for `find_function` to give this one.
std::string unique_name(const Profile &profile, FunctionId function);

/// The names that are fewest edits from `text`, as a list for a message.
std::string nearest_names(const Profile &profile, std::string_view text);

/// `file:line`, or else the module; empty for a stand-in.
std::string where_of(const Profile &profile, const Function &function);

} // namespace prof
