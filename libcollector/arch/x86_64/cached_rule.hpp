// All that a walk needs to know about one address, in one word that is laid out for its inner loop.
//
//   63  62  61  60  58 57    48  47  46         16 15          3 2   0
// +---+---+---+------+--------+----+-------------+-------------+-----+
// | P | C | N | slot | module | FP |     key     |   offset    | key |
// +---+---+---+------+--------+----+-------------+-------------+-----+
//
// P: the module is permanent. C: a call ends here. N: the step is not from the stack pointer. FP:
// it is from the frame pointer. For those two steps, the return address is just below the CFA, and
// the caller's frame pointer `slot` words below that, or unchanged if 0. Otherwise `slot` names a
// rarer step. The last of those is from the stack pointer too, with the return address in register
// `where` if R is set, or else `where` words below the CFA:
//
//                                   15  14   10 9      3
//                                 +---+-------+--------+
//                                 | R | where | offset |
//                                 +---+-------+--------+
//
// The cache fills in `key`. The bits of the key that `offset` covers choose the place in the cache.
#pragma once

#include "arch/common/rule_word.hpp"
#include "arch/registers.hpp"

#include <bit>

namespace prof::arch {

class CachedRule : public RuleWord {
public:
    static constexpr uint64_t place_mask = 0xfff8;
    static constexpr uint64_t key_mask = ((1UL << user_address_bits) - 1) & ~place_mask;

    /// Moves the lowest bits up to where the cache tells neighbours apart.
    static uintptr_t instruction_key(uintptr_t pc) {
        return (pc & ~uintptr_t{UINT16_MAX}) | std::rotl(static_cast<uint16_t>(pc), 3);
    }

    CachedRule() = default;
    explicit constexpr CachedRule(uint64_t word) : RuleWord(word) {}
    /// A rule that does not fit becomes `Step::by_table`.
    explicit constexpr CachedRule(const FrameRule &rule, uint64_t module = 0,
                                  bool is_permanent = false, bool follows_call = false)
        : RuleWord(pack(rule), module, is_permanent, follows_call) {}

    Step step() const {
        if (is_from_sp() || is_from_fp())
            return is_from_sp() ? Step::from_sp : Step::from_fp;
        return slot() == moved_return ? Step::from_sp : static_cast<Step>(slot() + first_rare);
    }
    FrameRule unpacked() const {
        if (is_from_sp() || is_from_fp() || slot() != moved_return)
            return {step(), offset(), 1, saves_fp() && step() <= Step::from_fp ? slot() + 1 : 0};
        const uint64_t where = (word >> where_shift) % where_limit;
        return {Step::from_sp, offset() % (1 << where_shift), (word & register_bit) ? 0 : where, 0,
                where};
    }

    // For the inner loop, which takes a step only if one of the first two holds.
    bool is_from_sp() const { return (word & not_sp_bit) == 0; }
    bool is_from_fp() const { return (word & fp_bit) != 0; }
    uintptr_t offset() const { return word & place_mask; }
    bool saves_fp() const { return slot() != 0; }
    /// In words below the CFA. Both can be read, whether or not it `saves_fp`.
    uintptr_t return_slot() const { return 1; }
    uintptr_t fp_slot() const { return 1 + slot(); }

private:
    static constexpr uint64_t not_sp_bit = 1UL << 61, fp_bit = 1UL << 47, register_bit = 1UL << 15;
    static constexpr uint64_t slot_shift = 58, slot_limit = 8, where_shift = 10, where_limit = 32;
    static constexpr uint64_t first_rare = static_cast<uint64_t>(Step::realigned), moved_return = 7;

    static constexpr uint64_t rare(Step step) {
        return not_sp_bit | (static_cast<uint64_t>(step) - first_rare) << slot_shift;
    }
    static constexpr uint64_t pack(const FrameRule &rule) {
        if (rule.step > Step::realigned)
            return rare(rule.step);
        if ((rule.offset & ~place_mask) != 0 || rule.fp_slot == 1 || rule.fp_slot > slot_limit)
            return rare(Step::by_table);
        if (rule.return_slot == 1 && rule.step == Step::realigned)
            return rare(rule.step) | rule.offset;
        if (rule.return_slot == 1)
            return (rule.step == Step::from_fp ? not_sp_bit | fp_bit : 0) | rule.offset |
                   (rule.fp_slot != 0 ? rule.fp_slot - 1 : 0) << slot_shift;
        const uint64_t where = rule.return_slot != 0 ? rule.return_slot : rule.return_register;
        if (rule.step != Step::from_sp || rule.fp_slot != 0 || rule.offset >> where_shift != 0 ||
            where >= where_limit)
            return rare(Step::by_table);
        return not_sp_bit | moved_return << slot_shift | where << where_shift | rule.offset |
               (rule.return_slot == 0 ? register_bit : 0);
    }

    uint64_t slot() const { return (word >> slot_shift) % slot_limit; }
};

} // namespace prof::arch
