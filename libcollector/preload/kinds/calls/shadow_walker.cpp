// Stacks for `--unwind shadow`.
//
// A call's return address lies in its caller, unless code that is not instrumented came between.
// The instrumented caller then needs a frame of its own. Inlined calls need none: addresses imply
// them.

#include "base/readable.hpp"
#include "preload/handler/modules.hpp"
#include "preload/kinds/calls/library.hpp"

namespace prof::collector::calls {
namespace {

/// Functions have no known end, so this is as near as an address can be placed.
bool may_be_in(const OpenCall &call, uintptr_t address) {
    constexpr uintptr_t max_function_bytes = 64 * 1024;
    return address - call.hook_site < max_function_bytes &&
           format::module_of(frame_at(address)) == format::module_of(frame_at(call.hook_site));
}

/// An address in `call`, or 0 if the next frame inwards, at `inner`, is already in it. `slot` is
/// what seems to be the return address of its callee.
uintptr_t missing_address(const OpenCall &call, uintptr_t slot, uintptr_t inner) {
    if (slot == inner)
        return 0;
    const bool is_return_address = may_be_in(call, slot);
    if (may_be_in(call, inner)) {
        const uintptr_t callee = is_return_address && slot <= inner ? arch::direct_callee(slot) : 0;
        const bool ends_before_inner = call.hook_site < callee && callee <= inner;
        if (!ends_before_inner)
            return 0;
    }
    return (is_return_address ? slot : call.hook_site) - 1;
}

/// `inner` is a frame within the call that `call` is making, whose stack pointer is `sp`.
uintptr_t slot_below(const ThreadState &thread, const OpenCall &call, arch::HookedFrame inner,
                     uintptr_t sp) {
    const Zone zone = zone_of(thread, call.sp);
    const bool is_near = call.sp - sp <= arch::page_bytes;
    // Frame records are followed up from `inner`, and so only within one stack.
    const bool is_readable = is_near || (zone != Zone::elsewhere &&
                                         (!arch::has_link_register || zone == zone_of(thread, sp)));
    return is_readable ? call.frame.return_address_of_callee(call.sp, inner, sp, false) : 0;
}

/// The link register, if it shows that the sample fell in a function that `call` has called. That
/// need not have moved the stack pointer.
uintptr_t link_into(const OpenCall &call, const unwind::Start &start) {
    if (!arch::has_link_register || start.registers == nullptr)
        return 0;
    const uintptr_t link = arch::unsigned_address((*start.registers)[arch::return_column]),
                    pc = start.leaf.pc;
    if (!may_be_in(call, link))
        return 0;
    if (format::module_of(frame_at(pc)) != format::module_of(frame_at(link)))
        return link;
    // A callee that has returned starts after the sample, or before the call's own code.
    const uintptr_t callee = is_readable(link - 4, 4) ? arch::direct_callee(link) : 0;
    return callee != 0 && callee <= pc && (callee > link || pc < call.function) ? link : 0;
}

} // namespace

Walk walk_shadow_stack(ThreadState &thread, const unwind::Start &start) {
    const arch::Position &position = start.leaf;
    const uintptr_t leaf = position.address(), sp = position.sp;
    format::Frame *frames = thread.frames;
    uint32_t count = 0;
    frames[count++] = frame_at(leaf);
    const Recorder *recorder = recorder_of(thread);
    size_t depth = recorder != nullptr ? recorder->stack.open_at(thread, sp) : 0;
    const format::WalkEnd end = depth != 0 ? format::WalkEnd::root : format::WalkEnd::no_rule;

    // A call gives two frames at most.
    constexpr size_t outer_calls_kept = max_frames / 4 - 2;
    arch::HookedFrame inner_frame(position);
    for (uintptr_t inner = leaf, inner_sp = sp; depth > 0; depth--) {
        if (count >= max_frames / 2 && depth > outer_calls_kept) {
            frames[count++] = format::elided_frame;
            depth = outer_calls_kept;
            inner = 0;
        }
        const OpenCall &call = recorder->stack.calls[depth];
        if (call.is_inlined)
            continue;
        if (const uintptr_t link = inner == leaf ? link_into(call, start) : 0)
            frames[count++] = frame_at(link - 1);
        else if (call.sp != sp && inner != 0)
            if (const uintptr_t address = missing_address(
                    call,
                    slot_below(thread, call, inner_frame, arch::has_link_register ? inner_sp : sp),
                    inner))
                frames[count++] = frame_at(address);
        frames[count++] = frame_at(call.call_site - 1);
        inner = call.call_site;
        inner_frame = call.frame;
        inner_sp = call.sp;
    }
    return {count, count, end};
}

} // namespace prof::collector::calls
