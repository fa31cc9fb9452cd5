// The state of one walk.
//
// Nearly every frame is found from the stack pointer and the frame pointer alone, so only those are
// kept up to date. The other registers are recovered when a table asks for one.
#pragma once

#include "unwind/cfi.hpp"
#include "unwind/deep_stack.hpp"
#include "unwind/rule_cache.hpp"

namespace prof::collector::unwind {

using arch::Position, format::WalkEnd;

/// When the frames of a walk outgrow the room, its second half becomes a ring.
class FrameList {
public:
    explicit FrameList(format::Frame *frames, uintptr_t *stack_pointers = nullptr)
        : next(frames), stack_pointers(stack_pointers), frames(frames) {}

    /// Frames may also be stored straight through `next`, up to `end`.
    format::Frame *next;
    format::Frame *end() const { return frames + max_frames; }

    /// Null unless they are wanted.
    uintptr_t *const stack_pointers;
    uintptr_t &stack_pointer_of(const format::Frame *frame) const {
        return stack_pointers[frame - frames];
    }

    void add(format::Frame frame, uintptr_t sp = 0) {
        if (next == end()) {
            next = frames + ring_start;
            lapped += max_frames - ring_start;
        }
        if (stack_pointers != nullptr)
            stack_pointer_of(next) = sp;
        *next++ = frame;
    }

    uint32_t count() const { return lapped + static_cast<uint32_t>(next - frames); }

    Walk finish(WalkEnd reason) {
        if (lapped == 0)
            return {count(), count(), reason};
        frames[ring_start - 1] = format::elided_frame;
        straighten(frames);
        if (stack_pointers != nullptr)
            straighten(stack_pointers);
        return {max_frames, count(), reason};
    }

private:
    static constexpr uint32_t ring_start = max_frames / 2 + 1;

    void straighten(uint64_t *words) const {
        uint64_t *const oldest = words + (next - frames);
        std::reverse(words + ring_start, oldest);
        std::reverse(oldest, words + max_frames);
        std::reverse(words + ring_start, words + max_frames);
    }

    format::Frame *frames;
    uint32_t lapped = 0;
};

class Walker {
public:
    [[gnu::always_inline]] Walker(const AddressSpace &space, const Start &start,
                                  format::Frame *frames, bool may_read_code = false)
        : here(by_words(start.leaf)), memory(space, by_words(start.stack), here.sp), rules(space),
          frames(frames, start.stack_pointers), stretch_start(here.sp),
          may_read_code(may_read_code), full_position(by_words(here)) {
        if (start.registers != nullptr)
            full = *start.registers;
        rule = rule_of(here);
        record();
    }

    Walk walk(format::Unwind method, DeepStack *deep);
    /// Whether it has taken a step that only reading the code supports.
    bool has_read_code() const { return steps_by_code != 0; }
    FoundFrame find_frame(uintptr_t address);
    static constexpr unsigned max_frames_searched = 12;

private:
    // The caller has just stored these word by word. A plain copy loads two at once, and stalls.
    static Position by_words(const Position &position) {
        return {position.pc, position.sp, position.fp, position.is_interrupted};
    }
    static Window by_words(const Window &window) {
        return {{window.begin, window.end}, window.shift};
    }

    /// How far a step's result is believed, if it does not follow a call.
    enum class Evidence : uint8_t {
        none,
        frame_chain, ///< The frame pointers go on. Interpreters push return addresses themselves.
        jump,        ///< The callee is about to jump there, as to an exception's landing pad.
    };

    // walk.cpp
    template <bool by_tables, bool with_stack_pointers>
    void run_cached();
    bool joins(DeepStack &deep);
    bool step(bool by_tables);
    bool step_by_rule();
    bool read_caller(const FrameRule &how, Position &caller);
    bool may_be_frameless(const Position &caller) const;
    bool move_to(Position &caller, Evidence evidence = Evidence::none);
    void record();
    CachedRule rule_of(const Position &position, Evidence evidence = Evidence::none) {
        return position.is_interrupted
                   ? rules.at_instruction(position.pc)
                   : rules.at_return(position.pc, evidence == Evidence::frame_chain);
    }
    bool stop(WalkEnd reason) {
        end = reason;
        return false;
    }

    // rare_steps.cpp
    bool step_by_table();
    bool step_over_signal();
    bool step_into_next_context();
    bool step_into_saved_context(uintptr_t context);
    bool read_context(uintptr_t context, Registers &registers);
    bool move_to_registers(const Registers &caller, bool is_interrupted, Evidence evidence);
    bool catch_up();
    bool step_without_table();
    bool find_stack_pointer(Position &caller);
    void find_signal_frame(Position &caller);
    bool is_linked_to_caller();
    bool step_out_of_jump();
    bool step_as_leaf(const arch::CodeAround &code);
    bool step_without_frame(const FrameRule &guess, Evidence evidence);
    bool has_called_tabled_frame(uintptr_t return_address);
    bool step_by_frame_pointer();
    bool step_through_untabled();
    bool step_despite_table();

    // steps_by_code.cpp
    enum class Outcome : uint8_t { moved, failed, ends_walk };
    WayOut way_out(const Position &position, WayOut *past_jump = nullptr);
    Outcome step_by_code(bool has_table);
    Outcome step_at_jump(const WayOut &jump, const WayOut &past_jump);
    bool repeat_step_by_code();
    Outcome move_by(const WayOut &way);
    Failure caller_by(const WayOut &way, Registers &registers);
    Failure caller_here_by(const WayOut &way, Registers &registers);
    CachedRule rule_after(const WayOut &way, uintptr_t &sp);

    // fiber_roots.cpp
    bool is_known_fiber_start();
    bool starts_fiber();
    bool is_planted_function();
    bool stop_at_fiber_start();
    bool is_no_caller(uintptr_t word, bool is_used);
    bool read_return_word(const WayOut &way, bool has_table, uintptr_t cfa, uintptr_t &word);
    bool has_callers_above(uintptr_t address, bool must_chain);
    bool looks_like_caller(uintptr_t slot, bool must_chain);

    Position here;
    CachedRule rule;
    Memory memory;
    RuleFinder rules;
    FrameList frames;
    WalkEnd end = WalkEnd::root;
    uintptr_t stretch_start; ///< The stack pointer has only risen since it was this.
    uint32_t tables_read = 0, instructions_read = 0, steps_by_code = 0;
    const bool may_read_code;
    DeepStack::Progress progress;
    uintptr_t waypoint = UINTPTR_MAX; ///< Cached steps stop here.

    /// The last frame whose other registers are known.
    Position full_position;
    uint32_t full_count = 1;
    Registers full;
};

} // namespace prof::collector::unwind
