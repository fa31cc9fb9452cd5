// Finds the calls and jumps of a function. It reads little more than the length of each
// instruction, so it is far faster than a disassembler, and knows instructions that are newer.
#include "symbols/arch/architecture.hpp"

#include <array>
#include <climits>
#include <utility>

namespace prof {
namespace {

// What follows each opcode: `m` a ModRM byte, `b` a byte, `w` two bytes, `d` four, `z` two or four
// by the operand size, and `q` up to eight. `B` and `Z` are both ModRM and `b` or `z`, as are `t`
// and `T` if they are a test. `a` is an address, `e` three bytes, `p` a prefix and `!` invalid.
constexpr char one_byte_forms[] =
    "mmmmbz!!mmmmbz!!mmmmbz!!mmmmbz!!mmmmbzp!mmmmbzp!mmmmbzp!mmmmbzp!"
    "pppppppppppppppp................!!!mppppzZbB....bbbbbbbbbbbbbbbb"
    "BZ!Bmmmmmmmmmmmm..........!.....aaaa....bz......bbbbbbbbqqqqqqqq"
    "BBw.!!BZe.w..b!.mmmm!!!.mmmmmmmmbbbbbbbbdd!b....p.pp..tT......mm";
constexpr char two_byte_forms[] =
    "mmmm!.....!.!m.Bmmmmmmmmmmmmmmmmmmmm!!!!mmmmmmmm......!.!!!!!!!!"
    "mmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmBBBBmmm.mmmmmmmm"
    "ddddddddddddddddmmmmmmmmmmmmmmmm...mBmmm...mBmmmmmmmmmmmmmBmmmmm"
    "mmBmBBBm........mmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmm";
static_assert(sizeof one_byte_forms == 257 && sizeof two_byte_forms == 257);

constexpr unsigned escaped = 0x100, vector_opcode = 0x200;

struct X86Instruction {
    uint64_t start = 0, end = 0;
    unsigned opcode = 0; ///< Plus `escaped` after 0x0f; `vector_opcode` for all the longer ones.
    uint8_t rex = 0, modrm = 0, sib = 0;
    bool is_untracked = false; ///< It has the `notrack` prefix, which is for jump tables.
    int64_t displacement = 0, immediate = 0;

    unsigned extension() const { return modrm >> 3 & 7; }
    unsigned reg() const { return extension() | (rex & 4) << 1; }
    unsigned other_reg() const { return (modrm & 7) | (rex & 1) << 3; }
    bool has_memory() const { return modrm < 0xc0; }
    bool has_sib() const { return has_memory() && (modrm & 7) == 4; }
    bool is_rip_relative() const { return (modrm & 0xc7) == 5; }
    /// `table(,%index,8)`
    bool is_absolute_table() const { return (modrm & 0xc7) == 4 && (sib & 0xc7) == 0xc5; }
    bool is_call() const { return opcode == 0xe8 || (opcode == 0xff && extension() == 2); }
    bool is_indirect_jump() const { return opcode == 0xff && extension() == 4; }
    bool is_direct_jump() const {
        return opcode == 0xe9 || opcode == 0xeb || opcode >> 4 == 7 ||
               opcode >> 4 == (escaped + 0x80) >> 4 || (opcode >= 0xe0 && opcode <= 0xe3);
    }
    bool is_padding() const { return opcode == 0x90 || opcode == escaped + 0x1f; }
    /// Compilers end a function with a call only if that does not return.
    bool may_end_function() const {
        return is_call() || is_indirect_jump() || opcode == 0xe9 || opcode == 0xeb ||
               opcode == 0xc2 || opcode == 0xc3 || opcode == 0xcc || opcode == 0xf4 ||
               opcode == escaped + 0x0b;
    }
};

class X86Reader {
public:
    X86Reader(const ElfFile &file, AddressRange range)
        : code_(file.bytes_in(range)), start_(range.start),
          is_lost_(code_.size() != range.end - range.start) {}

