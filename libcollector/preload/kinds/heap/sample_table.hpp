// The live blocks that were sampled, by address.
//
// Nearly every free is of another block, and learns that from one byte of a filter. The table has
// levels, each four times the one before, and a block takes the first free place in its bucket of
// any. So nothing moves and nothing waits. It is empty in a fork child. It must start zeroed.
#pragma once

#include "base/hash.hpp"
#include "preload/kinds/heap/block_table.hpp"

namespace prof::collector {

/// The last two are those of `ByteSampler::Choice`, and mean nothing where every block is counted.
struct WeighedBlock : Block {
    uint32_t weight;
    uint64_t level;
};

class SampleTable {
public:
    bool may_hold(uintptr_t address) const {
        return filter_[filter_index(address)].load(std::memory_order_relaxed) != 0;
    }

    /// False if there is no room. No block may be at `address`.
    bool put(uintptr_t address, const WeighedBlock &block) {
        for (unsigned level = 0; level < level_count; level++) {
            Bucket *buckets = make_level(level);
            if (buckets == nullptr)
                return false;
            Bucket &bucket = buckets[bucket_index(address, level)];
            for (size_t place = 0; place < bucket_size; place++)
                if (uintptr_t none = 0;
                    bucket.addresses[place].load(std::memory_order_relaxed) == 0 &&
                    bucket.addresses[place].compare_exchange_strong(none, address)) {
                    bucket.blocks[place] = block;
                    count_in_filter(address, 1);
                    return true;
                }
        }
        return false;
    }

    /// Removes and returns the block at `address`, if there is one.
    WeighedBlock take(uintptr_t address) {
        for (unsigned level = 0; level < level_count && address != 0; level++) {
            Bucket *buckets = levels_[level].load(std::memory_order_acquire);
            if (buckets == nullptr)
                break;
            Bucket &bucket = buckets[bucket_index(address, level)];
            for (size_t place = 0; place < bucket_size; place++)
                if (bucket.addresses[place].load(std::memory_order_relaxed) == address) {
                    const WeighedBlock block = bucket.blocks[place];
                    count_in_filter(address, -1);
                    bucket.addresses[place].store(0, std::memory_order_release);
                    return block;
                }
        }
        return {};
    }

private:
    static constexpr unsigned filter_bits = 18, first_level_bits = 7, level_count = 11;
    static constexpr size_t bucket_size = 8;

    struct Bucket {
        std::atomic<uintptr_t> addresses[bucket_size];
        WeighedBlock blocks[bucket_size];
    };

    /// Neighbours on the heap share a count or a cache line, so the filter takes little of the
    /// cache.
    static size_t filter_index(uintptr_t address) {
        const uintptr_t stretch = address / 128;
        return (stretch + (stretch >> filter_bits) * 0x9e3779b1) % (1U << filter_bits);
    }

    static size_t bucket_count(unsigned level) {
        return size_t{1} << (first_level_bits + 2 * level);
    }
    static size_t bucket_index(uintptr_t address, unsigned level) {
        return mix_words(address, level) & (bucket_count(level) - 1);
    }

    Bucket *make_level(unsigned level) {
        return map_once(levels_[level], bucket_count(level) * sizeof(Bucket), AfterFork::wiped);
    }

    /// A count that reaches the top stays there. Like those that a fork child inherits, it only
    /// costs a look into the table.
    void count_in_filter(uintptr_t address, int change) {
        std::atomic<uint8_t> &count = filter_[filter_index(address)];
        uint8_t old = count.load(std::memory_order_relaxed);
        while (old != UINT8_MAX &&
               !count.compare_exchange_weak(old, static_cast<uint8_t>(old + change),
                                            std::memory_order_relaxed)) {
        }
    }

    std::atomic<Bucket *> levels_[level_count];
    std::atomic<uint8_t> filter_[1U << filter_bits];
};

} // namespace prof::collector
