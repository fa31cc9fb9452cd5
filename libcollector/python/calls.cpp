#include "python/calls.hpp"

namespace prof::collector::python {
namespace {

class CallReader {
public:
    CallReader(const Layout &layout, Memory &memory, uintptr_t thread_state, Call *room)
        : layout_(layout), memory_(memory), thread_state_(thread_state), calls_(room) {}

    std::span<Call> read(unwind::Span leaf) {
        const auto &thread = layout_.thread;
        const Fields state = memory_.read(thread_state_, thread.thread_id);
        if (!state)
            return {};
        const uintptr_t cframe = state.get(thread.cframe);
        if (layout_.linkage == Linkage::cframe_each)
            read_with_cframes(state.get(thread.current_frame), cframe, leaf);
        else if (layout_.linkage == Linkage::cframe_points)
            read_by_cframes(cframe);
        else if (thread.cframe == 0)
            read_with_entries(state.get(thread.current_frame));
        else if (!read_with_entries(current_frame(cframe)) && leaf.holds(cframe))
            retry_with_entries(current_frame(outer_cframe(cframe)));
        return {calls_, count_};
    }

private:
    /// The outermost one is part of the thread's state, and has none. 3.10 leaves its link unset.
    uintptr_t outer_cframe(uintptr_t cframe) {
        constexpr uintptr_t state_bytes = 512;
        return cframe - thread_state_ < state_bytes
                   ? 0
                   : memory_.pointer_at(cframe + layout_.cframe.previous);
    }
    uintptr_t current_frame(uintptr_t cframe) {
        return memory_.pointer_at(cframe + layout_.cframe.current_frame);
    }
    /// Stale links can make a loop, which ends when it meets the frame of a step 2^n again.
    Fields frame_at(uintptr_t address) {
        if (address == landmark_ || address % sizeof address != 0)
            return {};
        steps_++;
        if ((steps_ & (steps_ - 1)) == 0)
            landmark_ = address;
        return memory_.read(address, layout_.frame.bytes);
    }
    void start_over() { count_ = steps_ = landmark_ = 0; }
    bool is_full() const { return count_ == max_calls; }

    /// Returns false, since a gap ends what is being read.
    bool add_gap(format::Frame gap, uintptr_t anchor) {
        if (!is_full())
            calls_[count_++] = {anchor, 0, 0, 0, gap};
        return false;
    }

    bool add(Fields frame, uintptr_t anchor) {
        if (!frame)
            return add_gap(format::unknown_python_frame, anchor);
        if (count_ + 1 >= max_calls)
            return add_gap(format::elided_frame, anchor);
        constexpr uintptr_t tag_bits = 3; // Of a `_PyStackRef`.
        const auto &fields = layout_.frame;
        calls_[count_++] = {anchor, frame.get(fields.code) & ~tag_bits,
                            layout_.code.bytecode != 0
                                ? frame.get(fields.instruction)
                                : std::max(frame.get<int32_t>(fields.instruction), 0),
                            fields.tlbc_index != 0 ? frame.get<uint32_t>(fields.tlbc_index) : 0};
        return true;
    }

    /// The two lists are matched from their inner ends. An interrupted function may have pushed its
    /// `CFrame` and not yet its frame, or popped the one and not yet the other.
    void read_with_cframes(uintptr_t address, uintptr_t innermost, unwind::Span leaf) {
        for (Fields frame{}; address != 0 && add(frame = frame_at(address), 0);)
            address = frame.get(layout_.frame.previous);
        size_t cframe_count = 0;
        for (uintptr_t cframe = innermost;
             cframe_count < max_calls && (cframe = outer_cframe(cframe)) != 0;)
            cframe_count++;
        // greenlet has one of its own, below all frames.
        if (cframe_count > count_ + 2)
            add_gap(format::unknown_python_frame, 0);
        uintptr_t cframe = innermost;
        if (cframe_count == count_ + 1 && leaf.holds(cframe))
            cframe = outer_cframe(cframe);
        const size_t first = cframe_count + 1 == count_ && leaf.end != 0 ? 1 : 0;
        for (size_t index = first; index < std::min(count_, first + cframe_count); index++) {
            calls_[index].anchor = cframe;
            cframe = outer_cframe(cframe);
        }
    }

    /// A `_PyCFrame` is linked in a moment before it is filled in, so the innermost may be skipped.
    void read_by_cframes(uintptr_t cframe) {
        uintptr_t outer = 0;
        for (size_t steps = 0;
             steps < max_calls && !is_full() && (outer = outer_cframe(cframe)) != 0;
             steps++, cframe = outer) {
            const uintptr_t end = current_frame(outer);
            uintptr_t address = current_frame(cframe);
            for (Fields frame{}; address != end && add(frame = frame_at(address), cframe);)
                address = frame.get(layout_.frame.previous);
            if (address != end && steps == 0 && !is_full())
                start_over();
        }
    }

    /// False if the list is broken.
    bool read_with_entries(uintptr_t address) {
        constexpr uint8_t first_native_owner = 3; // FRAME_OWNED_BY_CSTACK, or _BY_INTERPRETER.
        size_t anchored = 0;
        while (address != 0 || anchored != count_) {
            const Fields frame = frame_at(address);
            if (frame && frame.get<uint8_t>(layout_.frame.owner) >= first_native_owner)
                while (anchored != count_)
                    calls_[anchored++].anchor = address;
            else if (!add(frame, 0))
                return is_full();
            address = frame.get(layout_.frame.previous);
        }
        return true;
    }

    /// For a `_PyCFrame` of 3.12 that is not filled in yet.
    void retry_with_entries(uintptr_t address) {
        start_over();
        read_with_entries(address);
    }

    const Layout &layout_;
    Memory &memory_;
    const uintptr_t thread_state_;
    Call *const calls_;
    size_t count_ = 0, steps_ = 0;
    uintptr_t landmark_ = 0;
};

} // namespace

std::span<Call> read_calls(const Layout &layout, Memory &memory, uintptr_t thread_state,
                           unwind::Span leaf, Call *room) {
    return CallReader(layout, memory, thread_state, room).read(leaf);
}

} // namespace prof::collector::python