    /// False at the end, and at anything that is no instruction.
    bool read(X86Instruction &next) {
        if (is_lost_ || at_ == code_.size())
            return false;
        next = {start_ + at_};
        bool is_narrow = false, has_narrow_address = false;
        uint8_t first = byte();
        for (; one_byte_forms[first] == 'p'; first = byte()) {
            next.rex = first >> 4 == 4 ? first : 0;
            next.is_untracked |= first == 0x3e;
            is_narrow |= first == 0x66;
            has_narrow_address |= first == 0x67;
        }
        const char form = read_opcode(first, next);
        if (form == 'm' || form == 'B' || form == 'Z' || form == 't' || form == 'T')
            read_operand(next);
        const bool is_wide = (next.rex & 8) != 0, is_test = next.extension() < 2;
        const size_t full = is_narrow && !is_wide ? 2 : 4;
        next.immediate = number(form == 'b' || form == 'B' || (form == 't' && is_test)   ? 1
                                : form == 'z' || form == 'Z' || (form == 'T' && is_test) ? full
                                : form == 'w'                                            ? 2
                                : form == 'e'                                            ? 3
                                : form == 'd'                                            ? 4
                                : form == 'q' ? (is_wide ? 8 : full)
                                : form == 'a' ? (has_narrow_address ? 4 : 8)
                                              : 0);
        next.end = start_ + at_;
        is_lost_ = form == '!' || at_ > code_.size();
        return !is_lost_;
    }

    bool is_lost() const { return is_lost_; }

private:
    uint8_t byte() { return at_++ < code_.size() ? uint8_t(code_[at_ - 1]) : 0; }

    /// Only those of one and of four bytes are ever needed.
    int64_t number(size_t bytes) {
        const size_t at = std::exchange(at_, at_ + bytes);
        return bytes == 1   ? read_plain<int8_t>(code_, at)
               : bytes == 4 ? read_plain<int32_t>(code_, at)
                            : 0;
    }

    /// Returns its form.
    char read_opcode(uint8_t first, X86Instruction &next) {
        next.opcode = vector_opcode;
        const bool is_xop = first == 0x8f && (read_plain<uint8_t>(code_, at_) & 0x1f) >= 8;
        if (first == 0xc4 || first == 0xc5 || first == 0x62 || is_xop) {
            const uint8_t selector = byte();
            const unsigned map = first == 0xc5 ? 1 : selector & (first == 0x62 ? 7 : 0x1f);
            at_ += first == 0xc5 ? 0 : first == 0x62 ? 2 : 1;
            const uint8_t opcode = byte();
            if (map == 1)
                return opcode == 0x77 ? '.' : two_byte_forms[opcode] == 'B' ? 'B' : 'm';
            return map == 3 || map == 8 ? 'B' : map == 10 ? 'Z' : map == 4 ? '!' : 'm';
        }
        if (first != 0x0f)
            return one_byte_forms[next.opcode = first];
        const uint8_t second = byte();
        if (second == 0x38 || second == 0x3a) {
            at_++;
            return second == 0x38 ? 'm' : 'B';
        }
        next.opcode = escaped + second;
        return two_byte_forms[second];
    }

    void read_operand(X86Instruction &next) {
        next.modrm = byte();
        next.sib = next.has_sib() ? byte() : 0;
        const unsigned mode = next.modrm >> 6, base = (next.has_sib() ? next.sib : next.modrm) & 7;
        next.displacement = number(mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0);
    }

    std::string_view code_;
    uint64_t start_;
    size_t at_ = 0;
    bool is_lost_;
};

/// Knows a `switch`: movslq (%table,%index,4), %target; add %table, %target; jmp *%target
class JumpTables {
public:
    void pass(const X86Instruction &instruction) {
        constexpr uint64_t farthest = 64;
        if (instruction.opcode == 0x63 && instruction.has_sib() && instruction.sib >> 6 == 2)
            loaded_at_ = instruction.start;
        if ((instruction.opcode == 0x01 || instruction.opcode == 0x03) &&
            !instruction.has_memory() && loaded_at_ && instruction.start - loaded_at_ < farthest)
            target_ = instruction.opcode == 0x01 ? instruction.other_reg() : instruction.reg();
        if (instruction.may_end_function())
            *this = {};
    }

