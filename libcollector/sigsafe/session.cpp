#include "sigsafe/session.hpp"

namespace prof::collector {
namespace {

std::atomic<bool> never_active;

} // namespace

constinit Session session{&never_active};

} // namespace prof::collector
