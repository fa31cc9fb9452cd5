#include "command.hpp"
#include "model/error.hpp"

namespace prof {

int run_compare(const Arguments &) {
    throw Error("not built yet");
}

} // namespace prof
