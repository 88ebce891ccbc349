// SPDX-License-Identifier: GPL-2.0-only
// What must hold of any tables, however damaged.
#pragma once

#include "tables/tables.hpp"

#include <array>
#include <cstdio>
#include <cstdlib>

namespace ustack::fuzz {

inline void require(bool holds, const char *what) {
    if (holds)
        return;
    (void)std::fprintf(stderr, "violated: %s\n", what);
    std::abort();
}

// The flat table against a fresh direct lookup, at both ends and in the middle of its first rows.
inline void require_agreement(ustack_reader &reader, ustack_tables choice, std::uint64_t offset) {
    constexpr int most_rows = 200;
    static ustack_chunk_scratch scratch;
    const std::uint64_t number = offset >> USTACK_CHUNK_SHIFT;
    const ustack_build outcome = ustack_chunk_build(&scratch, &reader, choice, number);
    require(outcome != USTACK_BUILD_UNAVAILABLE, "nothing is read from outside the file");
    if (outcome != USTACK_BUILD_DONE)
        return;
    // Of the exact size, for ASan to guard.
    const std::unique_ptr<ustack_chunk, decltype(&std::free)> chunk(
        static_cast<ustack_chunk *>(std::malloc(ustack_chunk_size(&scratch))), std::free);
    ustack_chunk_copy(&scratch, chunk.get());

    for (int row = 0; row < most_rows && offset >> USTACK_CHUNK_SHIFT == number; ++row) {
        ustack_rule flat;
        const std::uint64_t end = ustack_chunk_lookup(chunk.get(), offset, &flat);
        require(end > offset, "a row is not empty");
        for (const std::uint64_t at : {offset, offset + (end - offset) / 2, end - 1}) {
            ustack_reader fresh;
            ustack_rule direct;
            ustack_reader_init(&fresh, reader.elf, reader.index, reader.windows);
            ustack_lookup(&fresh, choice, at, &direct);
            require(ustack_rule_equal(&flat, &direct), "the flat and the direct lookup agree");
        }
        offset = end;
    }
}

// For a section that the input holds after a byte that picks the architecture. It lies at the
// ELF address `section_address`, after code that begins at 0.
class BareSection {
public:
    static constexpr std::uint64_t section_address = 0x2000;

    explicit BareSection(std::span<const std::uint8_t> input)
        : region{1, section_address, input.size() - 1}, window_(tables::window_over(input)) {
        constexpr std::array architectures{&ustack_arch_x86_64, &ustack_arch_s390x,
                                           &ustack_arch_arm64};
        elf.arch = architectures.at(input[0] % architectures.size());
        elf.segments[0].size = section_address;
        elf.nr_segments = 1;
    }

    ustack_reader &reader(const ustack_index *index = nullptr) {
        const std::array<ustack_window *, USTACK_STREAMS> windows{&window_, &window_, &window_,
                                                                  &window_};
        ustack_reader_init(&reader_, &elf, index, windows.data());
        return reader_;
    }

    ustack_region region;
    ustack_elf elf{};

private:
    ustack_window window_;
    ustack_reader reader_{};
};

} // namespace ustack::fuzz
