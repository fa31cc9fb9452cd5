// All that a walk needs to know about one address, in one word that is laid out for its inner loop.
//
//   63  62 61   58 57    48 47     16 15  14 13      3   2   1   0
// +---+---+-------+--------+---------+------+---------+-----+---+---+
// | P | C | where | module |   key   | kind | offset  | key | T | w |
// +---+---+-------+--------+---------+------+---------+-----+---+---+
//
// P: the module is permanent. C: a call ends here. The return address is `where` words above the
// register that the offset counts from, or if T is set, below the CFA: compilers save it near one
// end of a frame or the other. `w` is the lowest bit of `where`. If the caller's frame pointer is
// saved, it is in the word below. For the rare kind, `where` is the step instead, and a step from
// the stack pointer then finds the return address in the link register.
//
// The cache fills in `key`. The bits of the key that `kind` and `offset` cover choose the place in
// the cache, and the lowest two are 0 in the address of any instruction.
#pragma once

#include "arch/common/rule_word.hpp"
#include "arch/registers.hpp"

namespace prof::arch {

class CachedRule : public RuleWord {
public:
    static constexpr uint64_t place_mask = 0xfff8;
    static constexpr uint64_t key_mask = ((1UL << user_address_bits) - 4) & ~place_mask;

    /// Two neighbours share a place, which has room for both.
    static uintptr_t instruction_key(uintptr_t pc) { return pc; }

    CachedRule() = default;
    explicit constexpr CachedRule(uint64_t word) : RuleWord(word) {}
    /// A rule that does not fit becomes `Step::by_table`.
    explicit constexpr CachedRule(const FrameRule &rule, uint64_t module = 0,
                                  bool is_permanent = false, bool follows_call = false)
        : RuleWord(pack(rule), module, is_permanent, follows_call) {}

    Step step() const {
        if (kind() == rare_kind)
            return static_cast<Step>(where());
        return is_from_sp() ? Step::from_sp : Step::from_fp;
    }
    FrameRule unpacked() const {
        if (kind() == rare_kind)
            return {step(), offset(), 0, 0, return_column};
        return {step(), offset(), return_slot(), saves_fp() ? fp_slot() : 0};
    }

    // For the inner loop, which takes a step only if one of the first two holds.
    bool is_from_sp() const { return (word & not_sp_bit) == 0; }
    bool is_from_fp() const { return kind() == fp_kind; }
    uintptr_t offset() const { return word & offset_mask; }
    bool saves_fp() const { return (word & saves_fp_bit) != 0; }
    /// In words below the CFA. Both can be read, whether or not it `saves_fp`.
    uintptr_t return_slot() const {
        return (word & from_top_bit) != 0 ? where() : offset() / word_bytes - where();
    }
    uintptr_t fp_slot() const { return return_slot() + (saves_fp() ? 1 : 0); }

private:
    static constexpr uint64_t not_sp_bit = 1UL << 15, saves_fp_bit = 1UL << 14, from_top_bit = 2;
    static constexpr uint64_t rare_kind = not_sp_bit, fp_kind = not_sp_bit | saves_fp_bit;
    static constexpr uint64_t offset_mask = 0x3ff8, where_shift = 58, where_limit = 32;

    static constexpr uint64_t placed(uint64_t where) {
        return where / 2 << where_shift | where % 2;
    }
    static constexpr uint64_t rare(Step step) {
        return rare_kind | placed(static_cast<uint64_t>(step));
    }
    static constexpr uint64_t pack(const FrameRule &rule) {
        if (rule.step > Step::realigned)
            return rare(rule.step);
        if (rule.step == Step::realigned || (rule.offset & ~offset_mask) != 0)
            return rare(Step::by_table);
        if (rule.return_slot == 0) {
            const bool is_leaf = rule.step == Step::from_sp && rule.fp_slot == 0 &&
                                 rule.return_register == return_column;
            return is_leaf ? rare(Step::from_sp) | rule.offset : rare(Step::by_table);
        }
        const bool is_from_top = rule.return_slot < where_limit;
        const uint64_t where =
            is_from_top ? rule.return_slot : rule.offset / word_bytes - rule.return_slot;
        if (where >= where_limit ||
            (rule.fp_slot != 0 ? rule.fp_slot != rule.return_slot + 1 : rule.step == Step::from_fp))
            return rare(Step::by_table);
        return (rule.step == Step::from_fp ? not_sp_bit : 0) |
               (rule.fp_slot != 0 ? saves_fp_bit : 0) | (is_from_top ? from_top_bit : 0) |
               placed(where) | rule.offset;
    }

    uint64_t kind() const { return word & fp_kind; }
    uint64_t where() const { return (word >> where_shift) % (where_limit / 2) * 2 | word % 2; }
};

} // namespace prof::arch