    bool is_used_by(const X86Instruction &jump) const {
        return jump.is_untracked || (!jump.has_memory() && target_ == jump.other_reg());
    }

private:
    uint64_t loaded_at_ = 0;
    unsigned target_ = UINT_MAX;
};

Branch branch_of(const X86Instruction &instruction) {
    Branch branch{{instruction.start, instruction.end}, instruction.is_call()};
    if (instruction.opcode != 0xff) {
        branch.target = instruction.end + uint64_t(instruction.immediate);
    } else if (instruction.is_rip_relative()) {
        branch.way = Branch::Way::slot;
        branch.target = instruction.end + uint64_t(instruction.displacement);
    } else {
        branch.way = instruction.is_absolute_table() ? Branch::Way::unknown : Branch::Way::computed;
    }
    return branch;
}

} // namespace

std::vector<Branch> x86_64_branches(const ElfFile &file, AddressRange function) {
    std::vector<Branch> branches;
    X86Reader reader(file, function);
    JumpTables tables;
    bool runs_on = false;
    for (X86Instruction next; reader.read(next); tables.pass(next)) {
        if (next.is_indirect_jump() &&
            (next.is_absolute_table() ? function.holds(read_plain<uint64_t>(
                                            file.bytes_from(uint64_t(next.displacement))))
                                      : tables.is_used_by(next)))
            branches.push_back({{next.start, next.end}, false, Branch::Way::table});
        else if (next.is_call() || next.is_indirect_jump() ||
                 (next.is_direct_jump() && !function.holds(next.end + uint64_t(next.immediate))))
            branches.push_back(branch_of(next));
        if (!next.is_padding())
            runs_on = !next.may_end_function();
    }
    if (reader.is_lost() || runs_on)
        branches.push_back(Branch::unknown_exit(function));
    return branches;
}

std::optional<Branch> x86_64_branch_before(const ElfFile &file, uint64_t end) {
    const std::string_view code = file.bytes_from(end - 6).substr(0, 6);
    const auto at = [&](size_t index) { return read_plain<uint8_t>(code, index); };
    const uint64_t far = end + uint64_t(read_plain<int32_t>(code, 2));
    if (at(1) == 0xe8 || at(1) == 0xe9)
        return Branch{{end - 5, end}, at(1) == 0xe8, Branch::Way::direct, far};
    if (at(0) == 0xff && at(1) == 0x15)
        return Branch{{end - 6, end}, true, Branch::Way::slot, far};
    if (at(0) == 0x0f && at(1) >> 4 == 8)
        return Branch{{end - 6, end}, false, Branch::Way::direct, far};
    if (at(4) == 0xeb || at(4) >> 4 == 7)
        return Branch{{end - 2, end}, false, Branch::Way::direct, end + uint64_t(int8_t(at(5)))};
    return {};
}

/// Takes the addresses that are loaded into %rax, or into any register that is ever moved there.
ResolverChoices x86_64_resolver_choices(const ElfFile &file, AddressRange resolver) {
    ResolverChoices choices;
    std::vector<std::pair<unsigned, uint64_t>> loads;
    std::array<unsigned, 16> sources{}; // A bit for each register that is moved to this one.
    X86Reader reader(file, resolver);
    for (X86Instruction next; reader.read(next);) {
        const bool is_store = next.opcode == 0x89;
        const bool is_move =
            is_store || next.opcode == 0x8b || next.opcode >> 4 == (escaped + 0x40) >> 4;
        if (next.opcode == 0x8d && next.is_rip_relative())
            loads.emplace_back(next.reg(), next.end + uint64_t(next.displacement));
        if (is_move && !next.has_memory())
            sources[is_store ? next.other_reg() : next.reg()] |=
                1U << (is_store ? next.reg() : next.other_reg());
        // What it has loaded so far may be meant for a callee, or for a table of its own.
        if (next.is_call() || (is_store && next.has_memory() && (next.rex & 8) != 0)) {
            loads.clear();
            choices.are_all = false;
        }
    }
    unsigned returned = 1;
    for (size_t round = 0; round < sources.size(); round++)
        for (size_t reg = 0; reg < sources.size(); reg++)
            returned |= (returned >> reg & 1) != 0 ? sources[reg] : 0;
    for (const auto &[reg, address] : loads)
        if ((returned >> reg & 1) != 0 && !std::ranges::count(choices.addresses, address))
            choices.addresses.push_back(address);
    choices.are_all &= !reader.is_lost();
    return choices;
}

} // namespace prof
