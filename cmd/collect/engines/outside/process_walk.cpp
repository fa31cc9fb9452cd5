// Walks a sample's stack in the space of its process.
#include "arch/perf_registers.hpp"
#include "collect/engines/outside/imported_walk.hpp"

#include <bit>
#include <sys/uio.h>

namespace prof::outside {

using collector::unwind::Window;

/// The process at the moment of one sample.
class ProcessSpace::View final : public collector::unwind::AddressSpace {
public:
    View(const ProcessSpace &space, Window stack, uint32_t live_pid)
        : AddressSpace(*space.family_->rules), space_(space), family_(*space.family_),
          stack_(stack), live_pid_(live_pid) {}

    Window window_on(uintptr_t address, size_t bytes) const override {
        if (stack_.holds(address, bytes)) {
            // A piece at a time, to learn how much of it is needed.
            constexpr size_t piece = 2048;
            bytes_used =
                std::max(bytes_used, ((address + bytes - stack_.begin) / piece + 1) * piece);
            return {{stack_.begin, std::min(stack_.end, stack_.begin + bytes_used)}, stack_.shift};
        }
        if (range_at(address) == nullptr) {
            // Stacks are seldom larger, and any other address is a stray one.
            constexpr uintptr_t largest_frame = 8 << 20;
            if (address + bytes - stack_.end < largest_frame)
                wanted_past_copy = std::max(wanted_past_copy, address + bytes);
            return {};
        }
        const collector::unwind::Module *module = module_at(address);
        return module != nullptr && !module->file.empty() ? module->segment_at(address, PF_X)
                                                          : page_of_code(address);
    }

    const collector::unwind::Module *module_at(uintptr_t address) const override {
        const Range *range = range_at(address);
        LoadedModule *loaded = range != nullptr ? range->module : nullptr;
        if (loaded != nullptr && !std::exchange(loaded->is_prepared, true)) {
            static_cast<collector::unwind::Module &>(*loaded) =
                loaded->code->as_module(loaded->id, loaded->bias, loaded->is_program);
            if (collector::python::Interpreter found;
                !family_.interpreter && !loaded->file.empty() && find_interpreter(*loaded, found))
                family_.interpreter = found;
        }
        return loaded;
    }

    arch::FrameRule rule_without_table(const collector::unwind::Module &module, uintptr_t address,
                                       bool is_call) const override {
        CodeFile &code = *static_cast<const LoadedModule &>(module).code;
        return code.elf ? code.untabled().rule_at(address - module.bias, is_call)
                        : arch::FrameRule{arch::Step::no_table};
    }

    /// Go does some work on its thread's stack, and the copy then lacks the goroutine's. The
    /// kernel's walk of the frame pointers has passed from the one to the other.
    void finish_along_chain(std::string_view chain, format::Frame *frames,
                            collector::Walk &walk) const {
        const uint64_t last = format::address_of(frames[walk.depth - 1]);
        const auto *module = static_cast<const LoadedModule *>(module_at(last));
        if (module == nullptr || !module->code->elf ||
            !module->code->untabled().is_go(last - module->bias))
            return;
        std::array<format::Frame, collector::max_frames> room;
        const collector::Walk other = follow_chain(chain, room.data());
        const std::span chained(room.data(), other.depth);
        const auto matches = std::ranges::count(chained, frames[walk.depth - 1]);
        // The chain lacks a caller that only the link register holds.
        const bool is_passed_over = arch::has_link_register && walk.depth == 2 && matches == 0;
        const auto join =
            is_passed_over ? chained.begin() : std::ranges::find(chained, frames[walk.depth - 1]);
        if (other.end != format::WalkEnd::root || (matches != 1 && !is_passed_over) ||
            walk.depth + other.depth > collector::max_frames)
            return;
        const auto depth =
            static_cast<uint32_t>(std::copy(join + 1, chained.end(), frames + walk.depth) - frames);
        walk = {depth, depth, format::WalkEnd::root};
    }

    collector::Walk follow_chain(std::string_view chain, format::Frame *frames) const {
        collector::unwind::RuleFinder rules(*this);
        collector::Walk walk{0, 0, format::WalkEnd::no_rule};
        for (;
             walk.depth < std::min<size_t>(chain.size() / arch::word_bytes, collector::max_frames);
             walk.walked = ++walk.depth) {
            const uint64_t pc =
                format::address_of(read_plain<uint64_t>(chain, walk.depth * arch::word_bytes));
            const bool is_leaf = walk.depth == 0;
            if (!is_leaf && range_at(pc - 1) == nullptr)
                break; // The register held something other than a frame pointer.
            const arch::CachedRule rule =
                is_leaf ? rules.at_instruction(pc) : rules.at_return(pc, true);
            frames[walk.depth] = rule.frame(format::address_of(is_leaf ? pc : pc - 1));
            if (rule.step() == arch::Step::root)
                return {walk.depth + 1, walk.depth + 1, format::WalkEnd::root};
        }
        return walk;
    }

    /// Why a walk took its last frame for a root. Any other step means that it had no mark of one.
    arch::Step step_at_root(const format::Frame *frames, const collector::Walk &walk) const {
        collector::unwind::RuleFinder rules(*this);
        const uintptr_t last = format::address_of(frames[walk.depth - 1]);
        if ((walk.depth == 1 ? rules.at_instruction(last) : rules.at_return(last + 1, true))
                .step() == arch::Step::root)
            return arch::Step::root;
        return rules.at_return(last, true).step() == arch::Step::context_start
                   ? arch::Step::context_start
                   : arch::Step::no_table;
    }

