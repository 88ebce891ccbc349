// SPDX-License-Identifier: GPL-2.0-only
// Does to an object file's unwind tables what a linker would. libdwfl cannot: it applies only
// absolute relocations, and those of both tables are PC-relative.
#include "tables/object_file.hpp"

#include "base/cursor.hpp"
#include "base/ranges.hpp"

#include <algorithm>
#include <array>
#include <gelf.h>

namespace ustack::tables {
namespace {

struct RelocationType {
    std::uint16_t machine;
    std::uint32_t type;
    std::uint8_t size;
    bool is_relative;
};

// Those that compilers and assemblers put in the two sections.
constexpr auto relocation_types = std::to_array<RelocationType>({
    {EM_X86_64, R_X86_64_NONE, 0, false},
    {EM_X86_64, R_X86_64_PC32, 4, true},
    {EM_X86_64, R_X86_64_PC64, 8, true},
    {EM_X86_64, R_X86_64_32, 4, false},
    {EM_X86_64, R_X86_64_64, 8, false},
    {EM_S390, R_390_NONE, 0, false},
    {EM_S390, R_390_PC32, 4, true},
    {EM_S390, R_390_PC64, 8, true},
    {EM_S390, R_390_32, 4, false},
    {EM_S390, R_390_64, 8, false},
    {EM_AARCH64, R_AARCH64_NONE, 0, false},
    {EM_AARCH64, R_AARCH64_PREL32, 4, true},
    {EM_AARCH64, R_AARCH64_PREL64, 8, true},
    {EM_AARCH64, R_AARCH64_ABS32, 4, false},
    {EM_AARCH64, R_AARCH64_ABS64, 8, false},
});

class Linker {
public:
    explicit Linker(const elf::File &object)
        : object_(object), image_(std::ranges::to<std::vector>(object.bytes())) {}

    Result<elf::File> link() && {
        const elf::Section *eh_frame = USTACK_TRY(only_section(".eh_frame"));
        const elf::Section *sframe = USTACK_TRY(only_section(".sframe"));
        gelf_getehdr(object_.handle(), &header_);
        place_sections();
        if (eh_frame != nullptr) {
            USTACK_TRY(relocate(*eh_frame));
            add_eh_frame_hdr(*eh_frame);
        }
        if (sframe != nullptr) {
            USTACK_TRY(relocate(*sframe));
            sort_fdes(*sframe);
            add_segment(PT_GNU_SFRAME, sframe->offset, sframe->size);
        }
        add_segment(PT_LOAD, 0, object_.bytes().size(), PF_R | PF_X);
        write_headers();
        return elf::File::from_bytes(std::move(image_), object_.path());
    }

private:
    // Null if there is none, or it is empty.
    Result<const elf::Section *> only_section(std::string_view name) const {
        if (std::ranges::count(object_.sections(), name, &elf::Section::name) > 1)
            return fail("{}: it has several sections named {}; link it first", object_.path(),
                        name);
        const elf::Section *section = object_.section(name);
        if (section == nullptr || section->type == SHT_NOBITS || section->size == 0)
            return nullptr;
        if (object_.contents(*section).empty())
            return fail("{}: truncated: {} ends past the end of the file", object_.path(), name);
        return section;
    }

    [[nodiscard]] Elf_Scn *scn(std::size_t index) const {
        return elf_getscn(object_.handle(), index);
    }

    // In the file's byte order, if it fits in the image.
    template <typename T>
    void store(std::uint64_t offset, T value, Elf_Type type) {
        if (offset > image_.size() || image_.size() - offset < sizeof value)
            return;
        const Elf_Data from{
            .d_buf = &value, .d_type = type, .d_version = EV_CURRENT, .d_size = sizeof value};
        Elf_Data to = from;
        to.d_buf = &image_[offset];
        elf64_xlatetof(&to, &from, header_.e_ident[EI_DATA]);
    }

    void store_number(std::uint64_t offset, std::uint64_t value, std::size_t size) {
        if (size == sizeof(std::uint32_t))
            store(offset, static_cast<std::uint32_t>(value), ELF_T_WORD);
        else if (size == sizeof value)
            store(offset, value, ELF_T_XWORD);
    }

    void place_sections() {
        for (const elf::Section &section : object_.sections()) {
            if ((section.flags & SHF_ALLOC) != 0)
                store_number(header_.e_shoff + section.index * sizeof(Elf64_Shdr) +
                                 offsetof(Elf64_Shdr, sh_addr),
                             section.offset, sizeof(Elf64_Addr));
        }
        const auto table = std::ranges::find(object_.sections(), SHT_SYMTAB, &elf::Section::type);
        if (table != object_.sections().end())
            place_symbols(*table);
    }

    void place_symbols(const elf::Section &table) {
        const std::span sections = object_.sections();
        const auto extension = std::ranges::find(sections, SHT_SYMTAB_SHNDX, &elf::Section::type);
        Elf_Data *symbols = elf_getdata(scn(table.index), nullptr);
        Elf_Data *indexes =
            extension != sections.end() ? elf_getdata(scn(extension->index), nullptr) : nullptr;
        GElf_Sym symbol;
        Elf32_Word home = 0;
        for (int index = 0; gelf_getsymshndx(symbols, indexes, index, &symbol, &home); ++index) {
            if (symbol.st_shndx != SHN_XINDEX)
                home = symbol.st_shndx < SHN_LORESERVE ? symbol.st_shndx : SHN_UNDEF;
            if (home != SHN_UNDEF && home < sections.size())
                symbol.st_value += sections[home].offset;
            symbol_values_.push_back(symbol.st_value);
            store(table.offset + index * sizeof symbol, symbol, ELF_T_SYM);
        }
    }

