// SPDX-License-Identifier: GPL-2.0-only
// Bounds-checked reading of bytes in either order.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

namespace ustack {

// A read past the end yields zero or nothing, and fails the cursor for good.
class Cursor {
public:
    Cursor(std::string_view bytes, bool big_endian) : rest_(bytes), big_endian_(big_endian) {}

    [[nodiscard]] bool ok() const { return ok_; }
    [[nodiscard]] bool big_endian() const { return big_endian_; }
    [[nodiscard]] std::string_view rest() const { return rest_; }
    // Other bytes in the same order.
    [[nodiscard]] Cursor over(std::string_view bytes) const { return {bytes, big_endian_}; }

    std::string_view bytes(std::uint64_t size) {
        if (size > rest_.size()) {
            ok_ = false;
            rest_ = {};
            return {};
        }
        const std::string_view taken = rest_.substr(0, size);
        rest_.remove_prefix(size);
        return taken;
    }

    Cursor &skip(std::uint64_t size) {
        bytes(size);
        return *this;
    }

    // Unsigned, of up to 8 bytes.
    std::uint64_t number(std::size_t size) {
        const std::string_view taken = bytes(size);
        std::uint64_t value = 0;
        for (std::size_t i = 0; i < taken.size(); ++i)
            value = value << 8 | static_cast<std::uint8_t>(taken[big_endian_ ? i : size - 1 - i]);
        return value;
    }

    std::uint64_t uleb128() { return leb128(false); }
    std::int64_t sleb128() { return static_cast<std::int64_t>(leb128(true)); }

    // Bytes that follow their own number, which is `size` bytes wide.
    std::string_view counted(std::size_t size) { return bytes(number(size)); }

    std::string_view terminated() {
        const std::string_view taken = bytes(rest_.find('\0'));
        skip(1);
        return taken;
    }

private:
    // Bits past the 64th are dropped.
    std::uint64_t leb128(bool is_signed) {
        std::uint64_t value = 0;
        std::uint64_t weight = 1;
        std::uint64_t byte = 0;
        do {
            byte = number(1);
            value += (byte & 0x7f) * weight;
            weight <<= 7;
        } while ((byte & 0x80) != 0);
        return is_signed && (byte & 0x40) != 0 ? value - weight : value;
    }

    std::string_view rest_;
    bool big_endian_;
    bool ok_ = true;
};

} // namespace ustack
