#include "command.hpp"
#include "model/error.hpp"

namespace prof {

int run_display(const Arguments &) {
    throw Error("not built yet");
}

} // namespace prof
