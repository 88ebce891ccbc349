// SPDX-License-Identifier: GPL-2.0-only
// Decodes each stub to find the GOT slot that it jumps through, and names it after that slot's
// relocation. Linkers order and size their stubs differently, so counting them is not enough.
#include "symbols/plt.hpp"

#include <algorithm>

namespace ustack::symbols {
namespace {

struct Stub {
    std::uint64_t start;
    std::uint64_t size;
    std::uint64_t slot;
};

bool skip(elf::Bytes code, std::size_t &at, std::initializer_list<std::uint8_t> bytes) {
    if (at + bytes.size() > code.size() ||
        !std::ranges::equal(code.subspan(at, bytes.size()), bytes))
        return false;
    at += bytes.size();
    return true;
}

std::int64_t signed_word(const elf::File &file, elf::Bytes code, std::size_t at) {
    return static_cast<std::int32_t>(file.word(code, at).value_or(0));
}

// [endbr64] [mov $index,%r11d] [bnd] jmp *slot(%rip), or the lazy half of an IBT stub:
// endbr64; push $index.
void decode_x86_64(const elf::File &file, const elf::Section &section, std::vector<Stub> &stubs) {
    const elf::Bytes code = file.contents(section);
    std::vector<elf::Relocation> lazy;
    for (std::size_t start = 0, size = 0; start < code.size(); start += size) {
        std::size_t at = start;
        const bool ibt = skip(code, at, {0xf3, 0x0f, 0x1e, 0xfa});
        if (skip(code, at, {0x41, 0xbb}))
            at += 4;
        skip(code, at, {0xf2});
        size = 16;
        if (skip(code, at, {0xff, 0x25})) {
            const std::uint64_t slot = section.address + at + 4 + signed_word(file, code, at);
            at += 4;
            // A stub that is never bound lazily may be padded to just 8 bytes.
            if (at - start < 8 && !skip(code, at, {0x68}) && section.entry_size != 16)
                size = 8;
            stubs.push_back({section.address + start, size, slot});
        } else if (ibt && skip(code, at, {0x68})) {
            if (const elf::Section *table = file.section(".rela.plt"); table && lazy.empty())
                lazy = file.relocations(*table);
            if (const auto index = file.word(code, at); index && *index < lazy.size())
                stubs.push_back({section.address + start, size, lazy[*index].address});
        }
    }
}

// larl %r1,slot opens a stub of 16 or 32 bytes.
void decode_s390x(const elf::File &file, const elf::Section &section, std::vector<Stub> &stubs) {
    constexpr std::size_t step = 16;
    const elf::Bytes code = file.contents(section);
    for (std::size_t start = 0; start < code.size(); start += step) {
        const std::uint64_t address = section.address + start;
        if (std::size_t at = start; skip(code, at, {0xc0, 0x10}))
            stubs.push_back({address, step, address + 2 * signed_word(file, code, at)});
        else if (!stubs.empty() && stubs.back().start + step == address)
            stubs.back().size += step;
    }
}

// [bti c] adrp x16,page; ldr x17,[x16,#offset]; and so on up to br x17.
void decode_aarch64(const elf::File &file, const elf::Section &section, std::vector<Stub> &stubs) {
    constexpr std::uint32_t bti_c = 0xd503245f;
    constexpr std::uint32_t br_x17 = 0xd61f0220;
    constexpr std::size_t longest = 24;
    const elf::Bytes code = file.contents(section);
    for (std::size_t at = 0; at < code.size(); at += 4) {
        const std::uint32_t adrp = file.word(code, at).value_or(0);
        const std::uint32_t ldr = file.word(code, at + 4).value_or(0);
        if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211)
            continue;
        const std::uint32_t immediate = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3);
        const std::int64_t pages = static_cast<std::int32_t>(immediate << 11) >> 11;
        const std::uint64_t page = ((section.address + at) & ~std::uint64_t{0xfff}) + pages * 4096;
        const std::size_t start = file.word(code, at - 4) == bti_c ? at - 4 : at;
        std::size_t end = at + 12;
        while (end - start < longest && file.word(code, end - 4) != br_x17)
            end += 4;
        stubs.push_back({section.address + start, end - start, page + (ldr >> 10 & 0xfff) * 8});
    }
}

// An IRELATIVE relocation has no symbol, only the address of the function's resolver.
std::string target_of(const elf::Relocation &relocation, std::span<const elf::Symbol> resolvers) {
    if (!relocation.symbol.empty())
        return std::string(relocation.symbol);
    const auto address = static_cast<std::uint64_t>(relocation.addend);
    const auto found = std::ranges::lower_bound(resolvers, address, {}, &elf::Symbol::address);
    if (found != resolvers.end() && found->address == address)
        return std::string(found->name);
    return text("*ABS*+{:#x}", address);
}

std::vector<elf::Symbol> resolvers_of(const elf::File &file) {
    std::vector<elf::Symbol> resolvers;
    for (const std::uint32_t table : {SHT_DYNSYM, SHT_SYMTAB}) {
        for (const elf::Symbol &symbol : file.symbols(table)) {
            if (symbol.type == STT_GNU_IFUNC)
                resolvers.push_back(symbol);
        }
    }
    std::ranges::sort(resolvers, {}, [](const elf::Symbol &symbol) {
        return std::pair(symbol.address, symbol.name.size());
    });
    return resolvers;
}

} // namespace

bool is_plt(const elf::Section &section) {
    return (section.flags & SHF_EXECINSTR) != 0 &&
           (section.name == ".plt" || section.name == ".iplt" || section.name.starts_with(".plt."));
}

SymbolTable read_plt(const elf::File &file, const elf::Section &plt,
                     std::deque<std::string> &names) {
    std::vector<Stub> stubs;
    if (file.machine() == EM_X86_64)
        decode_x86_64(file, plt, stubs);
    else if (file.machine() == EM_S390)
        decode_s390x(file, plt, stubs);
    else if (file.machine() == EM_AARCH64)
        decode_aarch64(file, plt, stubs);
    std::ranges::sort(stubs, {}, &Stub::slot);

    std::vector<SymbolTable::Entry> entries{{plt.address, plt.address + plt.size, plt.name, 1}};
    std::optional<std::vector<elf::Symbol>> resolvers;
    // Backwards: .rela.plt usually answers for all stubs, and follows the far larger .rela.dyn.
    const std::span<const elf::Section> sections = file.sections();
    for (auto section = sections.rbegin();
         section != sections.rend() && entries.size() <= stubs.size(); ++section) {
        if (section->type != SHT_RELA || (section->flags & SHF_ALLOC) == 0)
            continue;
        for (const elf::Relocation &relocation : file.relocations(*section)) {
            const auto stub = std::ranges::lower_bound(stubs, relocation.address, {}, &Stub::slot);
            if (stub == stubs.end() || stub->slot != relocation.address)
                continue;
            if (relocation.symbol.empty() && !resolvers)
                resolvers = resolvers_of(file);
            names.push_back(
                target_of(relocation, resolvers ? *resolvers : std::span<elf::Symbol>{}) + "@plt");
            entries.push_back({stub->start, stub->start + stub->size, names.back(), 0});
        }
    }
    return SymbolTable(std::move(entries));
}

} // namespace ustack::symbols
