// The file is a series of batches. One that is cut off is left out, and its samples are then still
// in the queue.
#include "store/history.hpp"

#include "store/folder.hpp"
#include "store/records.hpp"
#include "store/steps.hpp"

#include <fcntl.h>
#include <map>
#include <unistd.h>

namespace prof::experiment {
namespace {

constexpr uint32_t batch_magic = 0x48435442; // "BTCH"

/// The entries of its segments follow, and then the segments.
struct BatchHeader {
    uint32_t magic, segment_count;
    uint64_t queue_position;
};
struct SegmentEntry {
    uint32_t image, lane, bytes;
};

class Batch {
public:
    void add(uint32_t image, uint32_t lane, SampleEncoder samples) {
        const std::string packed = pack({samples.take_bytes()});
        entries_ += bytes_of(SegmentEntry{image, lane, static_cast<uint32_t>(packed.size())});
        segments_ += packed;
    }
    size_t size() const { return sizeof(BatchHeader) + entries_.size() + segments_.size(); }

    /// Moves it to the end of a file of `bytes`, unless that would then have more than `most`.
    bool write(const Descriptor &file, uint64_t &bytes, uint64_t most, uint64_t position) {
        const BatchHeader header{
            batch_magic, static_cast<uint32_t>(entries_.size() / sizeof(SegmentEntry)), position};
        if (bytes + size() > most)
            return false;
        if (!file.write(std::string(bytes_of(header)) + entries_ + segments_, bytes)) {
            [[maybe_unused]] const int result = ftruncate(file.number(), static_cast<off_t>(bytes));
            return false;
        }
        bytes += size();
        *this = {};
        return true;
    }

private:
    std::string entries_, segments_;
};

/// Writes a history that is summed over one step.
class SummedHistory {
public:
    SummedHistory(const Descriptor &file, uint64_t most_bytes, uint64_t start_time, int64_t step,
                  uint64_t position)
        : file_(file), most_bytes_(most_bytes), start_time_(start_time),
          step_(static_cast<uint64_t>(step)), position_(position) {}

    void add(const History::Segment &segment, std::string_view samples) {
        if (segment.image != image_ || segment.lane != lane_) {
            end_lane();
            image_ = segment.image;
            lane_ = segment.lane;
        }
        decode_samples(samples, [&](Sample sample) {
            const uint64_t index = (std::max(sample.time, start_time_) - start_time_) / step_;
            if (index > open_step_) {
                end_step();
                open_step_ = index;
            }
            sample.time = start_time_ + index * step_;
            sample.length = step_;
            sums_.add(sample, static_cast<uint32_t>(index));
        });
    }

    void finish() {
        end_lane();
        write_batch();
    }

    bool fits = true;
    uint64_t bytes = 0, sum_count = 0;

private:
    static constexpr size_t segment_bytes = 128 * 1024;

    void end_step() {
        for (const Sample &sum : sums_.sums()) {
            encoder_.add(sum);
            if (encoder_.size() >= segment_bytes)
                end_segment();
        }
        sum_count += sums_.sums().size();
        sums_ = {};
    }
    void end_lane() {
        end_step();
        end_segment();
        open_step_ = 0;
    }
    void end_segment() {
        if (encoder_.size() != 0)
            batch_.add(image_, lane_, std::exchange(encoder_, {}));
        if (batch_.size() >= segment_bytes)
            write_batch();
    }
    void write_batch() { fits = fits && batch_.write(file_, bytes, most_bytes_, position_); }

