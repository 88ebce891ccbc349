// SPDX-License-Identifier: GPL-2.0-only
// One file's unwind tables, read as the module reads them.
#pragma once

#include "base/address.hpp"
#include "base/error.hpp"
#include "tables/core.hpp"

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

namespace ustack::tables {

// The file offsets [start, end), and their rule.
struct Row {
    std::uint64_t start;
    std::uint64_t end;
    ustack_rule rule;
};

[[nodiscard]] ustack_window window_over(std::span<const std::uint8_t> bytes);

class Tables {
public:
    using Parsed = std::expected<std::unique_ptr<Tables>, ustack_fault>;

    // The bytes, or the window, must outlive the result.
    [[nodiscard]] static Parsed parse(std::span<const std::uint8_t> bytes);
    [[nodiscard]] static Parsed parse(ustack_window &file, std::uint64_t size);
    Tables(const Tables &) = delete;
    Tables &operator=(const Tables &) = delete;
    ~Tables() = default;

    [[nodiscard]] const ustack_elf &elf() const { return elf_; }
    [[nodiscard]] const ustack_arch &arch() const { return *elf_.arch; }
    [[nodiscard]] std::span<const ustack_region> segments() const {
        return {elf_.segments, elf_.nr_segments};
    }
    // Both are empty outside the code.
    [[nodiscard]] std::optional<FileOffset> offset_of(ElfAddress address) const;
    [[nodiscard]] std::optional<ElfAddress> address_of(FileOffset offset) const;

    [[nodiscard]] ustack_reader &reader() { return reader_; }
    // Makes the next lookup start from nothing, as the module's direct ones do.
    void rewind();

    // Each gives the rule at `offset` and how far it goes on from there.
    [[nodiscard]] Row direct(ustack_tables choice, std::uint64_t offset);
    [[nodiscard]] Row flat(ustack_tables choice, std::uint64_t offset);
    // Built on first use. Empty if the chunk is too complex or the file is unavailable.
    [[nodiscard]] std::span<const std::uint16_t> chunk(ustack_tables choice, std::uint64_t number);
    // The flat table of all code, with rows joined across chunks.
    void for_each_row(ustack_tables choice, const std::function<void(const Row &)> &visit);

private:
    Tables() = default;
    [[nodiscard]] ustack_fault load(std::uint64_t size);

    ustack_window own_window_{};
    ustack_window *window_ = &own_window_;
    ustack_elf elf_{};
    std::vector<std::uint32_t> index_;
    ustack_reader reader_{};
    std::unique_ptr<ustack_chunk_scratch> scratch_;
    std::map<std::pair<ustack_tables, std::uint64_t>, std::vector<std::uint16_t>> chunks_;
};

} // namespace ustack::tables
