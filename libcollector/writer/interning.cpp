// What an image logs only once: stacks, sets of metrics, labels and warnings.
#include "base/hash.hpp"
#include "base/text.hpp"
#include "writer/image_writer.hpp"

namespace prof::collector {
namespace {

using format::Frame;

/// Below it, an image has too few stacks for an index of their trunks to pay.
constexpr uint64_t most_bytes_unshared = 16 << 20;

// Two chains, so that the multiplications overlap.
uint64_t hash_stack(std::span<const Frame> frames, format::WalkEnd end) {
    uint64_t first = frames.size(), second = ~static_cast<uint64_t>(end);
    size_t i = 0;
    for (; i + 4 <= frames.size(); i += 4) {
        first = mix_words(frames[i], frames[i + 1] ^ first);
        second = mix_words(frames[i + 2], frames[i + 3] ^ second);
    }
    for (; i < frames.size(); i++)
        first = mix_words(frames[i], first);
    return mix_words(first, second);
}

template <class Record, class Item>
void fill_tail(Record *record, std::span<const Item> items) {
    for (size_t i = 0; i < items.size(); i++)
        format::tail<Item>(record)[i] = items[i];
}

} // namespace

uint32_t ImageWriter::Interned::next_id() {
    if (last_id.load(std::memory_order_relaxed) >= IdIndex::max_id)
        return 0;
    const uint32_t id = ++last_id;
    return id <= IdIndex::max_id ? id : 0;
}

uint32_t ImageWriter::report_lost_stack() {
    // The reader tells of the limit, which loses no event.
    if (has_reached(format::Room::full))
        __atomic_fetch_or(&recording_->header()->shared.problems, format::stacks_refused,
                          __ATOMIC_RELAXED);
    else
        warn("depot-full", "there was no room for more distinct stacks; their cost is under <lost>",
             1);
    return format::lost_stack;
}

uint32_t ImageWriter::log_stack(std::span<const Frame> frames, format::WalkEnd end) {
    auto *record = begin_record<format::StackRecord>(frames.size_bytes());
    if (record == nullptr || (record->id = stacks_.next_id()) == 0)
        return 0;
    record->depth = static_cast<uint16_t>(frames.size());
    record->end = end;
    fill_tail(record, frames);
    commit(record);
    return record->id;
}

uint32_t ImageWriter::log_branch(std::span<const Frame> frames, format::WalkEnd end) {
    constexpr size_t step = 4;
    // A trunk's hash is the sum of these, so the search can start at the longest and shorten it.
    const auto step_hash = [&](size_t depth) {
        return mix_words(hash_stack(frames.last(depth + step).first(step), end), depth);
    };
    // The longest trunks are the most numerous and the least shared. Once their index outgrows the
    // cache, they pay only where room is scarce.
    const bool is_hurried =
        logged_bytes_ > most_bytes_unshared && !has_reached(format::Room::scarce);
    const size_t longest = frames.size() - (is_hurried ? std::min(frames.size(), step) : 0);
    uint64_t hash = 0;
    size_t shared = 0;
    for (; shared + step <= longest; shared += step)
        hash += step_hash(shared);
    uint32_t trunk = 0;
    while (shared != 0 && (trunk = trunks_.find_or_add(hash, [] { return 0U; })) == 0)
        hash -= step_hash(shared -= step);
    const auto own = frames.first(frames.size() - shared);
    uint32_t id = 0;
    if (trunk == 0) {
        id = log_stack(frames, end);
    } else if (auto *record = begin_record<format::StackBranchRecord>(own.size_bytes());
               record != nullptr && (id = stacks_.next_id()) != 0) {
        *record = {record->header,
                   id,
                   trunk,
                   static_cast<uint16_t>(shared),
                   static_cast<uint16_t>(own.size()),
                   end};
        fill_tail(record, own);
        commit(record);
    }
    for (; id != 0 && shared + step <= longest; shared += step)
        trunks_.find_or_add(hash += step_hash(shared), [id] { return id; });
    return id;
}

uint32_t ImageWriter::stack_id(std::span<const Frame> frames, format::WalkEnd end) {
    const uint32_t id = stacks_.index.find_or_add(hash_stack(frames, end), [&] {
        if (has_reached(format::Room::full))
            return 0U;
        return has_reached(format::Room::good) || logged_bytes_ > most_bytes_unshared
                   ? log_branch(frames, end)
                   : log_stack(frames, end);
    });
    return id != 0 ? id : report_lost_stack();
}

uint32_t ImageWriter::linked_stack_id(uint32_t parent, Frame frame) {
    const uint32_t id = has_reached(format::Room::full) ? 0 : stacks_.next_id();
    auto *record = id != 0 ? begin_record<format::StackLinkRecord>() : nullptr;
    if (record == nullptr)
        return report_lost_stack();
    record->id = id;
    record->parent = parent;
    record->frame = frame;
    commit(record);
    return id;
}

uint32_t ImageWriter::metric_set_id(std::span<const format::MetricDescription> metrics,
                                    uint16_t more_traits) {
    const uint64_t hash =
        mix_words(reinterpret_cast<uintptr_t>(metrics.data()), metrics.size() << 16 | more_traits);
    return metric_sets_.index.find_or_add(hash, [&]() -> uint32_t {
        auto *record = begin_record<format::MetricSetRecord>(metrics.size_bytes());
        if (record == nullptr)
            return 0;
        record->id = metric_sets_.next_id();
        record->count = static_cast<uint32_t>(metrics.size());
        fill_tail(record, metrics);
        for (size_t i = 0; i < metrics.size(); i++)
            format::tail<format::MetricDescription>(record)[i].traits |= more_traits;
        commit(record);
        return record->id;
    });
}

uint32_t ImageWriter::label_id(uint32_t parent, const char *key, const char *value, Frame data) {
    const uint64_t hash = mix_text(mix_text(mix_words(parent, data), key), value);
    const uint32_t id = labels_.index.find_or_add(hash, [&]() -> uint32_t {
        if (has_reached(format::Room::full))
            return 0;
        auto *record = begin_record<format::LabelRecord>(text_length(key) + text_length(value) + 2);
        if (record == nullptr)
            return 0;
        record->id = labels_.next_id();
        record->parent = parent;
        record->data = data;
        copy_text(copy_text(format::tail<char>(record), key), value);
        commit(record);
        return record->id;
    });
    if (id == 0)
        warn("labels-full", "there was no room for more labels; some rows lack theirs");
    return id != 0 ? id : parent;
}

format::WarningRecord *ImageWriter::begin_warning(const char *code, const char *message) {
    auto *record =
        begin_record<format::WarningRecord>(text_length(code) + text_length(message) + 2);
    if (record != nullptr)
        copy_text(copy_text(format::tail<char>(record), code), message);
    return record;
}

void ImageWriter::warn(const char *code, const char *message, uint64_t lost_events) {
    const uint64_t hash = mix_text(lost_events != 0, code) | 1;
    for (LoggedWarning &logged : warnings_) {
        uint64_t seen = 0;
        if (!logged.code_hash.compare_exchange_strong(seen, hash) && seen != hash)
            continue;
        // A thread that finds the first still writing logs a record of its own rather than wait.
        format::WarningRecord *record = logged.record;
        if (record == nullptr) {
            if ((record = begin_warning(code, message)) == nullptr)
                return;
            record->loses_events = lost_events != 0;
            commit(record);
            logged.record = record;
        }
        __atomic_fetch_add(&record->count, std::max<uint64_t>(lost_events, 1), __ATOMIC_RELAXED);
        return;
    }
}

} // namespace prof::collector
