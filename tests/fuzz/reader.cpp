// Fuzzes the experiment reader: `fuzz_reader CORPUS`. An empty corpus folder gets seeds.
//
// An input's first byte says what the rest is: a raw recording, a compact one, or stored symbols.
// The last two are packed here, so that the fuzzer gets past the checksums.
#include "base/error.hpp"
#include "experiment/soundness.hpp"
#include "experiment/synthetic.hpp"
#include "load/load.hpp"
#include "store/coding.hpp"
#include "store/recording.hpp"
#include "store/symbol_store.hpp"

#include <cstdio>
#include <cstdlib>
#include <unistd.h>

namespace {

using namespace prof;
using namespace prof::experiment;

char fuzzed_experiment[] = "/dev/shm/prof-fuzz-XXXXXX";
std::string fuzzed_launch, sound_recording;

std::string seed_symbols() {
    const prof::ResolvedAddress answer{
        {{"_Z5innerv", "", "", "a.h", 1, "a.h", 2}, {"outer", "", "a.c", "a.c", 3, "a.c", 4}},
        {"alias"},
        0x8,
        0x40};
    SymbolStoreWriter store;
    store.add({"/no/app/0/0", true, "", {{"code", "text"}}, {{0x900, "mutex"}}}, {0x10, 0x20, 0x30},
              {&answer, &answer, &answer});
    store.add({"a.c", "1-00000000", "source-1-00000000"});
    return unpack(store.finish());
}

} // namespace

extern "C" int LLVMFuzzerInitialize(int *count, char ***arguments) {
    if (mkdtemp(fuzzed_experiment) == nullptr)
        std::abort();
    write_marker(fuzzed_experiment);
    fuzzed_launch = prof::synthetic::write_every_record(fuzzed_experiment);
    sound_recording = *read_file(fuzzed_launch + raw_file);
    const std::string corpus = (*arguments)[*count - 1];
    if (*count > 1 && access((corpus + "/.").c_str(), W_OK) == 0 && list_folder(corpus).empty()) {
        write_file(corpus + "/raw", "0" + sound_recording);
        write_file(corpus + "/compact",
                   "1" + compact_recording(fuzzed_launch + raw_file, {}).bytes);
        write_file(corpus + "/symbols", "2" + seed_symbols());
    }
    std::atexit([] {
        remove_launch(fuzzed_launch);
        unlink((fuzzed_experiment + std::string(marker_file)).c_str());
        rmdir(fuzzed_experiment);
    });
    return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size == 0)
        return 0;
    const std::string content(data + 1, data + size);
    for (const char *file : {raw_file, packed_file, symbols_file})
        unlink((fuzzed_launch + file).c_str());
    if (data[0] % 3 == 0) {
        write_file(fuzzed_launch + raw_file, content);
    } else if (data[0] % 3 == 1) {
        write_file(fuzzed_launch + packed_file, pack({content}));
    } else {
        write_file(fuzzed_launch + raw_file, sound_recording);
        write_file(fuzzed_launch + symbols_file, pack({content}));
    }
    try {
        const prof::Profile profile =
            prof::load_experiments({fuzzed_experiment}, {.keep_times = size % 2 == 0});
        if (const std::string_view promise = prof::synthetic::broken_promise(profile);
            !promise.empty()) {
            std::fprintf(stderr, "broken: %s\n", promise.data());
            std::abort();
        }
    } catch (const prof::Error &) {
    }
    return 0;
}
