// Times and counts one stdio call. Bytes count when the program passes them, and the time of the
// system calls inside goes to whichever call fills or drains the buffer.
#pragma once

#include "preload/kinds/io/io_call.hpp"
#include "preload/runtime/single_threaded.hpp"

#include <algorithm>
#include <cstdio>

namespace prof::collector {

/// -1 for a stream without one, such as a memory stream. Unlike `fileno`, it leaves errno alone.
inline int descriptor_of(const FILE *stream) {
    constexpr int is_file = 0x2000;
    return stream != nullptr && (stream->_flags & is_file) != 0 ? std::max(stream->_fileno, -1)
                                                                : -1;
}

/// Whether the caller holds the stream's lock, as it must for the `_unlocked` forms.
enum class Locking : bool { by_libc, by_caller };

/// Finds the bytes that the inline forms of getc and putc moved between two calls.
class InlineBytes {
public:
    InlineBytes(const FILE *stream, Locking locking)
        : stream_(stream), mark_(stream_mark_of(stream->_fileno)),
          is_exclusive_(locking == Locking::by_caller || is_single_threaded()) {}

    Outcome since_mark() const {
        if (mark_ == nullptr || mark_->stream != stream_ || !is_exclusive_)
            return {};
        return {
            .read = advance(stream_->_IO_read_base, mark_->read_position, stream_->_IO_read_ptr),
            .written =
                advance(stream_->_IO_write_base, mark_->write_position, stream_->_IO_write_ptr)};
    }

    /// After the call. Takes out of `outcome` what has been read before.
    void set_mark(Outcome &outcome) const {
        if (mark_ == nullptr)
            return;
        mark_->stream = is_exclusive_ ? stream_ : nullptr;
        mark_->read_position = stream_->_IO_read_ptr;
        mark_->write_position = stream_->_IO_write_ptr;
        const int64_t fresh = outcome.read - mark_->pushed_back;
        outcome.read = std::max<int64_t>(fresh, 0);
        mark_->pushed_back = outcome.read - fresh;
    }

private:
    static int64_t advance(const char *base, const char *from, const char *to) {
        return from != nullptr && base <= from && from < to ? to - from : 0;
    }

    const FILE *stream_;
    StreamMark *mark_;
    bool is_exclusive_;
};

template <class Judge, class Call>
PROF_IN_CALLERS_FRAME auto timed_stream(FILE *stream, Locking locking, Judge judge, Call call) {
    const int descriptor = descriptor_of(stream);
    if (descriptor < 0)
        return call();
    const InlineBytes inline_bytes(stream, locking);
    const Outcome unseen = inline_bytes.since_mark();
    Wait wait(io_metrics, call.callee, file_at(descriptor));
    const auto result = call();
    Outcome outcome = judge(result);
    // Reaching the end of the file is no failure.
    if ((stream->_flags & (_IO_ERR_SEEN | _IO_EOF_SEEN)) == _IO_EOF_SEEN)
        outcome.errors = 0;
    outcome.read += unseen.read;
    outcome.written += unseen.written;
    inline_bytes.set_mark(outcome);
    end_io(wait, outcome);
    return result;
}

} // namespace prof::collector

/// Interposes `name`, whose arguments are words, one of which is `stream`.
#define PROF_STREAM(Result, name, stream, locking, outcome)                                        \
    PROF_INTERPOSE(Result, name, PROF_WORDS) {                                                     \
        return timed_stream(                                                                       \
            reinterpret_cast<FILE *>(stream), Locking::locking,                                    \
            [=]([[maybe_unused]] Result result) { return outcome; }, PROF_SAME_CALL(name));        \
    }
