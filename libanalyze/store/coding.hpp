// Values as varints and counted strings, in order and without tags.
//
// A structure is listed once for both directions, by an overload of `fields(coder, value)`.
#pragma once

#include <optional>
#include <protozero/varint.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace prof::experiment {

struct Encoder {
    std::string bytes;

    void number(uint64_t value) {
        char buffer[protozero::max_varint_length];
        bytes.append(buffer, static_cast<size_t>(protozero::add_varint_to_buffer(buffer, value)));
    }
    void difference(uint64_t value, uint64_t previous) {
        number(protozero::encode_zigzag64(static_cast<int64_t>(value - previous)));
    }
    void text(std::string_view value) {
        number(value.size());
        bytes += value;
    }
    /// A text that `append` adds to `bytes`, which spares a large one a copy.
    void text_in_place(auto append) {
        // Its length is padded to the longest form of a number below 2^49.
        constexpr size_t length_bytes = 7;
        const size_t start = bytes.size();
        bytes.resize(start + length_bytes);
        append();
        const uint64_t length = bytes.size() - start - length_bytes;
        for (size_t i = 0; i < length_bytes; i++)
            bytes[start + i] =
                static_cast<char>((length >> 7 * i & 0x7f) | (i + 1 < length_bytes ? 0x80 : 0));
    }

    template <class... Values>
    void operator()(const Values &...values) {
        (put(values), ...);
    }

private:
    template <class Value>
    void put(const Value &value) {
        if constexpr (std::is_integral_v<Value>)
            number(static_cast<uint64_t>(value));
        else if constexpr (std::is_convertible_v<Value, std::string_view>)
            text(value);
        else
            fields(*this, const_cast<Value &>(value));
    }
    template <class Value>
    void put(const std::vector<Value> &values) {
        number(values.size());
        for (const Value &value : values)
            put(value);
    }
    template <class Value>
    void put(const std::optional<Value> &value) {
        number(value.has_value());
        if (value)
            put(*value);
    }
};

/// Past the end or the first fault it gives zeros and empty strings, and `failed` holds.
class Decoder {
public:
    explicit Decoder(std::string_view bytes) : next_(bytes.data()), end_(next_ + bytes.size()) {}

    bool failed() const { return failed_; }
    size_t left() const { return static_cast<size_t>(end_ - next_); }
    void fail() {
        failed_ = true;
        next_ = end_;
    }

    uint64_t number() {
        if (next_ != end_ && static_cast<uint8_t>(*next_) < 0x80)
            return static_cast<uint8_t>(*next_++);
        return long_number();
    }
    uint64_t difference(uint64_t previous) {
        return previous + static_cast<uint64_t>(protozero::decode_zigzag64(number()));
    }
    /// Of items that take at least a byte each, so that it is safe to allocate for them.
    size_t count() {
        const uint64_t value = number();
        if (value > left())
            fail();
        return failed_ ? 0 : value;
    }
    /// As much of it as is there.
    std::string_view text() {
        const uint64_t wanted = number();
        const std::string_view value(next_, std::min<uint64_t>(wanted, left()));
        next_ += value.size();
        if (value.size() < wanted)
            fail();
        return value;
    }

    template <class... Values>
    void operator()(Values &...values) {
        (get(values), ...);
    }

private:
    /// Apart, so that the common case of one byte is inlined.
    uint64_t long_number() {
        try {
            return protozero::decode_varint(&next_, end_);
        } catch (const protozero::exception &) {
            fail();
            return 0;
        }
    }

    template <class Value>
    void get(Value &value) {
        if constexpr (std::is_integral_v<Value>)
            value = static_cast<Value>(number());
        else if constexpr (std::is_convertible_v<Value, std::string_view>)
            value = text();
        else
            fields(*this, value);
    }
    template <class Value>
    void get(std::vector<Value> &values) {
        for (size_t i = count(); i > 0 && !failed_; i--)
            get(values.emplace_back());
    }
    template <class Value>
    void get(std::optional<Value> &value) {
        if (number() != 0)
            get(value.emplace());
    }

    const char *next_, *end_;
    bool failed_ = false;
};

/// Compression in small zstd frames with checksums, so that damage spoils only what follows it.
/// Each section starts a new frame.
std::string pack(const std::vector<std::string_view> &sections);

/// The sections, joined, up to the first frame that is damaged.
std::string unpack(std::string_view packed);

} // namespace prof::experiment
