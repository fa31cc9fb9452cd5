#include "preload/kinds/heap/history.hpp"

#include "base/time.hpp"
#include "preload/handler/session.hpp"
#include "preload/handler/spans.hpp"
#include "preload/kinds/heap/recorder.hpp"

#include <bit>

namespace prof::collector {
namespace {

std::atomic<Site *> touched_sites;
std::atomic<uint64_t> slice_end;
/// Only the thread that holds it reads or writes a site's `seen` and what follows. Nobody waits.
std::atomic<bool> is_closing_slice;

Tally operator-(const Tally &left, const Tally &right) {
    return {left.allocations - right.allocations, left.allocated - right.allocated,
            left.growth - right.growth};
}

Tally tally_of(Site &site) {
    const auto value = [&](size_t index) {
        return __atomic_load_n(&site.values[index], __ATOMIC_RELAXED);
    };
    if (site.sort == Site::mappings)
        return {0, 0, value(mapped_bytes)};
    return {value(allocation_count), value(allocated_bytes), value(live_bytes)};
}

void log_part(const Site &site, Tally part, uint64_t start, uint64_t end) {
    const bool is_mapped = site.sort == Site::mappings;
    const size_t count = is_mapped ? std::size(format::mapped_metrics) : block_metrics().size();
    format::SpanRecord *span =
        part != Tally{} ? log_span(site.values, static_cast<uint32_t>(count), start, 0) : nullptr;
    if (span == nullptr)
        return;
    span->end = std::max(start, end);
    int64_t *values = format::tail<int64_t>(span);
    if (is_mapped) {
        values[mapped_bytes] = part.growth;
        return;
    }
    values[growth_bytes] = part.growth;
    values[allocation_count] = part.allocations;
    values[allocated_bytes] = part.allocated;
    // A part of a site's blocks is taken to be of the same sizes as the rest.
    for (const HeapValue value : {allocation_count, allocated_bytes})
        if (site.has_variances && site.values[value] > 0)
            values[value + variance_distance] = static_cast<int64_t>(
                static_cast<double>(site.values[value + variance_distance]) *
                static_cast<double>(values[value]) / static_cast<double>(site.values[value]));
}

// What has waited keeps its own times, so that it does not blur a sudden change.
void log_site(Site &site) {
    const Tally tally = tally_of(site);
    log_part(site, site.seen - site.logged, site.waiting_from, site.waiting_until);
    log_part(site, tally - site.seen, site.first_touch, site.last_touch);
    site.seen = site.logged = tally;
}

void keep_waiting(Site &site) {
    if (site.seen == site.logged)
        site.waiting_from = site.first_touch;
    site.waiting_until = site.last_touch;
    site.seen = tally_of(site);
}

/// Picks about the largest of some amounts, by their powers of two, in two passes.
class Largest {
public:
    void count(int64_t amount) { counts_[width_of(amount)]++; }

    void allow(uint32_t most) {
        for (size_t width = std::size(counts_); width-- > 0;) {
            counts_[width] = width > least_width ? std::min(counts_[width], most) : 0;
            most -= counts_[width];
        }
    }

    bool take(int64_t amount) {
        uint32_t &left = counts_[width_of(amount)];
        return left != 0 && left-- != 0;
    }

private:
    static constexpr size_t least_width = 10;
    static size_t width_of(int64_t amount) {
        const auto size = static_cast<uint64_t>(amount < 0 ? -amount : amount);
        return std::min<size_t>(std::bit_width(size), 39);
    }
    uint32_t counts_[40]{};
};

void close_slice() {
    constexpr uint32_t most_by_growth = 32, most_by_allocation = 16;
    Site *const first = touched_sites.exchange(nullptr);
    Largest by_growth, by_allocation;
    for (Site *site = first; site != nullptr; site = site->next_touched) {
        const Tally change = tally_of(*site) - site->logged;
        by_growth.count(change.growth);
        by_allocation.count(change.allocated);
    }
    by_growth.allow(most_by_growth);
    by_allocation.allow(most_by_allocation);
    for (Site *next = first; next != nullptr;) {
        Site &site = *next;
        next = site.next_touched;
        const Tally change = tally_of(site) - site.logged;
        if (by_growth.take(change.growth) || by_allocation.take(change.allocated))
            log_site(site);
        else
            keep_waiting(site);
        site.is_touched.store(false, std::memory_order_release);
    }
}

} // namespace

[[gnu::noinline]] void note_coming_change(Site &site) {
    const uint64_t time = now();
    if (uint64_t end = slice_end;
        time >= end && !is_confined() &&
        slice_end.compare_exchange_strong(end, time + slice_length(time)) &&
        !is_closing_slice.exchange(true)) {
        close_slice();
        is_closing_slice = false;
    }
    site.last_touch = time;
    if (site.is_touched.load(std::memory_order_acquire) || site.is_touched.exchange(true))
        return;
    site.first_touch = time;
    site.next_touched = touched_sites;
    while (!touched_sites.compare_exchange_weak(site.next_touched, &site)) {
    }
}

void finish_history() {
    // A thread that was stopped while it closed a slice would keep the lock for good.
    const bool was_closing = is_closing_slice.exchange(true);
    if (was_closing && session.process->ending != format::Ending::exit)
        return;
    for (uint32_t number = first_site_number(); number <= last_site_number(); number++)
        if (Site *site = sites.find(number); site != nullptr && site->values != nullptr) {
            if (site->sort != Site::mappings)
                site->values[growth_bytes] = site->values[live_bytes];
            log_site(*site);
        }
    is_closing_slice = was_closing;
}

void forget_history() {
    touched_sites = nullptr;
    slice_end = 0;
    is_closing_slice = false;
}

} // namespace prof::collector
