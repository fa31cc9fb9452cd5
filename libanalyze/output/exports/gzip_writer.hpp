#pragma once

#include <iosfwd>
#include <string_view>
#include <zlib.h>

namespace prof {

/// Compresses into a stream. The same input gives the same bytes: the header has no time.
class GzipWriter {
public:
    explicit GzipWriter(std::ostream &out);
    GzipWriter(const GzipWriter &) = delete;
    GzipWriter &operator=(const GzipWriter &) = delete;
    ~GzipWriter() { deflateEnd(&stream_); }

    void write(std::string_view bytes) { deflate_all(bytes, Z_NO_FLUSH); }
    void finish() { deflate_all({}, Z_FINISH); }

private:
    void deflate_all(std::string_view bytes, int flush);

    std::ostream &out_;
    z_stream stream_{};
};

} // namespace prof
