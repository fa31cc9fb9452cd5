// The call paths that one thread has taken, and the live counters of each.
#pragma once

#include "format/records.hpp"
#include "preload/handler/thread_state.hpp"

namespace prof::collector::calls {

/// In the order of `format::call_metrics`.
enum Value { call_count, self_ns, shortest_ns, longest_ns, value_count };

void warn_of_lost_call();

/// What one thread has done on one path, under one list of labels.
struct Row {
    int64_t *values;
    /// In the recorder's units. Noise in the hooks' cost can make it negative, and it cancels out
    /// only if the sum is kept.
    int64_t self;
    uint64_t journaled_at; ///< See `InstanceJournal`.
    uint32_t stack;
    uint32_t thread;
    uint32_t labels;
};

struct Path {
    uintptr_t function;
    uint64_t stamp; ///< While this is the recorder's, `function` and `row` need no check.
    Row *row;
    uintptr_t frame_bytes; ///< From its caller's stack pointer to its own, when last checked.
    Path *last_child;
    Path *parent;
    format::Frame frame;
    uint32_t stack;
    uint32_t depth;
    uint32_t unloads; ///< When `function` was last seen to be `frame`.
};

/// Bounded: past its limits, calls share paths whose middle is elided, and each function's counts
/// stay exact. It must start zeroed. It outlives its thread, as paths are the same for the next.
class PathTree {
public:
    /// Quick, but it may be null or out of date; `child` has the last word.
    Path *likely_child(Path &parent, uintptr_t function) {
        Path *path = parent.last_child;
        if (path == nullptr || path->function != function)
            parent.last_child = path = static_cast<Path *>(find(parent, Key::function, function));
        return path;
    }

    /// These three give `nowhere` and its row, which are in no file, when there is no room.
    Path &child(Path &parent, uintptr_t function, uint32_t unloads);
    /// The start of paths that go on from a stack that is not in this tree.
    Path &root(uint32_t stack);
    Row &row(Path &path, const ThreadState &thread);

    /// Forgets every path, as a fork child must. Call it before the first use too.
    void reset(bool is_rehearsal);

    Path nowhere;

private:
    enum class Key : uintptr_t { function, frame, labels, root };
    struct Entry {
        uintptr_t owner; ///< A path's address, plus the kind of key.
        uintptr_t key;
        void *value;
    };
    struct Table {
        size_t mask, used;
        Entry *entries() { return reinterpret_cast<Entry *>(this + 1); }
        Entry &place(uintptr_t owner, uintptr_t key) {
            for (size_t index = ((owner * 31 + key) * 0x9e3779b97f4a7c15) >> 32;; index++) {
                Entry &entry = entries()[index & mask];
                if ((entry.owner == owner && entry.key == key) || entry.owner == 0)
                    return entry;
            }
        }
    };

    static uintptr_t owner_of(const Path &path, Key kind) {
        return reinterpret_cast<uintptr_t>(&path) + static_cast<uintptr_t>(kind);
    }
    void *find(const Path &path, Key kind, uintptr_t key) {
        return table_ != nullptr ? table_->place(owner_of(path, kind), key).value : nullptr;
    }
    bool insert(const Path &path, Key kind, uintptr_t key, void *value);
    Table *grow_table(Table *table);
    Path &linked(Path &parent, format::Frame frame);
    Path &bounded_parent(Path &parent, format::Frame frame);

    Table *table_;
    size_t path_count_, row_count_;
    bool is_rehearsal_; ///< Writes no record.
    Row nowhere_row_;
    int64_t nowhere_values_[value_count];
};

} // namespace prof::collector::calls
