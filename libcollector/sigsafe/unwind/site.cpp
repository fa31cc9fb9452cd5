#include "sigsafe/unwind/site.hpp"

#include "sigsafe/unwind/code.hpp"
#include "sigsafe/unwind/row.hpp"

namespace prof::collector::unwind {

constinit SiteCache site_cache{};

namespace {

constexpr int32_t signed_word = word_bytes;

bool fits_site(uint64_t offset) {
    return offset != 0 && offset < Site::offset_limit && offset % word_bytes == 0;
}

/// GCC's frame for over-aligned variables: the CFA is `*(fp - n)`, and the saved frame pointer is
/// at `fp`.
Site compact_realigned(const Row &row) {
    constexpr uint8_t frame_pointer_plus = 0x70 + fp_register, dereference = 0x06;
    if (row.registers[fp_register].kind != Rule::at_expression)
        return Site(Step::by_row);
    Reader cfa = row.expression(row.cfa);
    Reader fp = row.expression(row.registers[fp_register]);
    const uint64_t offset = cfa.byte() == frame_pointer_plus ? -cfa.sleb() : 0;
    const bool is_usual = fits_site(offset) && cfa.byte() == dereference && cfa.at_end() &&
                          fp.byte() == frame_pointer_plus && fp.sleb() == 0 && fp.at_end();
    return is_usual ? Site(Step::realigned, offset) : Site(Step::by_row);
}

Site compact(const Row &row) {
    if (row.is_outermost())
        return Site(Step::root);
    const Rule pc = row.registers[pc_register];
    if (row.is_signal_frame || pc.kind != Rule::at_offset || pc.operand != -signed_word ||
        row.registers[sp_register].kind != Rule::unchanged)
        return Site(Step::by_row);
    if (row.cfa.kind == Rule::is_expression)
        return compact_realigned(row);

    const Rule fp = row.registers[fp_register];
    const int32_t fp_slot = fp.kind == Rule::at_offset ? -(fp.operand / signed_word) - 1 : 0;
    const bool fp_fits =
        fp.kind == Rule::unchanged ||
        (fp.operand % signed_word == 0 && fp_slot > 0 && fp_slot < int{Site::fp_slot_limit});
    const auto offset = static_cast<uint64_t>(row.cfa.operand);
    if (!fp_fits || row.cfa.kind != Rule::in_register || !fits_site(offset) ||
        (row.cfa.number != sp_register && row.cfa.number != fp_register))
        return Site(Step::by_row);
    return Site(row.cfa.number == sp_register ? Step::from_sp : Step::from_fp, offset,
                static_cast<unsigned>(fp_slot));
}

Site without_table(const CodeAround &code) {
    if (code.is_goroutine_exit())
        return Site(Step::root);
    if (code.follows_call() && code.ends_aligning_stub())
        return Site(Step::from_sp, 2 * word_bytes);
    return Site(Step::no_table);
}

Site in_module(const Module &module, uintptr_t address, const CodeAround &code, Memory &memory) {
    const Image &image = module.image;
    if (!image.segments.empty() && image.segment_at(address, PF_X).begin == 0)
        return Site(Step::not_code);
    Row row;
    switch (find_row(image, address, row)) {
    case Lookup::missing:
        return module.entry_code.holds(address) ? Site(Step::root) : without_table(code);
    case Lookup::malformed:
        return Site(Step::by_row);
    case Lookup::found:
        break;
    }
    // The table of makecontext's stub claims a caller that it does not have.
    constexpr uintptr_t context_start_bytes = 48;
    if (address - row.function < context_start_bytes &&
        CodeAround(row.function, memory).is_context_start())
        return Site(Step::root);
    return compact(row);
}

} // namespace

bool Sites::confirm(uintptr_t key, Site site) {
    const Module *module = module_at(key - 1);
    if ((module != nullptr ? module->id : 0) != site.module())
        return false;
    if (module != nullptr)
        confirmed[module->id % remembered] = static_cast<uint16_t>(module->id);
    return true;
}

Site Sites::describe(uintptr_t key) {
    const CodeAround code(key, code_memory);
    const Module *module = module_at(key - 1);
    Site site(Step::not_code);
    if (code.is_signal_return())
        site = Site(Step::signal_return);
    else if (code.is_context_start())
        site = Site(Step::context_start);
    else if (module != nullptr)
        site = in_module(*module, key - 1, code, code_memory);
    else if (code.is_readable())
        site = without_table(code);

    // Code that can be run but not read gets the benefit of the doubt.
    const bool is_stub = site.step() >= Step::signal_return;
    const bool follows_call = !is_stub && (code.follows_call() || !code.is_readable());
    site = module != nullptr ? site.placed(module->id, module->is_permanent, follows_call)
                             : site.placed(0, false, follows_call);
    // Generated code is rewritten, and a stale refusal would cut stacks short for good.
    if (module != nullptr || follows_call)
        site_cache.insert(key, site);
    return site;
}

} // namespace prof::collector::unwind