    const Descriptor &file_;
    const uint64_t most_bytes_, start_time_, step_, position_;
    uint32_t image_ = 0, lane_ = 0;
    uint64_t open_step_ = 0;
    SampleSums sums_;
    SampleEncoder encoder_;
    Batch batch_;
};

bool copy_part(const Descriptor &from, uint64_t start, uint64_t end, const Descriptor &to,
               uint64_t offset) {
    for (std::string part; start < end; start += part.size(), offset += part.size()) {
        part.resize(std::min<uint64_t>(end - start, 1 << 20));
        if (from.read(part.data(), part.size(), start) != part.size() || !to.write(part, offset))
            return false;
    }
    return true;
}

} // namespace

History::History(const std::string &folder) : file_(folder + history_file, O_RDONLY) {
    const uint64_t size = file_.size().value_or(0);
    BatchHeader header{};
    for (uint64_t offset = 0; file_.read(&header, sizeof header, offset) == sizeof header;) {
        const uint64_t index_bytes = uint64_t{header.segment_count} * sizeof(SegmentEntry);
        if (header.magic != batch_magic || offset + sizeof header + index_bytes > size)
            break;
        std::vector<SegmentEntry> entries(header.segment_count);
        file_.read(entries.data(), index_bytes, offset + sizeof header);
        offset += sizeof header + index_bytes;
        for (const SegmentEntry &entry : entries) {
            segments_.push_back({entry.image, entry.lane, entry.bytes, offset});
            offset += entry.bytes;
        }
        if (offset > size) {
            segments_.resize(segments_.size() - entries.size());
            break;
        }
        queue_position_ = header.queue_position;
    }
    std::ranges::stable_sort(segments_, {}, [](const Segment &segment) {
        return std::pair(segment.image, segment.lane);
    });
}

std::span<const History::Segment> History::segments_of(uint32_t image) const {
    return {std::ranges::lower_bound(segments_, image, {}, &Segment::image),
            std::ranges::upper_bound(segments_, image, {}, &Segment::image)};
}

std::string History::read(const Segment &segment) const {
    std::string packed(segment.bytes, '\0');
    packed.resize(file_.read(packed.data(), packed.size(), segment.offset));
    std::string samples = unpack(packed);
    is_damaged_ |= samples.empty();
    return samples;
}

HistoryWriter::HistoryWriter(std::string folder, uint64_t most_bytes)
    : folder_(std::move(folder)), most_bytes_(most_bytes) {}

size_t HistoryWriter::most_samples() const {
    // At worst each is a segment of its own. So many also fit one frame of a segment.
    return std::clamp<uint64_t>(most_bytes_ / 128, 1, 20'000);
}

bool HistoryWriter::append(std::span<const format::QueuedSample> samples, uint64_t position) {
    std::map<std::pair<uint32_t, uint32_t>, SampleEncoder> lanes;
    for (const format::QueuedSample &queued : samples) {
        const Sample sample = as_sample(queued.sample);
        lanes[{queued.image, lane_of(sample)}].add(sample);
    }
    Batch batch;
    for (auto &[key, encoder] : lanes)
        batch.add(key.first, key.second, std::move(encoder));
    if (!file_)
        file_ = Descriptor(folder_ + history_file, O_RDWR | O_CREAT | O_EXCL);
    const bool fits = batch.write(file_, bytes_, most_bytes_ + most_bytes_ / 2, position);
    count_ += fits ? samples.size() : 0;
    return fits;
}

uint64_t HistoryWriter::most_count() const {
    // Reading so many takes about a second, however well they are packed.
    constexpr uint64_t quickly_read = 16'000'000;
    return std::max({quickly_read, most_bytes_ / 8, least_count_ + least_count_ / 2});
}

bool HistoryWriter::shrink(uint64_t start_time, const std::function<void()> &meanwhile) {
    if ((bytes_ <= most_bytes_ && count_ <= most_count()) || !can_shrink_)
        return false;
    const History old(folder_);
    const Extent old_extent{bytes_, count_};
    StepForecast forecast;
    uint32_t image = 0;
    for (const History::Segment &segment : old.segments()) {
        if (std::exchange(image, segment.image) != segment.image)
            forecast.forget_keys();
        decode_samples(old.read(segment), [&](const Sample &sample) {
            forecast.add(sample, plausible(sample.time - start_time));
        });
        meanwhile();
    }
    const auto most_sums =
        static_cast<uint64_t>(0.6 * std::min(static_cast<double>(most_bytes_) / bytes_per_sum_,
                                             static_cast<double>(most_count())));
    for (step_ = std::max(step_, forecast.step_for(most_sums));
         !replace_with_sums(old, old_extent, start_time, meanwhile); step_ *= 2)
        if (step_ >= forecast.step_for(0)) {
            can_shrink_ = false;
            return false;
        }
    return true;
}

bool HistoryWriter::replace_with_sums(const History &old, Extent old_extent, uint64_t start_time,
                                      const std::function<void()> &meanwhile) {
    const std::string path = folder_ + history_file, partial = path + std::string(partial_suffix);
    Descriptor file(partial, O_RDWR | O_CREAT | O_EXCL);
    SummedHistory summed(file, most_bytes_ / 8 * 7, start_time, step_, old.queue_position());
    for (auto segment = old.segments().begin(); summed.fits && segment != old.segments().end();
         ++segment) {
        summed.add(*segment, old.read(*segment));
        meanwhile();
    }
    summed.finish();
    if (!summed.fits || old.is_damaged() ||
        !copy_part(file_, old_extent.bytes, bytes_, file, summed.bytes) ||
        rename(partial.c_str(), path.c_str()) != 0) {
        unlink(partial.c_str());
        return false;
    }
    file_ = std::move(file);
    bytes_ = summed.bytes + (bytes_ - old_extent.bytes);
    count_ = summed.sum_count + (count_ - old_extent.count);
    least_count_ = summed.sum_count;
    bytes_per_sum_ = static_cast<double>(summed.bytes) / static_cast<double>(summed.sum_count + 1);
    return true;
}

} // namespace prof::experiment
