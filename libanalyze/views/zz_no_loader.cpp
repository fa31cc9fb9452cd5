// Lets `prof` link until experiment/ has a loader, which the linker then finds first.
#include "experiment/load.hpp"
#include "model/error.hpp"

prof::Profile prof::load_experiments(const std::vector<std::string> &, const LoadOptions &) {
    throw Error("the loader is not built yet");
}
