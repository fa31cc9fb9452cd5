// All that a walk needs to know about one address, in 30 bits, and the process's cache of that.
#pragma once

#include "sigsafe/modules.hpp"
#include "sigsafe/unwind/memory.hpp"

#include <atomic>

namespace prof::collector::unwind {

/// How to get from a frame to its caller.
enum class Step : uint8_t {
    from_sp,   ///< The CFA is the stack pointer plus the offset.
    from_fp,   ///< The CFA is the frame pointer plus the offset.
    realigned, ///< The CFA is saved at the frame pointer minus the offset.
    by_row,    ///< Too unusual for a site: the table is read each time.
    no_table,
    root,
    signal_return,
    context_start,
    not_code,
};

class Site {
public:
    static constexpr unsigned bits = 30;
    static constexpr uint32_t module_limit = 1024;
    static constexpr uintptr_t offset_limit = 1 << 16;
    static constexpr unsigned fp_slot_limit = 8;

    Site() = default;
    explicit Site(uint64_t word) : word(word) {}

    /// `offset` is a multiple of 8, and only for the first three steps. The caller's frame pointer
    /// is `fp_slot` words below the return address, or is unchanged if that is 0.
    explicit Site(Step step, uintptr_t offset = 0, unsigned fp_slot = 0) {
        const auto number = static_cast<uint64_t>(step);
        word = step < Step::by_row ? number << step_shift | offset | fp_slot : step_mask | number;
    }

    Site placed(uint32_t module, bool is_permanent, bool follows_call) const {
        return Site(word | uint64_t{module} << module_shift | (is_permanent ? 0 : unloadable_bit) |
                    (follows_call ? 0 : no_call_bit));
    }

    Step step() const {
        return static_cast<Step>((word & step_mask) == step_mask ? word & 0xff
                                                                 : word >> step_shift & 3);
    }
    bool is_from_sp() const { return (word & step_mask) == 0; }
    bool is_from_fp() const { return (word & step_mask) == 1 << step_shift; }
    uintptr_t offset() const { return word & (offset_limit - fp_slot_limit); }
    uintptr_t fp_slot() const { return word & (fp_slot_limit - 1); }

    /// Whether a call ends here, as it does before any ordinary return address.
    bool follows_call() const { return (word & no_call_bit) == 0; }
    bool is_permanent() const { return (word & unloadable_bit) == 0; }
    bool is_permanent_call() const { return (word & (no_call_bit | unloadable_bit)) == 0; }

    uint32_t module() const { return static_cast<uint32_t>(word >> module_shift); }
    uint64_t packed() const { return word; }

private:
    static constexpr unsigned step_shift = 16;
    static constexpr uint64_t step_mask = 3 << step_shift;
    static constexpr uint64_t no_call_bit = 1 << 18;
    static constexpr uint64_t unloadable_bit = 1 << 19;
    static constexpr unsigned module_shift = 20;

    uint64_t word = 0; ///< Wider than `bits` only for a module that is past the limit.
};

/// An entry is one word, key and all, so no thread or handler can see half of one. The key is the
/// address after the site, which for a caller is the return address as it lies on the stack.
class SiteCache {
public:
    bool find(uintptr_t key, Site &site) const {
        uint64_t entry = newer[key % slots].load(std::memory_order_relaxed);
        if (entry >> Site::bits != key / slots) [[unlikely]] {
            if (entry == 0)
                return false;
            entry = older[key % slots].load(std::memory_order_relaxed);
            if (entry >> Site::bits != key / slots)
                return false;
        }
        site = Site(entry & ((1 << Site::bits) - 1));
        return key >= slots; // Smaller keys match empty entries.
    }

    void insert(uintptr_t key, Site site) {
        if (site.module() >= Site::module_limit || key >> user_address_bits != 0)
            return;
        const uint64_t old = newer[key % slots].exchange(key / slots << Site::bits | site.packed(),
                                                         std::memory_order_relaxed);
        if (old != 0 && old >> Site::bits != key / slots)
            older[key % slots].store(old, std::memory_order_relaxed);
    }

private:
    static constexpr size_t slots = size_t{1} << (user_address_bits + Site::bits - 64);

    std::atomic<uint64_t> newer[slots];
    std::atomic<uint64_t> older[slots];
};

extern SiteCache site_cache __attribute__((visibility("hidden")));

/// One walk's view of the cache. An object that can be unloaded is checked once in each walk; it
/// cannot go away after that, as it has a frame on this stack.
class Sites {
public:
    /// The site of the byte before `key`.
    Site before(uintptr_t key) {
        Site site;
        return site_cache.find(key, site) && (is_current(site) || confirm(key, site))
                   ? site
                   : describe(key);
    }

    bool is_current(Site site) const {
        return site.is_permanent() ||
               (site.module() != 0 && confirmed[site.module() % remembered] == site.module());
    }

    /// For reading code, so that the window on the stack stays where it is.
    Memory code_memory;

private:
    bool confirm(uintptr_t key, Site site);
    Site describe(uintptr_t key);

    static constexpr unsigned remembered = 16;
    uint16_t confirmed[remembered] = {};
};

} // namespace prof::collector::unwind
