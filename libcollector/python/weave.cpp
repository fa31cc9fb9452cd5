#include "python/weave.hpp"

#include "unwind/walker.hpp"

namespace prof::collector::python {
namespace {

class Weaver {
public:
    Weaver(const Interpreter &interpreter, const NativeStack &native, format::Frame *frames)
        : interpreter_(interpreter), native_(native), woven_(frames) {}

    /// The outermost frame that has changed is still the same call. Whatever Python runs in it or
    /// in its callees now goes there, set apart from the callees that it had then. Returns the
    /// calls that are further out.
    std::span<const Call> add_changed(std::span<const Call> calls, Progress progress) {
        const size_t last = progress.changed_frames - 1;
        const uintptr_t end = std::max(native_.stack_pointers[last], native_.extent(last).end);
        size_t count = 0;
        while (count < calls.size() && calls[count].anchor < end)
            count++;
        if (count == 0 && native_.holder(interpreter_, 0, 0) > last)
            return calls;
        add_native_up_to(last);
        const bool is_known = !progress.is_stale && !calls.empty();
        woven_.add(is_known ? format::out_of_step_frame : format::unknown_python_frame);
        for (const Call &call : calls.first(is_known ? count : 0))
            woven_.add(call.frame);
        return calls.subspan(count);
    }

    void add(std::span<const Call> calls) {
        for (size_t index = 0; index < calls.size(); index++) {
            const uintptr_t anchor = calls[index].anchor;
            if (index == 0 || anchor != calls[index - 1].anchor)
                go_to_holder(anchor, index != 0);
            woven_.add(calls[index].frame);
        }
    }

    Walk finish() {
        add_native_up_to(native_.walk.depth);
        Walk walk = woven_.finish(native_.walk.end);
        walk.walked = std::max(walk.walked, native_.walk.walked);
        return walk;
    }

private:
    void add_native_up_to(size_t end) {
        while (next_ < end)
            woven_.add(native_.frames[next_++]);
    }

    void go_to_holder(uintptr_t anchor, bool has_callee) {
        const size_t depth = native_.walk.depth;
        const size_t holder = native_.holder(interpreter_, next_, anchor);
        // Python calls that the native walk did not reach are still its callers, at some distance.
        const bool is_beyond = holder == depth && next_ < depth;
        if (is_beyond && has_callee && native_.walk.end == format::WalkEnd::root && anchor == 0)
            return;
        add_native_up_to(holder);
        if (is_beyond)
            woven_.add(format::elided_frame);
    }

    const Interpreter &interpreter_;
    const NativeStack &native_;
    unwind::FrameList woven_;
    size_t next_ = 0;
};

} // namespace

unwind::Span NativeStack::extent(size_t index) const {
    if (index + 1 >= walk.depth || frames[index + 1] == format::elided_frame)
        return {};
    return {stack_pointers[frames[index] == format::elided_frame ? index - 1 : index],
            stack_pointers[index + 1]};
}

size_t NativeStack::holder(const Interpreter &interpreter, size_t from, uintptr_t anchor) const {
    for (size_t index = from; anchor != 0 && index < walk.depth; index++)
        if (extent(index).holds(anchor))
            return index;
    while (from < walk.depth && !interpreter.eval.holds(format::address_of(frames[from])))
        from++;
    return from;
}

std::span<const Call> or_unknown(const Interpreter &interpreter, const NativeStack &native,
                                 std::span<const Call> calls) {
    static constexpr Call gap[] = {{.frame = format::unknown_python_frame}};
    return calls.empty() && native.runs_python(interpreter) ? gap : calls;
}

Walk weave(const Interpreter &interpreter, const NativeStack &native, std::span<const Call> calls,
           format::Frame *frames, Progress progress) {
    Weaver weaver(interpreter, native, frames);
    weaver.add(progress.changed_frames != 0 ? weaver.add_changed(calls, progress) : calls);
    return weaver.finish();
}

} // namespace prof::collector::python
