#include "store/coding.hpp"

#include "base/error.hpp"

#include <memory>
#include <zstd.h>

namespace prof::experiment {

namespace {

constexpr size_t frame_content_bytes = 1 << 20;

/// 0 if no sound frame starts `packed`.
size_t first_frame_bytes(std::string_view packed) {
    const size_t bytes = ZSTD_findFrameCompressedSize(packed.data(), packed.size());
    return !ZSTD_isError(bytes) &&
                   ZSTD_getFrameContentSize(packed.data(), bytes) <= frame_content_bytes
               ? bytes
               : 0;
}

} // namespace

std::string pack(const std::vector<std::string_view> &sections) {
    // Making one takes longer than packing a segment of a history.
    thread_local const std::unique_ptr<ZSTD_CCtx, size_t (*)(ZSTD_CCtx *)> context(
        ZSTD_createCCtx(), ZSTD_freeCCtx);
    ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, 1);
    ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
    std::string packed;
    for (const std::string_view section : sections)
        for (size_t start = 0; start < section.size(); start += frame_content_bytes) {
            const std::string_view content = section.substr(start, frame_content_bytes);
            const size_t used = packed.size();
            packed.resize(used + ZSTD_compressBound(content.size()));
            const size_t bytes = ZSTD_compress2(context.get(), &packed[used], packed.size() - used,
                                                content.data(), content.size());
            if (ZSTD_isError(bytes))
                throw Error(std::string("cannot compress: ") + ZSTD_getErrorName(bytes));
            packed.resize(used + bytes);
        }
    return packed;
}

std::string unpack(std::string_view packed) {
    // No recording comes near this ratio, but a made-up file can ask for 20 times as much.
    const size_t limit = (64 << 20) + 1000 * packed.size();
    std::vector<std::string_view> frames;
    size_t total = 0;
    for (size_t bytes = 0; total < limit && (bytes = first_frame_bytes(packed)) != 0;
         packed.remove_prefix(bytes)) {
        frames.push_back(packed.substr(0, bytes));
        total += ZSTD_getFrameContentSize(packed.data(), bytes);
    }
    thread_local const std::unique_ptr<ZSTD_DCtx, size_t (*)(ZSTD_DCtx *)> context(
        ZSTD_createDCtx(), ZSTD_freeDCtx);
    std::string content(total, '\0');
    size_t used = 0;
    for (const std::string_view frame : frames) {
        const size_t bytes = ZSTD_decompressDCtx(context.get(), &content[used],
                                                 content.size() - used, frame.data(), frame.size());
        if (ZSTD_isError(bytes))
            break;
        used += bytes;
    }
    content.resize(used);
    return content;
}

} // namespace prof::experiment
