#include "store/recording.hpp"

#include "base/error.hpp"
#include "base/files.hpp"
#include "store/coding.hpp"
#include "store/folder.hpp"
#include "store/format1.hpp"
#include "store/frame_tree.hpp"
#include "store/samples.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <map>
#include <sys/wait.h>
#include <unistd.h>

namespace prof::experiment {
namespace {

/// In today's layout. Throws `Error` if `bytes` start no recording that this program can read.
format::FileHeader read_header(std::string_view bytes, const std::string &path) {
    std::string_view rest = bytes;
    const auto header = take<format::FileHeader>(rest);
    if (header.magic != format::file_magic)
        throw Error(fmt::format("{} is damaged: it has no header", path));
    check_version(header.version, path);
    if (header.required_features != 0)
        throw Error(fmt::format(
            "{} is from a newer prof, and holds data that this one cannot read; upgrade prof",
            path));
    return header.version == 1 ? format1::header(bytes) : header;
}

struct ChunkPlace {
    uint64_t offset;
    uint32_t bytes;
};

/// Reads with `pread`: a mapping would count the whole file as memory, and fault if it shrank.
class Compactor {
public:
    Compactor(const std::string &path, const Progress &progress, uint64_t drained)
        : file_(path, O_RDONLY), progress_(progress) {
        if (!file_)
            throw_file_error("read", path);
        size_ = file_.size().value_or(0);
        // The ring of pids, which ends the header, is of no use afterwards.
        header_bytes_.resize(offsetof(format::FileHeader, shared.started_pids));
        header_bytes_.resize(file_.read(header_bytes_.data(), header_bytes_.size(), 0));
        header_ = read_header(header_bytes_, path);
        read_queue(drained);
    }

    CompactRecording run() {
        const auto images = find_chunks();
        // Room that stays unused costs no memory.
        start_.bytes.reserve(std::min<uint64_t>(size_, 1 << 30));
        start_(header_bytes_);
        const size_t damage_flag = start_.bytes.size();
        start_(false, images.size());
        for (const auto &[image, chunks] : images)
            add_image(image, chunks);
        start_.bytes[damage_flag] = is_damaged_ ? 1 : 0;
        const size_t trees_start = start_.bytes.size();
        start_.bytes.append(trees_.bytes).append(samples_.bytes);
        return {std::move(start_.bytes), trees_start, trees_start + trees_.bytes.size()};
    }

private:
    /// Before the stacks, which are older than the samples that use them.
    void read_queue(uint64_t drained) {
        const uint32_t bytes = header_.shared.queue_bytes;
        if (header_.shared.queue_offset == 0 || bytes < format::block_bytes ||
            bytes > format::max_chunk_bytes)
            return;
        std::vector<format::SampleQueue> copy(bytes / sizeof(format::SampleQueue) + 1);
        file_.read(copy.data(), bytes, header_.shared.queue_offset);
        format::SampleQueue &queue = copy.front();
        queue.chunk.bytes = bytes;
        format::QueuedSample queued{};
        for (uint64_t position =
                 std::max(drained, queue.head - std::min(queue.head, queue.capacity()));
             position < queue.head; position++)
            if (queue.read(position, queued))
                queued_[queued.image].push_back(queued.sample);
    }

    std::map<uint32_t, std::vector<ChunkPlace>> find_chunks() {
        is_damaged_ = size_ < std::min(header_.shared.used_bytes, header_.shared.reserved_bytes);
        std::map<uint32_t, std::vector<ChunkPlace>> images;
        const uint64_t end = std::min(size_, header_.shared.used_bytes);
        for (uint64_t offset = format::block_bytes; offset < end;) {
            format::ChunkHeader chunk{};
            file_.read(&chunk, sizeof chunk, offset);
            if (is_sound(chunk)) {
                if (chunk.image != format::queue_image)
                    images[chunk.image].push_back({offset, chunk.bytes});
                total_bytes_ += chunk.bytes;
                offset += chunk.bytes;
            } else {
                is_damaged_ |= chunk.magic != 0;
                offset += format::block_bytes;
            }
        }
        return images;
    }

    void add_image(uint32_t image, const std::vector<ChunkPlace> &chunks) {
        FrameTreeEncoder tree;
        std::map<uint32_t, SampleEncoder> threads;
        const auto add_sample = [&](const Sample &sample) { threads[sample.thread].add(sample); };
        const auto add = [&](format::RecordType type, std::string_view bytes) {
            if (type == format::RecordType::sample) {
                add_sample(as_sample(take<format::SampleRecord>(bytes)));
            } else if (type == format::RecordType::sample_sum) {
                add_sample(take<Sample>(bytes));
            } else if (type == format::RecordType::stack_branch) {
                const auto branch = take<format::StackBranchRecord>(bytes);
                tree.add(branch, bytes);
            } else if (type == format::RecordType::stack) {
                const auto stack = take<format::StackRecord>(bytes);
                tree.add(stack, bytes);
            } else if (type == format::RecordType::stack_link) {
                tree.add(take<format::StackLinkRecord>(bytes));
            } else {
                start_.bytes += bytes;
            }
        };
        start_(image);
        start_.text_in_place([&] {
            for (const ChunkPlace &chunk : chunks) {
                buffer_.resize(chunk.bytes - sizeof(format::ChunkHeader));
                const size_t got = file_.read(buffer_.data(), buffer_.size(),
                                              chunk.offset + sizeof(format::ChunkHeader));
                is_damaged_ |= !scan_records({buffer_.data(), got}, add) || got < buffer_.size();
                done_bytes_ += chunk.bytes;
                if (progress_)
                    progress_("reading the recording", done_bytes_ / total_bytes_);
            }
        });
        for (const format::SampleRecord &sample : queued_[image])
            add_sample(as_sample(sample));
        trees_(tree.finish());
        // By thread, so that the reader can sum one thread at a time in an array.
        SampleEncoder samples;
        for (auto &[id, thread] : threads)
            decode_samples(thread.take_bytes(), [&](const auto &sample) { samples.add(sample); });
        samples_(samples.take_bytes());
    }

