#include "preload/kinds/calls/instance_journal.hpp"

#include "preload/api/call_timer.hpp"
#include "preload/kinds/calls/units.hpp"

namespace prof::collector::calls {

void InstanceJournal::open() {
    if (unrecorded_depth_ != 0 || !open_.make_room_for(depth_)) {
        unrecorded_depth_++;
        return warn_of_dropped_calls();
    }
    open_[depth_] = {++last_serial_, size_};
    depth_++;
}

void InstanceJournal::close() {
    if (unrecorded_depth_ != 0) {
        unrecorded_depth_--;
        return;
    }
    if (depth_ <= 1)
        return close_all();
    // The outer instance takes over the notes of rows that it had not touched before.
    const uint64_t outer_serial = open_[depth_ - 2].serial;
    size_t kept = open_[depth_ - 1].first_note;
    for (size_t i = kept; i < size_; i++)
        if (notes_[i].journaled_before < outer_serial)
            notes_[kept++] = notes_[i];
    size_ = kept;
    depth_--;
}

void InstanceJournal::close_all() {
    depth_ = size_ = unrecorded_depth_ = 0;
}

void InstanceJournal::add(Row &row) {
    if (row.stack == format::lost_stack)
        return;
    if (!notes_.make_room_for(size_))
        return warn_of_dropped_calls();
    notes_[size_] = {&row, row.values[call_count], row.self, row.journaled_at};
    std::atomic_signal_fence(std::memory_order_seq_cst);
    size_++;
    row.journaled_at = last_serial_;
}

void InstanceJournal::write(int64_t *rows) const {
    for (size_t i = size_ - row_count(); i < size_; i++) {
        const Note &note = notes_[i];
        *rows++ = note.row->stack;
        *rows++ = note.row->values[call_count] - note.calls;
        *rows++ = to_ns(note.row->self - note.self);
    }
}

} // namespace prof::collector::calls
