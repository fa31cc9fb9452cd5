#include "query/naming.hpp"

namespace prof {

void apply_name_style(Profile &profile, NameStyle style) {
    for (Function &function : profile.functions) {
        if (style == NameStyle::mangled && !function.mangled_name.empty())
            function.name = function.mangled_name;
        else if (style != NameStyle::brief && !function.full_name.empty())
            function.name = function.full_name;
    }
}

void remove_inlines(Profile &profile) {
    for (Location &location : profile.locations)
        location.lines.erase(location.lines.begin(), location.lines.end() - 1);
}

} // namespace prof
