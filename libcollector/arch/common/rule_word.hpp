// The bits of a cached rule that mean the same on every processor.
//
//   63  62 61   58 57    48 47                                  0
// +---+---+-------+--------+-------------------------------------+
// | P | C |  ...  | module |                 ...                 |
// +---+---+-------+--------+-------------------------------------+
//
// P: the module is permanent. C: a call ends here. Each processor's `CachedRule` lays out the rest.
#pragma once

#include <cstdint>

namespace prof::arch {

class RuleWord {
public:
    static constexpr uint32_t module_limit = 1024;
    static constexpr unsigned module_shift = 48;

    /// Whether a call ends here, as it does before any ordinary return address. If so, nothing is
    /// saved below the register that the offset counts from.
    bool follows_call() const { return (word & call_bit) != 0; }
    bool is_permanent() const { return (word & permanent_bit) != 0; }
    bool is_permanent_call() const { return word >= (permanent_bit | call_bit); }

    uint32_t module() const { return static_cast<uint32_t>(module_bits >> module_shift); }
    uint64_t frame(uintptr_t address) const { return module_bits | address; }
    uint64_t packed() const { return word; }

protected:
    RuleWord() = default;
    explicit constexpr RuleWord(uint64_t word)
        : word(word), module_bits(word & uint64_t{module_limit - 1} << module_shift) {}
    constexpr RuleWord(uint64_t rest, uint64_t module, bool is_permanent, bool follows_call)
        : word(rest | module % module_limit << module_shift | (is_permanent ? permanent_bit : 0) |
               (follows_call ? call_bit : 0)),
          module_bits(module << module_shift) {}

    uint64_t word = 0;

private:
    static constexpr uint64_t permanent_bit = 1UL << 63, call_bit = 1UL << 62;

    uint64_t module_bits = 0; ///< The module, even if it is too large for `word`.
};

} // namespace prof::arch