    /// The kernel puts it near the end of the address space, above all code but its own.
    bool is_on_main_stack(uintptr_t sp) const {
        constexpr uintptr_t largest_offset = uintptr_t{17} << 30,
                            smallest_space = uintptr_t{1} << 39;
        return sp > std::max(std::bit_ceil(sp), smallest_space) - largest_offset &&
               std::all_of(space_.ranges_.upper_bound(sp), space_.ranges_.end(),
                           [](const auto &range) {
                               return range.second.module != nullptr &&
                                      range.second.module->code->is_vdso();
                           });
    }

    /// The kernel's copy ends at a page that the program has not touched yet, as in a large buffer.
    /// Reading it maps the shared page of zeros there, so that the next copy goes on.
    void fill_gap_in_stack() const {
        constexpr uintptr_t largest_copy = 64 << 10;
        char byte = 0;
        for (uintptr_t page = collector::unwind::page_start(stack_.end);
             live_pid_ != 0 && page < wanted_past_copy &&
             wanted_past_copy - stack_.begin < largest_copy;
             page += arch::page_bytes)
            read_live(page, {&byte, 1});
    }

    mutable uintptr_t wanted_past_copy = 0; ///< The end of the furthest read that the copy lacked.
    mutable size_t bytes_used = 0;

private:
    const Range *range_at(uintptr_t address) const {
        return address >> arch::user_address_bits == 0 ? space_.range_at(address) : nullptr;
    }

    /// Zeros if it cannot be read, which leaves the walk to the frame pointers alone.
    Window page_of_code(uintptr_t address) const {
        const uintptr_t start = collector::unwind::page_start(address);
        const auto [page, is_new] = pages_.try_emplace(start);
        if (is_new && live_pid_ != 0)
            read_live(start, page->second);
        return {{start, start + arch::page_bytes},
                reinterpret_cast<uintptr_t>(page->second.data()) - start};
    }

    void read_live(uintptr_t address, std::span<char> bytes) const {
        const iovec to{bytes.data(), bytes.size()},
            from{reinterpret_cast<void *>(address), bytes.size()};
        process_vm_readv(static_cast<pid_t>(live_pid_), &to, 1, &from, 1, 0);
    }

    const ProcessSpace &space_;
    Family &family_;
    const Window stack_;
    const uint32_t live_pid_;
    mutable std::map<uintptr_t, std::array<char, arch::page_bytes>> pages_;
};

namespace {

arch::Registers user_registers(const PerfSample &sample) {
    arch::Registers registers;
    size_t offset = 0;
    for (unsigned bit = 0; bit < std::size(arch::dwarf_number_of_perf_register); bit++) {
        if ((sample.register_mask >> bit & 1) == 0 || offset >= sample.registers.size())
            continue;
        if (const uint8_t number = arch::dwarf_number_of_perf_register[bit];
            number != arch::no_dwarf_number)
            registers.set(number, read_plain<uint64_t>(sample.registers, offset));
        offset += sizeof(uint64_t);
    }
    return registers;
}

} // namespace

CopyWalk ProcessSpace::walk(const PerfSample &sample, format::Unwind method, uint32_t live_pid,
                            format::Frame *frames, uintptr_t *stack_pointers) const {
    if (sample.processor != nullptr) {
        const auto module_at = [&](uint64_t address) {
            const Range *range = range_at(address);
            return range != nullptr ? std::optional<const LoadedModule *>(range->module)
                                    : std::nullopt;
        };
        return {walk_imported(sample, module_at, frames)};
    }
    if (!family_->rules)
        family_->rules = std::make_unique<collector::unwind::RuleCache>();
    const arch::Registers registers = user_registers(sample);
    const arch::Position leaf = registers.position();
    const bool has_registers = registers.has(arch::pc_register) &&
                               registers.has(arch::sp_register) &&
                               leaf.sp >> arch::user_address_bits == 0;
    if (!has_registers || (!sample.has_copy && !sample.user_chain.empty())) {
        const std::string_view alone = sample.is_in_kernel ? "" : bytes_of(sample.address);
        return {View(*this, {}, live_pid)
                    .follow_chain(sample.user_chain.empty() ? alone : sample.user_chain, frames)};
    }
    const Window stack{{leaf.sp, leaf.sp + sample.stack.size()},
                       reinterpret_cast<uintptr_t>(sample.stack.data()) - leaf.sp};
    // The walker is not told of the copy, so that the view sees each read past its end.
    const View view(*this, stack, live_pid);
    // In the middle of an exec, the registers are still the old program's.
    if (sample.is_in_kernel && !family_->has_run && view.module_at(leaf.pc) == nullptr)
        return {};
    family_->has_run = true;
    collector::Walk walk = collector::unwind::walk(
        view, {leaf, &registers, {}, method, nullptr, stack_pointers}, frames);
    // The walker does not know a thread's stack here, and may take a damaged frame for a fiber's.
    if (walk.end == format::WalkEnd::root) {
        const arch::Step step = view.step_at_root(frames, walk);
        if (step == arch::Step::root)
            family_->thread_stack_pages.insert(collector::unwind::page_start(leaf.sp));
        else if (step != arch::Step::context_start &&
                 (view.is_on_main_stack(leaf.sp) || family_->is_on_thread_stack(leaf.sp)))
            walk.end = format::WalkEnd::bad_rule;
    }
    if (walk.end != format::WalkEnd::root)
        view.finish_along_chain(sample.user_chain, frames, walk);
    // Without a table, a read past the copy may be a wrong guess.
    const bool has_gap = walk.end == format::WalkEnd::unreadable && !sample.is_stack_cut;
    if (has_gap)
        view.fill_gap_in_stack();
    if (walk.end != format::WalkEnd::root && view.wanted_past_copy != 0 &&
        (sample.is_stack_cut || has_gap))
        walk.end = format::WalkEnd::beyond_copy;
    return {walk, view.bytes_used, true};
}

} // namespace prof::outside
