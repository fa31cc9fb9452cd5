#include "preload/kinds/calls/path_tree.hpp"

#include "base/arena.hpp"
#include "preload/handler/modules.hpp"
#include "preload/handler/rows.hpp"

#include <atomic>

namespace prof::collector::calls {
namespace {

constexpr uint32_t max_path_depth = 512;
constexpr size_t paths_before_folding_recursion = 16 * 1024;
constexpr size_t max_paths = 128 * 1024;
constexpr size_t max_labelled_rows = 256 * 1024;

bool is_elided(const Path *path) {
    return path != nullptr && path->frame == format::elided_frame;
}

template <class T>
T *allocate_node() {
    auto *node = static_cast<T *>(allocate_forever(sizeof(T)));
    if (node == nullptr)
        warn_of_lost_call();
    return node;
}

} // namespace

void warn_of_lost_call() {
    writer.warn("calls-lost", "there was no memory for some call paths, whose calls are missing",
                1);
}

void PathTree::reset(bool is_rehearsal) {
    *this = {};
    is_rehearsal_ = is_rehearsal;
    nowhere.row = &nowhere_row_;
    nowhere_row_.values = nowhere_values_;
}

PathTree::Table *PathTree::grow_table(Table *table) {
    const size_t size = table != nullptr ? 2 * (table->mask + 1) : 64;
    auto *larger = static_cast<Table *>(allocate_forever(sizeof(Table) + size * sizeof(Entry)));
    if (larger == nullptr)
        return nullptr;
    larger->mask = size - 1;
    for (size_t i = 0; table != nullptr && i <= table->mask; i++) {
        if (const Entry &entry = table->entries()[i]; entry.owner != 0) {
            larger->place(entry.owner, entry.key) = entry;
            larger->used++;
        }
    }
    std::atomic_signal_fence(std::memory_order_seq_cst);
    return table_ = larger;
}

bool PathTree::insert(const Path &path, Key kind, uintptr_t key, void *value) {
    // Read once, as a signal handler may fork, which resets the tree.
    Table *table = table_;
    if ((table == nullptr || 2 * table->used > table->mask) &&
        (table = grow_table(table)) == nullptr)
        return false;
    Entry &entry = table->place(owner_of(path, kind), key);
    table->used += entry.owner == 0;
    // In this order, a jump out of a signal handler never leaves a value under the wrong key.
    entry.key = key;
    std::atomic_signal_fence(std::memory_order_seq_cst);
    entry.owner = owner_of(path, kind);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    entry.value = value;
    return true;
}

Path &PathTree::root(uint32_t stack) {
    if (void *known = find(nowhere, Key::root, stack))
        return *static_cast<Path *>(known);
    auto *path = allocate_node<Path>();
    if (path == nullptr)
        return nowhere;
    path->stack = stack;
    return insert(nowhere, Key::root, stack, path) ? *path : nowhere;
}

Path &PathTree::linked(Path &parent, format::Frame frame) {
    if (void *known = find(parent, Key::frame, frame))
        return *static_cast<Path *>(known);
    auto *path = allocate_node<Path>();
    if (path == nullptr)
        return nowhere;
    path->parent = &parent;
    path->frame = frame;
    path->depth = parent.depth + 1;
    path->stack = is_rehearsal_ ? 0 : writer.linked_stack_id(parent.stack, frame);
    path_count_++;
    return insert(parent, Key::frame, frame, path) ? *path : nowhere;
}

Path &PathTree::bounded_parent(Path &parent, format::Frame frame) {
    if (is_elided(parent.parent) && path_count_ < max_paths)
        return *parent.parent;
    if (find(parent, Key::frame, frame) != nullptr)
        return parent;
    Path *last_kept = parent.depth >= max_path_depth ? &parent : nullptr;
    if (path_count_ >= paths_before_folding_recursion) {
        const bool is_full = path_count_ >= max_paths;
        for (Path *path = &parent; path->depth != 0; path = path->parent)
            if (is_full || path->frame == frame)
                last_kept = path;
    }
    if (last_kept == nullptr)
        return parent;
    writer.warn("call-paths-elided",
                "call paths were too deep or too many, so the middle of some is left "
                "out; each function's own count and time are still exact");
    return linked(*last_kept, format::elided_frame);
}

Path &PathTree::child(Path &parent, uintptr_t function, uint32_t unloads) {
    Path *path = likely_child(parent, function);
    if (path != nullptr && path->unloads == unloads && path->function == function)
        return *path;
    const format::Frame frame = is_rehearsal_ ? function : frame_at(function);
    path = &linked(bounded_parent(parent, frame), frame);
    if (path != &nowhere) {
        path->function = function;
        path->unloads = unloads;
        insert(parent, Key::function, function, path);
        parent.last_child = path;
    }
    return *path;
}

Row &PathTree::row(Path &path, const ThreadState &thread) {
    if (path.depth == 0)
        return nowhere_row_;
    uint32_t labels = thread.labels;
    Row *row = path.row;
    if (row == nullptr || row->labels != labels)
        row = static_cast<Row *>(find(path, Key::labels, labels));
    if (row == nullptr && labels != 0 && row_count_ >= max_labelled_rows) {
        writer.warn("call-regions-dropped",
                    "there were too many pairs of a call path and a region, so "
                    "--region misses some calls");
        labels = 0;
        row = static_cast<Row *>(find(path, Key::labels, labels));
    }
    if (row == nullptr) {
        row = allocate_node<Row>();
        if (row == nullptr || !insert(path, Key::labels, labels, row))
            return nowhere_row_;
        row_count_++;
    }
    if (row->values == nullptr || row->thread != thread.id) {
        Row fresh{.stack = path.stack, .thread = thread.id, .labels = labels};
        if (!is_rehearsal_)
            fresh.values = log_counters(thread.id, writer.metric_set_id(format::call_metrics),
                                        value_count, path.stack, labels);
        if (fresh.values == nullptr)
            fresh.values = nowhere_values_;
        *row = fresh;
    }
    return *row;
}

} // namespace prof::collector::calls
