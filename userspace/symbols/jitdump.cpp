// SPDX-License-Identifier: GPL-2.0-only
// The format is perf's: a header, then records, all in the writer's byte order.
#include "symbols/jitdump.hpp"

#include <algorithm>
#include <ranges>

namespace ustack::symbols {
namespace {

constexpr std::uint32_t dump_magic = 0x4a695444;
constexpr std::uint64_t counts_cycles = 1;
enum RecordKind : std::uint8_t { code_load, code_move };

constexpr std::uint64_t dump_page = 4096;
// Each function counts once for each page that it touches.
constexpr std::size_t max_pages_listed = std::size_t{1} << 24;
constexpr std::uint64_t max_function_pages = 65536;
// Read at once. A name is cut at half of it.
constexpr std::size_t piece_size = 65536;

struct DumpHeader {
    std::uint32_t magic, version, size, machine, padding, pid;
    std::uint64_t time, flags;
};

struct RecordHeader {
    std::uint32_t kind, size;
    std::uint64_t time;
};

// Then the name, and the code.
struct LoadRecord {
    RecordHeader header;
    std::uint32_t pid, tid;
    std::uint64_t mapping, address, size, index;
};

struct MoveRecord {
    RecordHeader header;
    std::uint32_t pid, tid;
    std::uint64_t mapping, from, to, size, index;
};

// What `bytes` lacks is zero.
template <typename Record>
Record as_record(std::string_view bytes) {
    Record record{};
    bytes.copy(reinterpret_cast<char *>(&record), sizeof record);
    return record;
}

} // namespace

Result<> JitDump::read_header(std::string_view bytes) {
    const auto header = as_record<DumpHeader>(bytes);
    if (header.magic != dump_magic || header.size < sizeof header)
        return fail("it is not a jitdump of this machine");
    if (header.version != 1)
        return fail("it has version {} of the jitdump format, not 1", header.version);
    has_times_ = (header.flags & counts_cycles) == 0;
    position_ = header.size;
    return {};
}

bool JitDump::cover(std::uint64_t start, std::uint64_t end) {
    const auto after = covered_.lower_bound(end);
    auto first = after;
    while (first != covered_.begin() && std::prev(first)->second > start)
        --first;
    const bool overlaps = first != after;
    if (overlaps) {
        start = std::min(start, first->first);
        end = std::max(end, std::prev(after)->second);
    }
    covered_.emplace_hint(covered_.erase(first, after), start, end);
    return overlaps;
}

Result<> JitDump::add(JitFunction function) {
    if (function.start == function.end)
        return {};
    const std::uint64_t first = function.start / dump_page;
    const std::uint64_t pages = (function.end - 1) / dump_page - first + 1;
    if (function.end < function.start || pages > max_function_pages)
        return fail("a function is past the limit of {} MiB", max_function_pages * dump_page >> 20);
    if (pages > max_pages_listed - pages_listed_)
        return fail("its functions are past the limit of {} million pages", max_pages_listed >> 20);
    pages_listed_ += pages;
    if (!has_times_ && cover(function.start, function.end))
        function.name = replaced_code;
    const JitFunction &added = functions_.emplace_back(std::move(function));
    for (std::uint64_t page = first; page - first < pages; ++page)
        by_page_[page].push_back(&added);
    return {};
}

Result<> JitDump::add_record(std::string_view bytes) {
    const auto header = as_record<RecordHeader>(bytes);
    const std::uint64_t since = has_times_ ? header.time : 0;
    if (header.size < sizeof header)
        return fail("the record at byte {} is damaged", position_);
    if (header.kind > code_move || (has_times_ && since < process_start_))
        return {};
    if (header.kind == code_move) {
        const auto moved = as_record<MoveRecord>(bytes);
        const JitFunction *old = find(moved.from, UINT64_MAX);
        return old == nullptr
                   ? Result<>{}
                   : add({moved.to, moved.to + moved.size, old->name, Origin::jitdump, since});
    }
    const auto load = as_record<LoadRecord>(bytes);
    if (header.size <= sizeof load || load.size >= header.size - sizeof load)
        return fail("the record at byte {} is damaged", position_);
    const std::string_view name = bytes.substr(sizeof load);
    return add({load.address, load.address + load.size,
                std::string(name.substr(0, name.find('\0'))), Origin::jitdump, since});
}

Result<> JitDump::read_on(const Read &read, std::uint64_t size, std::size_t most) {
    std::string piece;
    std::uint64_t piece_start = 0;
    Result<> outcome;
    for (std::size_t taken = 0; outcome && !is_damaged_ && position_ < size;) {
        if (piece.empty() || (position_ + piece_size / 2 > piece_start + piece.size() &&
                              piece_start + piece.size() < size)) {
            if (taken >= most)
                break;
            piece_start = position_;
            piece = USTACK_TRY(read(piece_start, piece_size));
            taken += piece_size;
        }
        const std::string_view rest = std::string_view(piece).substr(
            std::min<std::size_t>(position_ - piece_start, piece.size()), piece_size / 2);
        const std::uint64_t whole =
            position_ == 0
                ? sizeof(DumpHeader)
                : std::max<std::uint64_t>(as_record<RecordHeader>(rest).size, sizeof(RecordHeader));
        // The writer has yet to flush the rest.
        if (whole > size - position_ ||
            rest.size() < std::min<std::uint64_t>(whole, piece_size / 2))
            break;
        const bool is_header = position_ == 0;
        outcome = is_header ? read_header(rest) : add_record(rest.substr(0, whole));
        position_ += is_header ? 0 : whole;
    }
    is_damaged_ |= !outcome;
    return outcome;
}

std::vector<const JitFunction *> JitDump::history(std::uint64_t address) const {
    std::vector<const JitFunction *> found;
    if (const auto page = by_page_.find(address / dump_page); page != by_page_.end())
        std::ranges::copy_if(page->second, std::back_inserter(found),
                             [address](const JitFunction *function) {
                                 return address >= function->start && address < function->end;
                             });
    return found;
}

const JitFunction *JitDump::find(std::uint64_t address, std::uint64_t time) const {
    for (const JitFunction *function : history(address) | std::views::reverse) {
        if (function->since <= time)
            return function;
    }
    return nullptr;
}

} // namespace ustack::symbols