    Descriptor file_;
    const Progress &progress_;
    uint64_t size_ = 0;
    double total_bytes_ = 0, done_bytes_ = 0;
    format::FileHeader header_{};
    bool is_damaged_ = false;
    std::string header_bytes_, buffer_;
    std::map<uint32_t, std::vector<format::SampleRecord>> queued_; ///< By image.
    Encoder start_, trees_, samples_;
};

/// Copies what is no row, so that each search for a rare record need not pass all rows.
void set_records_apart(Recording &recording) {
    using enum format::RecordType;
    auto records = std::make_unique<std::string>();
    std::vector<size_t> starts = {0};
    for (const ImageData &image : recording.images) {
        scan_records(image.rows, [&](format::RecordType type, std::string_view bytes) {
            if (type != counters && type != span && type != event)
                *records += bytes;
        });
        starts.push_back(records->size());
    }
    for (size_t i = 0; i < recording.images.size(); i++)
        recording.images[i].records =
            std::string_view(*records).substr(starts[i], starts[i + 1] - starts[i]);
    recording.records = std::move(records);
}

void read_launcher_records(Recording &recording) {
    each_record<format::OutcomeRecord>(recording.notes,
                                       [&](const format::OutcomeRecord &outcome, std::string_view) {
                                           recording.outcome = outcome;
                                       });
    bool has_facts = false;
    each_record<format::FactsRecord>(recording.notes,
                                     [&](const format::FactsRecord &, std::string_view tail) {
                                         Decoder decoder(tail);
                                         decoder(recording.facts = {});
                                         has_facts = !decoder.failed();
                                     });
    recording.is_damaged |= !has_facts;
    if (!has_facts)
        recording.facts = {};
}

} // namespace

template <class Coder>
void fields(Coder &coder, LaunchFacts &facts) {
    Launch &launch = facts.launch;
    coder(launch.command, launch.directory, launch.comment, launch.host, launch.cpu_model,
          launch.kernel, launch.cpu_count, launch.started_unix_ns, launch.run, launch.rank,
          facts.program, facts.rank_count, facts.user, facts.boot_id, facts.suspended_ns,
          facts.window_start, facts.window_end, facts.warnings);
}

std::string encode_facts(const LaunchFacts &facts) {
    Encoder encoder;
    encoder(facts);
    return std::move(encoder.bytes);
}

bool is_sound(const format::ChunkHeader &chunk) {
    return chunk.magic == format::chunk_magic && chunk.bytes != 0 &&
           chunk.bytes % format::block_bytes == 0 && chunk.bytes <= format::max_chunk_bytes;
}

int exit_status_of(int wait_status) {
    return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

CompactRecording compact_recording(const std::string &path, const Progress &progress,
                                   uint64_t drained) {
    return Compactor(path, progress, drained).run();
}

Recording parse_recording(std::string bytes, const std::string &name,
                          std::unique_ptr<const History> history) {
    Recording recording;
    recording.history = std::move(history);
    recording.bytes = std::make_unique<const std::string>(std::move(bytes));
    Decoder decoder(*recording.bytes);
    recording.header = read_header(decoder.text(), name);
    decoder(recording.is_damaged);

    std::optional<size_t> launcher_index;
    for (uint64_t count = decoder.number(); count > 0 && !decoder.failed(); count--) {
        const auto number = static_cast<uint32_t>(decoder.number());
        if (number == format::launcher_image && !launcher_index)
            launcher_index = recording.images.size();
        recording.images.push_back(
            {.rows = decoder.text(), .number = number, .history = recording.history.get()});
    }
    for (ImageData &image : recording.images)
        image.tree = decoder.text();
    for (ImageData &image : recording.images)
        image.samples = decoder.text();
    recording.is_damaged |= decoder.failed();
    set_records_apart(recording);

    if (launcher_index) {
        recording.notes = recording.images[*launcher_index].records;
        recording.images.erase(recording.images.begin() + static_cast<ptrdiff_t>(*launcher_index));
    }
    read_launcher_records(recording);
    if (recording.notes.empty() && recording.images.empty())
        throw Error(fmt::format("{} is damaged: it has no records", name));
    return recording;
}

std::vector<std::string_view> CompactRecording::sections() const {
    const std::string_view all = bytes;
    return {all.substr(0, trees_start), all.substr(trees_start, samples_start - trees_start),
            all.substr(samples_start)};
}

Recording read_recording(const std::string &folder, const Progress &progress) {
    // The raw file goes only once the packed one is whole, so where both exist it is the safer.
    const std::string raw = folder + raw_file, packed = folder + packed_file;
    try {
        auto history = std::make_unique<const History>(folder);
        std::string bytes = compact_recording(raw, progress, history->queue_position()).bytes;
        return parse_recording(std::move(bytes), raw, std::move(history));
    } catch (const Error &) {
        if (access(packed.c_str(), F_OK) != 0)
            throw;
    }
    auto content = read_file(packed);
    if (!content)
        throw_file_error("read", packed);
    std::string bytes = unpack(*content);
    content.reset();
    Recording recording =
        parse_recording(std::move(bytes), packed, std::make_unique<const History>(folder));
    recording.is_damaged |= recording.history->queue_position() < recording.header.shared.drained;
    return recording;
}

} // namespace prof::experiment
