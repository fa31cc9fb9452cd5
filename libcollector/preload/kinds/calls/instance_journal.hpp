// What was counted during each open instance of a region.
#pragma once

#include "preload/kinds/calls/growing_array.hpp"
#include "preload/kinds/calls/path_tree.hpp"

namespace prof::collector::calls {

/// Notes each row's values when an instance first touches it, so that its part is a subtraction
/// and the hooks do no extra work after that. It must start zeroed.
class InstanceJournal {
public:
    /// A row has the stack id, then these many of its values.
    static constexpr size_t values_in_instance = 2;

    void open();
    void close();
    void close_all();

    /// Before the row changes, at least once after each `open` and `close`.
    void note(Row &row) {
        if (depth_ != 0 && row.journaled_at < open_[depth_ - 1].serial)
            add(row);
    }

    size_t row_count() const { return depth_ != 0 ? size_ - open_[depth_ - 1].first_note : 0; }
    void write(int64_t *rows) const;

private:
    struct Instance {
        uint64_t serial;
        size_t first_note;
    };
    struct Note {
        Row *row;
        int64_t calls, self;
        uint64_t journaled_before;
    };

    void add(Row &row);

    size_t depth_, size_;
    uint64_t last_serial_;
    GrowingArray<Instance> open_;
    GrowingArray<Note> notes_;
    size_t unrecorded_depth_; ///< Instances above `depth_` that there was no memory for.
};

} // namespace prof::collector::calls
