// SPDX-License-Identifier: GPL-2.0-only
// The container that trace-cmd saves, versions 6 and 7. Internal to the library.
#pragma once

#include "base/cursor.hpp"
#include "base/error.hpp"

#include <functional>
#include <vector>

namespace ustack::ftrace {

constexpr std::string_view magic = "\x17\x08\x44tracing";

// One ftrace instance.
struct Buffer {
    std::uint32_t page_size = 0;
    bool compressed = false;

    struct Cpu {
        std::uint32_t number;
        std::uint64_t offset;
        std::uint64_t size;
    };
    std::vector<Cpu> cpus;
};

class TraceFile {
public:
    // `bytes` must outlive the result.
    [[nodiscard]] static Result<TraceFile> parse(std::string_view bytes);

    // The texts of events/ustack/*/format.
    std::vector<std::string> formats;
    std::vector<Buffer> buffers;
    // Events of any kind that the kernel said it had dropped or overwritten.
    std::uint64_t dropped = 0;
    std::uint64_t overwritten = 0;

    // The pages before an error are still visited.
    [[nodiscard]] Result<> for_each_page(const Buffer &buffer, const Buffer::Cpu &cpu,
                                         const std::function<Result<>(Cursor)> &visit) const;

private:
    explicit TraceFile(Cursor whole) : whole_(whole) {}

    [[nodiscard]] Cursor at(std::uint64_t offset) const { return Cursor(whole_).skip(offset); }
    [[nodiscard]] Result<std::string> decompress(Cursor &from) const;
    [[nodiscard]] Result<std::string> section(std::uint64_t offset) const;
    void read_formats(Cursor &from);
    void read_statistics(std::string_view statistics);
    [[nodiscard]] Result<> read_version_6(Cursor from, std::uint32_t page_size);
    [[nodiscard]] Result<> read_version_7(Cursor from);
    [[nodiscard]] Result<> read_option(std::uint64_t id, Cursor value);

    Cursor whole_;
    std::string_view compression_;
};

// The number after the first `label` in `lines`, or 0.
[[nodiscard]] std::uint64_t number_after(std::string_view lines, std::string_view label);

} // namespace ustack::ftrace
