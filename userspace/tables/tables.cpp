// SPDX-License-Identifier: GPL-2.0-only
// Gives the core the memory that it does not allocate for itself.
#include "tables/tables.hpp"

#include <array>

namespace ustack::tables {

ustack_window window_over(std::span<const std::uint8_t> bytes) {
    return {.data = bytes.data(), .size = bytes.size()};
}

Tables::Parsed Tables::parse(std::span<const std::uint8_t> bytes) {
    std::unique_ptr<Tables> tables(new Tables);
    tables->own_window_ = window_over(bytes);
    if (const ustack_fault fault = tables->load(bytes.size()))
        return std::unexpected(fault);
    return tables;
}

Tables::Parsed Tables::parse(ustack_window &file, std::uint64_t size) {
    std::unique_ptr<Tables> tables(new Tables);
    tables->window_ = &file;
    if (const ustack_fault fault = tables->load(size))
        return std::unexpected(fault);
    return tables;
}

ustack_fault Tables::load(std::uint64_t size) {
    if (const ustack_fault fault = ustack_elf_parse(&elf_, window_, size))
        return fault;
    rewind();
    if (!ustack_elf_needs_index(&elf_))
        return USTACK_FAULT_NONE;

    std::size_t bytes = 0;
    if (!ustack_index_measure(&reader_, &bytes))
        return USTACK_FAULT_UNAVAILABLE;
    index_.resize(bytes / sizeof(std::uint32_t));
    if (!ustack_index_build(&reader_, reinterpret_cast<ustack_index *>(index_.data()), bytes))
        return USTACK_FAULT_UNAVAILABLE;
    rewind();
    return USTACK_FAULT_NONE;
}

void Tables::rewind() {
    std::array<ustack_window *, USTACK_STREAMS> windows{};
    windows.fill(window_);
    ustack_reader_init(&reader_, &elf_,
                       index_.empty() ? nullptr : reinterpret_cast<ustack_index *>(index_.data()),
                       windows.data());
}

std::optional<FileOffset> Tables::offset_of(ElfAddress address) const {
    for (const ustack_region &segment : segments()) {
        if (const std::uint64_t into = std::to_underlying(address) - segment.address;
            into < segment.size)
            return FileOffset{segment.offset + into};
    }
    return std::nullopt;
}

std::optional<ElfAddress> Tables::address_of(FileOffset offset) const {
    for (const ustack_region &segment : segments()) {
        if (const std::uint64_t into = std::to_underlying(offset) - segment.offset;
            into < segment.size)
            return ElfAddress{segment.address + into};
    }
    return std::nullopt;
}

Row Tables::direct(ustack_tables choice, std::uint64_t offset) {
    Row row{.start = offset};
    row.end = ustack_lookup(&reader_, choice, offset, &row.rule);
    return row;
}

std::span<const std::uint16_t> Tables::chunk(ustack_tables choice, std::uint64_t number) {
    const std::pair key(ustack_elf_tables(&elf_, choice), number);
    if (const auto known = chunks_.find(key); known != chunks_.end())
        return known->second;
    if (!scratch_)
        scratch_ = std::make_unique_for_overwrite<ustack_chunk_scratch>();
    const ustack_build outcome = ustack_chunk_build(scratch_.get(), &reader_, key.first, number);
    if (outcome == USTACK_BUILD_UNAVAILABLE)
        return {};
    std::vector<std::uint16_t> &words = chunks_[key];
    if (outcome == USTACK_BUILD_DONE) {
        words.resize((ustack_chunk_size(scratch_.get()) + 1) / 2);
        ustack_chunk_copy(scratch_.get(), reinterpret_cast<ustack_chunk *>(words.data()));
    }
    return words;
}

Row Tables::flat(ustack_tables choice, std::uint64_t offset) {
    const std::span words = chunk(choice, offset >> USTACK_CHUNK_SHIFT);
    if (words.empty())
        return direct(choice, offset);
    Row row{.start = offset};
    row.end = ustack_chunk_lookup(reinterpret_cast<const ustack_chunk *>(words.data()), offset,
                                  &row.rule);
    return row;
}

void Tables::for_each_row(ustack_tables choice, const std::function<void(const Row &)> &visit) {
    for (const ustack_region &segment : segments()) {
        const std::uint64_t end = segment.offset + segment.size;
        for (std::uint64_t at = segment.offset; at < end;) {
            Row row = flat(choice, at);
            while (row.end < end) {
                const Row next = flat(choice, row.end);
                if (!ustack_rule_equal(&next.rule, &row.rule))
                    break;
                row.end = next.end;
            }
            at = row.end = std::min(row.end, end);
            visit(row);
        }
    }
}

} // namespace ustack::tables
