#include "sigsafe/kinds.hpp"

namespace prof::collector {

std::atomic<const KindCallbacks *> registered_kinds[2 * static_cast<size_t>(Slot::count)];

void register_kind(const KindCallbacks &callbacks) {
    for (auto &place : registered_kinds)
        if (const KindCallbacks *empty = nullptr; place.compare_exchange_strong(empty, &callbacks))
            return;
}

} // namespace prof::collector
