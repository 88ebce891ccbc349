// SPDX-License-Identifier: GPL-2.0-only
// What the oracle reads from one mapped file. It keeps no descriptor, so it pins no file.
#pragma once

#include "base/address.hpp"
#include "base/file.hpp"
#include "oracle/code.hpp"
#include "oracle/code_tracer.hpp"
#include "oracle/sframe_coverage.hpp"

#include <gelf.h>

#include <map>
#include <memory>
#include <unordered_map>

namespace ustack::oracle {

class Image {
public:
    // Anything that is not an ELF file for this machine gives an image with no tables.
    explicit Image(const Fd &file);
    // `origin` is where they lie in an archive.
    explicit Image(std::string bytes, std::uint64_t origin = 0);

    [[nodiscard]] const std::vector<std::uint8_t> &build_id() const { return build_id_; }
    [[nodiscard]] std::uint64_t origin() const { return origin_; }
    // Empty unless the image was made from them.
    [[nodiscard]] const std::string &bytes() const { return bytes_; }
    // .eh_frame and .sframe count whatever the sources.
    [[nodiscard]] bool has_tables(std::uint32_t sources = USTACK_SOURCE_ALL) const {
        return has_eh_frame_ || has_sframe_ || (go_ && (sources & USTACK_SOURCE_GOPCLNTAB)) ||
               (debug_ && (sources & USTACK_SOURCE_DEBUG_FRAME));
    }
    [[nodiscard]] unsigned go_version() const { return go_ ? go_->version() : 0; }
    // Whether the headers that lead to the tables are themselves broken.
    [[nodiscard]] bool is_damaged() const { return damaged_; }
    [[nodiscard]] bool has_damaged_sframe() const { return sframe_.is_damaged(); }
    [[nodiscard]] std::uint64_t entry_point() const { return entry_point_; }
    // Whether its code ends past the offset.
    [[nodiscard]] bool covers(FileOffset offset) const;
    [[nodiscard]] std::optional<ElfAddress> address_of(FileOffset offset) const;

    [[nodiscard]] const std::expected<Row, End> &row_at(ElfAddress address);
    // Whether the FDE there is longer than the module is bound to read.
    [[nodiscard]] bool has_oversized_fde(ElfAddress address) const;
    [[nodiscard]] Coverage sframe_at(ElfAddress address) const;

    // Whether the address lies in a function without CFI that starts at the file's entry point.
    // `memory` has the file's addresses `bias` bytes higher.
    [[nodiscard]] bool in_entry_function(ElfAddress address, Memory &memory, std::uint64_t bias);
    // The row for code without CFI, if its instructions can be followed from a function's entry
    // to the address.
    [[nodiscard]] const Row *trace_to(ElfAddress address, bool after_call, Memory &memory,
                                      std::uint64_t bias);
    // Tells trace_to() of a function that it may not find by itself.
    void add_entry(ElfAddress entry) { tracer_.add_entry(std::to_underlying(entry)); }
    // Empty if no symbol covers the address.
    [[nodiscard]] std::string function_at(ElfAddress address) const;
    // How far the address lies past that symbol, or 0.
    [[nodiscard]] std::uint64_t offset_in_function(ElfAddress address) const;
    // Where the function of this name starts.
    [[nodiscard]] std::optional<FileOffset> find_function(std::string_view name) const;

    // The ELF address of a variable that it defines.
    [[nodiscard]] std::optional<std::uint64_t> find_variable(const std::string &name);

    // The walk's notes on the code at each file offset, as an exact PC or not.
    std::map<std::pair<FileOffset, bool>, CodeFacts> code_facts;

private:
    struct Close {
        void operator()(Elf *elf) const { elf_end(elf); }
        void operator()(Dwarf *dwarf) const { dwarf_end(dwarf); }
        void operator()(Dwarf_CFI *cfi) const { dwarf_cfi_end(cfi); }
    };
    struct SymbolTable {
        std::span<const Elf64_Sym> symbols;
        std::string_view names;

        [[nodiscard]] std::string_view name_of(const Elf64_Sym &symbol) const;
    };
    struct Stubs {
        std::uint64_t header, start, end, stride;
    };

    // The symbol is null if none covers the address.
    [[nodiscard]] std::pair<const Elf64_Sym *, std::string_view>
    symbol_at(ElfAddress address) const;
    void load();
    void load_segment(const GElf_Phdr &segment);
    void load_section(Elf_Scn *section, std::size_t names);
    void load_go();
    void note_oversized(std::string_view eh_frame, std::uint64_t address);
    void follow_stubs(const CodeTracer::Process &process, std::uint64_t address);
    void find_entries(const CodeTracer::Process &process);
    template <typename T>
    [[nodiscard]] std::span<const T> chunk(const GElf_Phdr &segment, Elf_Type type);

    std::string bytes_;
    std::uint64_t origin_ = 0;
    std::unique_ptr<Elf, Close> elf_;
    std::unique_ptr<Dwarf_CFI, Close> cfi_;
    // Only if the file has .debug_frame as it is.
    std::unique_ptr<Dwarf, Close> debug_;
    std::unique_ptr<elf::File> go_file_;
    std::optional<golang::Table> go_;
    bool has_eh_frame_ = false;
    bool has_sframe_ = false;
    bool is_dynamic_ = false;
    bool damaged_ = false;
    std::uint64_t entry_point_ = 0;
    std::vector<std::uint8_t> build_id_;
    std::vector<GElf_Phdr> code_;
    SframeCoverage sframe_;
    // The start and size of each such function.
    std::vector<std::pair<std::uint64_t, std::uint64_t>> oversized_;
    // Likewise of the sections that hold only code.
    std::vector<std::pair<std::uint64_t, std::uint64_t>> text_;
    std::vector<std::uint64_t> init_and_fini_;
    // Where the pointers to constructors and destructors lie.
    std::vector<std::uint64_t> initializer_slots_;
    std::vector<Stubs> stubs_;
    std::vector<SymbolTable> symbol_tables_;
    std::unordered_map<ElfAddress, std::expected<Row, End>> rows_;
    std::map<std::string, std::optional<std::uint64_t>> variables_;
    CodeTracer tracer_;
    bool has_entries_ = false;
};

// One image for each version of each file, shared by all processes.
class ImageCache {
public:
    // For a mapping from `offset`, which may be that of a library inside the file. Null if the file
    // cannot be opened.
    [[nodiscard]] std::shared_ptr<Image> file(const std::string &path, std::uint64_t offset);
    [[nodiscard]] std::shared_ptr<Image> vdso(Memory &memory, std::uint64_t start,
                                              std::uint64_t end);

private:
    // Device, inode, size, and the times of change, and the mapping's offset if it is of a member.
    using Version = std::array<std::int64_t, 8>;
    std::map<Version, std::shared_ptr<Image>> files_;
    std::shared_ptr<Image> vdso_;
};

} // namespace ustack::oracle
