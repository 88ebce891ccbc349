// SPDX-License-Identifier: GPL-2.0-only
// Decodes a ring buffer page of a 64-bit kernel, as kernel/trace/ring_buffer.c writes it.
#include "ftrace/page.hpp"

namespace ustack::ftrace {
namespace {

// In the word that gives the page's length.
constexpr std::uint64_t missed_events = 1U << 31;
constexpr std::uint64_t missed_count_stored = 1U << 30;

// A record's header is two bit fields. Types from 1 to 28 are lengths in words.
constexpr int type_bits = 5;
constexpr int delta_bits = 27;
constexpr std::uint64_t long_record = 0, padding = 29, time_extend = 30, time_stamp = 31;
// An absolute time has no room for these.
constexpr std::uint64_t top_time_bits = ~std::uint64_t{0} << (32 + delta_bits);

constexpr std::uint64_t low(std::uint64_t word, int bits) {
    return word & ((std::uint64_t{1} << bits) - 1);
}

} // namespace

Result<std::uint64_t> for_each_record(Cursor page,
                                      const std::function<Result<>(std::uint64_t, Cursor)> &visit) {
    std::uint64_t time = page.number(8);
    const std::uint64_t commit = page.number(8);
    Cursor records = page.over(page.bytes(commit & (missed_count_stored - 1)));

    while (!records.rest().empty()) {
        const std::uint64_t header = records.number(4);
        const std::uint64_t type =
            page.big_endian() ? header >> delta_bits : low(header, type_bits);
        const std::uint64_t delta =
            page.big_endian() ? low(header, delta_bits) : header >> type_bits;
        if (type == padding && delta == 0)
            break;
        if (type == time_extend || type == time_stamp) {
            const std::uint64_t wide = records.number(4) << delta_bits | delta;
            time = type == time_extend ? time + wide : (time & top_time_bits) | wide;
            continue;
        }

        time += delta;
        // A length in a word of its own includes that word.
        const std::string_view record = records.bytes(
            type == long_record || type == padding ? records.number(4) - 4 : 4 * type);
        if (type != padding && records.ok())
            USTACK_TRY(visit(time, page.over(record)));
    }
    if (!page.ok() || !records.ok())
        return fail("a page of it is damaged");
    if ((commit & missed_events) == 0)
        return 0;
    return (commit & missed_count_stored) != 0 ? page.number(8) : 1;
}

} // namespace ustack::ftrace
