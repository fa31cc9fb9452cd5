#include "preload/kinds/calls/recorder.hpp"

#include "base/time.hpp"
#include "preload/handler/log.hpp"

namespace prof::collector::calls {

std::atomic<uint32_t> fork_count, unload_count;

Recorder *Recorder::create(Role role) {
    auto *recorder = static_cast<Recorder *>(allocate_forever(sizeof(Recorder)));
    if (recorder == nullptr || !recorder->stack.calls.make_room_for(0))
        return nullptr;
    recorder->role_ = role;
    recorder->stack.calls[0].sp = ~uintptr_t{0};
    recorder->tree_.reset(role == Role::rehearsal);
    recorder->seen_.forks = fork_count;
    recorder->forget_calls();
    return recorder;
}

void Recorder::forget_calls() {
    stack.depth = 0;
    journal.close_all();
    busy_sp = 0;
    is_timing_ = is_started_ = false;
    stolen_cycles_ = 1; // Sends the next hook the long way.
}

void Recorder::end_calls_above(size_t depth) {
    while (stack.depth > depth)
        end_top_call();
}

void Recorder::enter_after_changes(const ThreadState &thread, const Event &event) {
    catch_up(thread);
    enter_anywhere(thread, event);
}

void Recorder::exit_after_changes(const ThreadState &thread, const Event &event) {
    catch_up(thread);
    exit_anywhere(thread, event);
}

void Recorder::enter_anywhere(const ThreadState &thread, const Event &event) {
    // A stack that is not timed does without the tables where it can.
    const auto [depth, is_inlined] = !is_timing_ && stack.is_called_by_top(event)
                                         ? ShadowStack::Placement{stack.depth, false}
                                         : stack.place_entry(thread, event);
    end_calls_above(depth);
    if (!stack.calls.make_room_for(depth + 1))
        return warn_of_lost_call();
    if (!is_timing_)
        return begin_call(event, is_inlined, nullptr, nullptr);
    Path &path = tree_.child(*stack.calls[depth].path, event.function, seen_.unloads);
    if (!is_inlined && stack.is_called_by_top(event))
        path.frame_bytes = stack.calls[depth].sp - event.sp;
    run_on(thread, path);
    begin_counted_call(thread, event, is_inlined, path);
}

void Recorder::exit_anywhere(const ThreadState &thread, const Event &event) {
    const size_t depth = stack.place_exit(thread, event);
    end_calls_above(depth != 0 ? depth - 1 : stack.open_at(thread, event.sp));
    // A handler that arrives between an epilogue and its tail call finds the frame gone already.
    if (depth == 0 && (!event.is_tail_call() || zone_of(thread, event.sp) == Zone::elsewhere))
        writer.warn(
            "calls-switched-stacks",
            "the program switches stacks, as coroutines do: counts are exact, but after a switch "
            "the calls that were suspended are missing from paths and get no more time");
    if (is_timing_)
        return_to_top_call(thread);
}

void Recorder::skip_own_time() {
    stolen_cycles_ = 0;
    std::atomic_signal_fence(std::memory_order_seq_cst);
    last_cycles_ = arch::read_cycles();
}

Row &Recorder::row_of(const ThreadState &thread, Path &path) {
    Row &row = tree_.row(path, thread);
    journal.note(row);
    path.row = &row;
    std::atomic_signal_fence(std::memory_order_seq_cst);
    path.stamp = stamp_;
    return row;
}

void Recorder::run_on(const ThreadState &thread, Path &path) {
    running_ = &row_of(thread, path);
    skip_own_time();
}

void Recorder::find_paths(const ThreadState &thread) {
    if (rate_.time_per_cycle == 0)
        calibrate(thread);
    if (stack.calls[0].path == nullptr)
        stack.calls[0].path = &tree_.root(root_stack_);
    size_t known = stack.depth;
    while (stack.calls[known].path == nullptr)
        known--;
    for (; known < stack.depth; known++) {
        OpenCall &call = stack.calls[known + 1];
        call.path = &tree_.child(*stack.calls[known].path, call.function, seen_.unloads);
    }
    stamp_++;
    running_ = &row_of(thread, *stack.calls[stack.depth].path);
}

Recorder::Circumstances Recorder::Circumstances::of(const ThreadState &thread) {
    const uint64_t time = now(), paused = collector::paused_ns(time);
    return {paused,       time - paused, fork_count, unload_count, collector::is_process_paused(),
            thread.paused};
}

void Recorder::adopt_circumstances(const ThreadState &thread) {
    const Circumstances circumstances = Circumstances::of(thread);
    is_timing_ = false;
    if (circumstances.forks != seen_.forks) {
        // The calls that a fork child inherits were counted by its parent.
        tree_.reset(role_ == Role::rehearsal);
        journal.close_all();
        root_stack_ = 0;
        for (size_t depth = 0; depth <= stack.depth; depth++) {
            stack.calls[depth].path = nullptr;
            stack.calls[depth].row = nullptr;
        }
    }
    seen_ = circumstances;
    is_started_ = true;
    if (role_ != Role::stack_only && !seen_.is_process_paused && !seen_.is_thread_paused) {
        find_paths(thread);
        is_timing_ = true;
    }
    // No handler is running in a hook of this recorder, so one that still seems to be has jumped
    // out.
    for (Recorder *left = inner; left != nullptr; left = left->inner)
        left->forget_calls();
}

void Recorder::restart(const ThreadState &thread) {
    const uint64_t fresh_digest = digest(thread);
    if (fresh_digest != digest_ || !is_started_) {
        adopt_circumstances(thread);
        digest_ = fresh_digest;
    } else if (is_timing_) {
        find_paths(thread);
    }
    owed_ = 0;
    skip_own_time();
}

void Recorder::catch_up_with_changes(const ThreadState &thread) {
    const Circumstances current = Circumstances::of(thread);
    if (is_started_ && role_ != Role::stack_only && current.forks == seen_.forks &&
        !seen_.is_thread_paused) {
        const uint64_t stolen = stolen_cycles_;
        std::atomic_signal_fence(std::memory_order_seq_cst);
        // The clock that stood still at the last hook still had the value that was seen.
        const int64_t recorded = is_timing_
                                     ? rate_.to_time(arch::read_cycles() - last_cycles_ - stolen) -
                                           from_ns(current.paused_ns - seen_.paused_ns)
                                     : from_ns(current.unpaused_ns - seen_.unpaused_ns);
        if (recorded > 0 && stack.depth != 0) {
            if (!is_timing_)
                find_paths(thread);
            charge(recorded);
        }
    }
    is_started_ = false;
    restart(thread);
}

void Recorder::tick(const ThreadState &thread, uintptr_t sp) {
    if (stack.depth == 0)
        return;
    // Calls that seem to be over are not ended here: one may be on its way to its exit hook.
    if (const size_t open = stack.open_at(thread, sp);
        open < stack.depth && is_timing_ && !has_changed(thread))
        running_ = &row_of(thread, *stack.calls[open].path);
    catch_up(thread);
}

void Recorder::jump(const ThreadState &thread, uintptr_t sp) {
    catch_up(thread);
    size_t open = stack.open_at(thread, sp);
    // A function that calls setjmp is never inlined.
    while (stack.calls[open].is_inlined && stack.calls[open].sp == sp)
        open--;
    end_calls_above(open);
    restart(thread);
}

void Recorder::note_open_calls(const ThreadState &thread) {
    catch_up(thread);
    for (size_t depth = stack.depth; depth > 0; depth--) {
        const OpenCall &call = stack.calls[depth];
        if (call.row == nullptr)
            continue;
        int64_t *values = call.row->values;
        if (duration_ns(call) > values[longest_ns])
            values[longest_ns] = duration_ns(call);
        if (values[shortest_ns] == 0)
            values[shortest_ns] = duration_ns(call);
    }
}

void Recorder::end_thread(const ThreadState &thread) {
    catch_up(thread);
    end_calls_above(0);
    forget_calls();
}

void Recorder::start_within(const ThreadState &thread, const Recorder &outer) {
    interrupted_at_ = arch::read_cycles();
    is_started_ = false;
    restart(thread);
    const Path *caller = outer.stack.calls[outer.stack.depth].path;
    root_stack_ = caller != nullptr && outer.seen_.forks == seen_.forks ? caller->stack : 0;
    stack.calls[0].path = nullptr;
    restart(thread);
}

void Recorder::take_time_from(Recorder &outer) {
    const uint64_t cycles = arch::read_cycles();
    outer.stolen_cycles_ += cycles - interrupted_at_;
    interrupted_at_ = cycles;
}

} // namespace prof::collector::calls
