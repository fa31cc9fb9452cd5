// The printf and scanf families. Each variadic form calls libc's form that takes a va_list.
#include "preload/kinds/io/stream_call.hpp"
#include "preload/runtime/old_lookup.hpp"

#include <cstdarg>
#include <cstring>

namespace prof::collector {
namespace {

/// scanf does not say how much it read, but the buffer does, if it was refilled at most once.
template <class Call>
PROF_IN_CALLERS_FRAME int timed_scan(FILE *stream, Call call) {
    const char *position = stream->_IO_read_ptr, *end = stream->_IO_read_end;
    const auto judge = [=](int result) {
        const char *now = stream->_IO_read_ptr;
        const bool refilled = position == end || now < position || stream->_IO_read_end != end;
        const long bytes =
            refilled ? end - position + (now - stream->_IO_read_base) : now - position;
        return Outcome{.errors = result == EOF, .read = std::max(bytes, 0L)};
    };
    return timed_stream(stream, Locking::by_libc, judge, call);
}

template <class Call>
PROF_IN_CALLERS_FRAME int timed_print(FILE *stream, Call call) {
    return timed_stream(stream, Locking::by_libc, as_written, call);
}

template <class Call>
PROF_IN_CALLERS_FRAME int timed_print(int descriptor, Call call) {
    return timed_io(file_at(descriptor), as_written, call);
}

} // namespace

#define PROF_LIST(...) __VA_ARGS__
/// `parameters` and `arguments` are those before the format, in brackets, each with its comma.
#define PROF_FORMATS_BY(define, timed, target, name, list_name, parameters, arguments)             \
    define(int, list_name, PROF_LIST parameters const char *format, va_list values) {              \
        const auto call = [&] { return next_##list_name(PROF_LIST arguments format, values); };    \
        return timed(target, NamedCall{PROF_CALLEE(list_name), call});                             \
    }                                                                                              \
    PROF_DEFINE(int, name, PROF_LIST parameters const char *format, ...) {                         \
        va_list values;                                                                            \
        va_start(values, format);                                                                  \
        const int result = interpose_##list_name(PROF_LIST arguments format, values);              \
        va_end(values);                                                                            \
        return result;                                                                             \
    }
#define PROF_FORMATS(...) PROF_FORMATS_BY(PROF_INTERPOSE, __VA_ARGS__)
#define PROF_SCANS(define, prefix)                                                                 \
    PROF_FORMATS_BY(define, timed_scan, stdin, prefix##scanf, prefix##vscanf, (), ())              \
    PROF_FORMATS_BY(define, timed_scan, stream, prefix##fscanf, prefix##vfscanf,                   \
                    (FILE * stream, ), (stream, ))

// clang-format off
PROF_FORMATS(timed_print, stdout, printf, vprintf, (), ())
PROF_FORMATS(timed_print, stdout, __printf_chk, __vprintf_chk, (int flag,), (flag,))
PROF_FORMATS(timed_print, stream, fprintf, vfprintf, (FILE *stream,), (stream,))
PROF_FORMATS(timed_print, stream, __fprintf_chk, __vfprintf_chk, (FILE *stream, int flag,), (stream, flag,))
PROF_FORMATS(timed_print, target, dprintf, vdprintf, (int target,), (target,))
PROF_FORMATS(timed_print, target, __dprintf_chk, __vdprintf_chk, (int target, int flag,), (target, flag,))

PROF_SCANS(PROF_INTERPOSE, )
PROF_SCANS(PROF_INTERPOSE, __isoc99_)
// clang-format on

/// C23's forms came with glibc 2.38. A program that finds these interposers in an older one gets
/// C99's. A look-up that fails allocates, so there it waits for the first call.
static auto c23_scan() {
    constinit static std::atomic<decltype(next___isoc99_vfscanf.get())> scan;
    if (scan == nullptr) {
        auto *found = reinterpret_cast<decltype(scan.load())>(next_definition("__isoc23_vfscanf"));
        scan = found != nullptr ? found : next___isoc99_vfscanf.get();
    }
    return scan.load();
}

[[gnu::constructor]] static void find_c23_scan() {
    if (!is_glibc_before(38))
        c23_scan();
}

static constexpr struct {
    static auto get() { return c23_scan(); }
    int operator()(FILE *stream, const char *format, va_list values) const {
        return get()(stream, format, values);
    }
    int operator()(const char *format, va_list values) const {
        return get()(stdin, format, values);
    }
} next___isoc23_vfscanf{}, next___isoc23_vscanf{};

PROF_SCANS(PROF_DEFINE, __isoc23_)

} // namespace prof::collector
