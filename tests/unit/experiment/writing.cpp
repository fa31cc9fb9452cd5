// The writer, as a client outside the target uses it.
#include "format/launcher.hpp"
#include "loaded.hpp"
#include "writer/image_writer.hpp"

using namespace prof;
using namespace prof::synthetic;

namespace {

template <class Record>
void put_record(collector::ImageWriter &writer, Record fields, std::string_view tail = {}) {
    auto *record = writer.begin_record<Record>(tail.size());
    REQUIRE(record != nullptr);
    fields.header = record->header;
    *record = fields;
    tail.copy(format::tail<char>(record), tail.size());
    collector::commit(record);
}

} // namespace

TEST_CASE("one process writes two images in turns, and both load") {
    const Scratch scratch;
    const std::string folder = scratch.path + "/" + LaunchName{}.text();
    REQUIRE(mkdir(folder.c_str(), 0777) == 0);
    const Descriptor file(folder + raw_file, O_RDWR | O_CREAT | O_APPEND);
    collector::MappedRecording mapped;
    REQUIRE(mapped.create(file.number(), {origin, millisecond, 0, format::Clock::perf},
                          format::inside_engine) == 0);

    constexpr uint64_t samples = 3000, cpu_ns = samples * millisecond, end = origin + 10 * second;
    const std::string programs[] = {"/no/first", "/no/second"};
    collector::ImageWriter notes, images[2];
    notes.begin(mapped, 0);
    put_record(notes, format::FactsRecord{}, encode_facts({.program = programs[0]}));
    for (uint32_t i = 0; i < 2; i++) {
        images[i].begin(mapped, root_pid + i);
        put_record(images[i],
                   format::ProcessRecord{.start_time = origin + i,
                                         .end_time = end,
                                         .end_cpu_ns = cpu_ns,
                                         .pid = root_pid + i,
                                         .parent_pid = root_pid + i - 1},
                   texts({programs[i]}));
        put_record(images[i], format::ThreadRecord{{}, origin, 0, cpu_ns, 0, 1, root_pid + i});
        put_record(images[i], format::ModuleRecord{.id = 1}, texts({programs[i]}));
    }
    for (uint64_t n = 0; n < 2 * samples; n++) {
        const format::Frame frame = format::make_frame(1, 1 + n % 2);
        const uint32_t stack = images[n % 2].stack_id({&frame, 1}, format::WalkEnd::root);
        REQUIRE(stack == 1);
        put_record(images[n % 2], format::SampleRecord{{}, origin + 9 + n, 1, stack, millisecond});
    }
    put_record(notes, format::OutcomeRecord{{}, end, cpu_ns, 0, root_pid});

    const Profile profile = scratch.load();
    CHECK(!warns(profile, "damaged"));
    CHECK(profile.processes.size() == 2);
    CHECK(sums_of(profile) == Sums{{"first+0x1", cpu_ns}, {"second+0x2", cpu_ns}});
}
