#include "output/exports/gzip_writer.hpp"

#include <new>
#include <ostream>

namespace prof {

GzipWriter::GzipWriter(std::ostream &out) : out_(out) {
    constexpr int level = 3, with_gzip_header = 16, memory_level = 8;
    if (deflateInit2(&stream_, level, Z_DEFLATED, MAX_WBITS + with_gzip_header, memory_level,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        throw std::bad_alloc();
}

void GzipWriter::deflate_all(std::string_view bytes, int flush) {
    stream_.next_in = reinterpret_cast<Bytef *>(const_cast<char *>(bytes.data()));
    stream_.avail_in = static_cast<uInt>(bytes.size());
    do {
        char packed[1 << 14];
        stream_.next_out = reinterpret_cast<Bytef *>(packed);
        stream_.avail_out = sizeof packed;
        deflate(&stream_, flush);
        out_.write(packed, static_cast<std::streamsize>(sizeof packed - stream_.avail_out));
    } while (stream_.avail_out == 0);
}

} // namespace prof
