#pragma once

#include "arch/common/frame_rule.hpp"

#include <type_traits>

namespace prof::arch {

/// Registers by their DWARF numbers, any of which may be unknown. Each processor's `Registers`
/// builds on it.
template <unsigned count, unsigned pc, unsigned sp, unsigned fp>
class RegisterSet {
    using Bits = std::conditional_t<(count <= 32), uint32_t, uint64_t>;

public:
    bool has(uint64_t number) const { return number < count && (known >> number & 1) != 0; }
    uintptr_t operator[](uint64_t number) const { return has(number) ? values[number] : 0; }
    Position position(bool is_interrupted = true) const {
        return {(*this)[pc], (*this)[sp], (*this)[fp], is_interrupted};
    }

    void set(unsigned number, uintptr_t value) {
        values[number] = value;
        known |= Bits{1} << number;
    }
    void set(const Position &position) {
        set(pc, position.pc);
        set(sp, position.sp);
        set(fp, position.fp);
    }
    void keep_only(Bits bits) { known &= bits; }

protected:
    static constexpr Bits all = (Bits{1} << count) - 1;

    Bits known = 0;
    uintptr_t values[count];
};

} // namespace prof::arch
