#include "preload/runtime/old_lookup.hpp"

#include "preload/runtime/dynamic_section.hpp"

#include <atomic>
#include <charconv>
#include <gnu/libc-version.h>

namespace prof::collector {
namespace {

/// The first look-up comes before anything is opened.
const link_map *last_at_start() {
    static std::atomic<const link_map *> last;
    if (last == nullptr) {
        const link_map *map = _r_debug.r_map;
        while (map->l_next != nullptr)
            map = map->l_next;
        last = map;
    }
    return last;
}

} // namespace

bool is_glibc_before(int minor) {
    const char *release = gnu_get_libc_version();
    int own_minor = 0;
    std::from_chars(release + 2, release + 4, own_minor);
    return release[0] == '2' && own_minor < minor;
}

void *find_without_dlsym(const void *behind, const char *name, const char *version) {
    const link_map *last = last_at_start();
    for (const link_map *map = _r_debug.r_map;; map = map->l_next) {
        void *found = behind == nullptr ? DynamicSection(*map).function(name, version) : nullptr;
        if (found != nullptr || map == last)
            return found;
        if (map->l_ld == behind)
            behind = nullptr;
    }
}

} // namespace prof::collector