    Result<> relocate(const elf::Section &target) {
        for (const elf::Section &section : object_.sections()) {
            GElf_Shdr header;
            if (section.type != SHT_RELA || gelf_getshdr(scn(section.index), &header) == nullptr ||
                header.sh_info != target.index)
                continue;
            Elf_Data *entries = elf_getdata(scn(section.index), nullptr);
            if (entries == nullptr)
                return fail("{}: damaged {}: {}", object_.path(), section.name, elf_errmsg(-1));
            GElf_Rela entry;
            for (int index = 0; gelf_getrela(entries, index, &entry) != nullptr; ++index) {
                if (const Result<> applied = apply(entry, target); !applied)
                    return fail("{}: relocation {} of {}: {}", object_.path(), index, target.name,
                                applied.error().message);
            }
        }
        return {};
    }

    Result<> apply(const GElf_Rela &entry, const elf::Section &target) {
        const auto *type = std::ranges::find_if(relocation_types, [&](const RelocationType &known) {
            return known.machine == object_.machine() && known.type == GELF_R_TYPE(entry.r_info);
        });
        if (type == relocation_types.end())
            return fail("its type, {}, is not supported", GELF_R_TYPE(entry.r_info));
        if (entry.r_offset > target.size || target.size - entry.r_offset < type->size)
            return fail("it lies outside the section");
        if (GELF_R_SYM(entry.r_info) >= symbol_values_.size())
            return fail("its symbol does not exist");
        const std::uint64_t place = target.offset + entry.r_offset;
        const std::uint64_t value = symbol_values_[GELF_R_SYM(entry.r_info)] + entry.r_addend;
        store_number(place, type->is_relative ? value - place : value, type->size);
        return {};
    }

    // An assembler writes FDEs in the order of its source, and in every version it counts each
    // function's start from the FDE itself. A damaged header stays as it is, for the core to name.
    void sort_fdes(const elf::Section &section) {
        constexpr std::array<std::size_t, 4> fde_sizes{0, 17, 20, 16};
        constexpr std::size_t flags_at = 3;
        constexpr std::uint8_t sorted_and_pcrel = 0x5;
        const std::string bytes(reinterpret_cast<const char *>(&image_[section.offset]),
                                section.size);
        Cursor in(bytes, object_.big_endian());
        const std::uint64_t version = in.skip(2).number(1);
        const std::uint64_t auxiliary = in.skip(4).number(1);
        const std::uint64_t count = in.number(4);
        const std::uint64_t distance = in.skip(8).number(4);
        in.skip(4 + auxiliary + distance);
        if (!in.ok() || version == 0 || version >= fde_sizes.size() ||
            count * fde_sizes[version] > in.rest().size())
            return;

        const std::size_t width = version < 3 ? 4 : 8;
        const auto position = [&] { return section.offset + section.size - in.rest().size(); };
        std::uint64_t place = position();
        // Each function's start, and the rest of its FDE.
        std::vector<std::pair<std::uint64_t, std::string_view>> fdes(count);
        for (auto &[start, rest] : fdes) {
            start = position();
            const std::uint64_t offset = in.number(width);
            start += width == 4 ? static_cast<std::int32_t>(offset) : offset;
            rest = in.bytes(fde_sizes[version] - width);
        }
        std::ranges::sort(fdes);
        for (const auto &[start, rest] : fdes) {
            store_number(place, start - place, width);
            std::ranges::copy(rest, &image_[place + width]);
            place += fde_sizes[version];
        }
        image_[section.offset + flags_at] |= sorted_and_pcrel;
    }

    // It has no search table, so the core makes its own. A segment tells where .eh_frame ends.
    void add_eh_frame_hdr(const elf::Section &eh_frame) {
        // Version 1, a PC-relative pointer of 4 bytes, and neither a count nor a table.
        constexpr std::array<std::uint8_t, 8> hdr{1, 0x1b, 0xff, 0xff};
        const std::uint64_t place = image_.size();
        append_range(image_, hdr);
        store_number(place + 4, eh_frame.offset - (place + 4), 4);
        add_segment(PT_GNU_EH_FRAME, place, hdr.size());
        add_segment(PT_LOAD, eh_frame.offset, eh_frame.size);
    }

    void add_segment(std::uint32_t type, std::uint64_t offset, std::uint64_t size,
                     std::uint32_t flags = PF_R) {
        segments_.push_back({type, flags, offset, offset, offset, size, size, 1});
    }

    void write_headers() {
        image_.resize((image_.size() / alignof(Elf64_Phdr) + 1) * alignof(Elf64_Phdr));
        header_.e_type = ET_DYN;
        header_.e_phoff = image_.size();
        header_.e_phnum = segments_.size();
        header_.e_phentsize = sizeof(Elf64_Phdr);
        store(0, header_, ELF_T_EHDR);
        for (const Elf64_Phdr &segment : segments_) {
            image_.resize(image_.size() + sizeof segment);
            store(image_.size() - sizeof segment, segment, ELF_T_PHDR);
        }
    }

    const elf::File &object_;
    std::vector<std::uint8_t> image_;
    GElf_Ehdr header_{};
    std::vector<std::uint64_t> symbol_values_;
    std::vector<Elf64_Phdr> segments_;
};

} // namespace

Result<elf::File> link_tables(const elf::File &object) {
    return Linker(object).link();
}

} // namespace ustack::tables
