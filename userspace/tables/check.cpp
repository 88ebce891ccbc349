// SPDX-License-Identifier: GPL-2.0-only
// Finds the files to compare, and reports on each.
#include "tables/check.hpp"

#include "base/file.hpp"
#include "base/text.hpp"
#include "symbols/object_symbols.hpp"
#include "tables/compare.hpp"
#include "tables/rule_text.hpp"

#include <array>
#include <fts.h>
#include <unistd.h>

namespace ustack::tables {
namespace {

// Of each kind of remark. Disagreements are always listed in full.
constexpr std::size_t listed_remarks = 10;

class Report {
public:
    Report(const Binary &binary, const Comparison &found, symbols::Finder &finder)
        : binary_(binary), found_(found), arch_(binary.tables->arch()),
          names_(symbols::ObjectSymbols::open(finder, binary.file.path())) {}

    void print_json() {
        print(R"({{"path":{},"functions":{},"addresses":{},"disagreements":{},)"
              R"("inexpressible":{},"uncovered":{},"only_sframe":{},"malformed":{},"note":{}}})"
              "\n",
              json_string(binary_.file.path()), found_.functions, found_.addresses,
              json_list(found_.disagreements), json_list(found_.inexpressible),
              json_list(found_.uncovered), json_list(found_.only_sframe),
              json_list(found_.malformed),
              json_string(binary_.has(Format::sframe) ? "" : binary_.absence(Format::sframe)));
    }

    void print_text(bool all) {
        print("{}: {}\n", printable(binary_.file.path()), headline());
        const std::size_t most = all ? SIZE_MAX : listed_remarks;
        print_list("malformed", found_.malformed, SIZE_MAX);
        print_list("differs", found_.disagreements, SIZE_MAX);
        print_list("cannot be expressed", found_.inexpressible, most);
        print_list("not covered by .sframe", found_.uncovered, most);
        print_list("not covered by .eh_frame", found_.only_sframe, most);
    }

private:
    std::string headline() const {
        const int version = binary_.tables->reader().sframe.header.version;
        if (!binary_.has(Format::sframe))
            return binary_.absence(Format::sframe);
        if (version == 0)
            return "its .sframe cannot be read";
        return text("{}, SFrame V{}, {} functions, {} addresses compared, disagreements: {}",
                    arch_.name, version, found_.functions, found_.addresses,
                    found_.disagreements.size());
    }

    // A stub's section says more about who wrote its row than the stub's name does.
    std::string_view section_of(std::uint64_t address) const {
        for (const elf::Section &section : binary_.file.sections()) {
            if ((section.flags & SHF_EXECINSTR) != 0 && section.contains(ElfAddress{address}))
                return section.name;
        }
        return "";
    }

    symbols::Name name_of(std::uint64_t address) {
        return names_ ? names_->name(ElfAddress{address}) : symbols::Name{};
    }

    std::string json_fields(Range range) {
        return text(R"("start":"{:#x}","end":"{:#x}","symbol":{},"section":{})", range.start,
                    range.end, json_string(name_of(range.start).symbol),
                    json_string(section_of(range.start)));
    }
    std::string json(Range range) { return text("{{{}}}", json_fields(range)); }
    std::string json(const Difference &difference) {
        return text(R"({{{},"sframe":{},"eh_frame":{}}})", json_fields(difference.range),
                    json_string(describe(arch_, difference.sframe)),
                    json_string(describe(arch_, difference.eh_frame)));
    }
    static std::string json(const std::string &message) { return json_string(message); }

    template <typename Item>
    std::string json_list(const std::vector<Item> &items) {
        std::string list = "[";
        for (const Item &item : items)
            list += (list.size() > 1 ? "," : "") + json(item);
        return list + "]";
    }

    std::string words(Range range) {
        const symbols::Name name = name_of(range.start);
        std::string place = text("{:#x}-{:#x}", range.start, range.end);
        if (name)
            place += text(" {}+{:#x}", printable(name.symbol), name.offset);
        if (const std::string_view section = section_of(range.start); !section.empty())
            place += " in " + printable(section);
        return place;
    }
    std::string words(const Difference &difference) {
        return text("{}\n    .sframe    {}\n    .eh_frame  {}", words(difference.range),
                    describe(arch_, difference.sframe), describe(arch_, difference.eh_frame));
    }
    static std::string words(const std::string &message) { return message; }

    template <typename Item>
    void print_list(std::string_view label, const std::vector<Item> &items, std::size_t most) {
        for (const Item &item : std::span(items).first(std::min(most, items.size())))
            print("  {}: {}\n", label, words(item));
        if (items.size() > most)
            print("  {}: {} more; --all lists them\n", label, items.size() - most);
    }

    const Binary &binary_;
    const Comparison &found_;
    const ustack_arch &arch_;
    Result<symbols::ObjectSymbols> names_;
};

Result<bool> starts_as_elf(const std::string &path) {
    const Fd fd = USTACK_TRY(open_file(path));
    std::array<char, SELFMAG> magic{};
    if (read(fd.get(), magic.data(), magic.size()) < 0)
        return fail_errno("cannot read {}", path);
    return std::string_view(magic.data(), magic.size()) == ELFMAG;
}

class Checker {
public:
    explicit Checker(const CheckRequest &request) : request_(request) {}

    // Follows a symbolic link only where the user named it.
    void visit_tree(std::string root) {
        const std::array<char *, 2> roots{root.data(), nullptr};
        const auto by_name = [](const FTSENT **a, const FTSENT **b) {
            return std::strcmp((*a)->fts_name, (*b)->fts_name);
        };
        const std::unique_ptr<FTS, int (*)(FTS *)> tree(
            fts_open(roots.data(), FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, by_name), fts_close);
        if (!tree) {
            give_up(root, fail_errno("cannot read '{}'", root).error());
            return;
        }
        while (const FTSENT *entry = fts_read(tree.get())) {
            const std::string path = entry->fts_path;
            const int kind = entry->fts_info;
            if (kind == FTS_DNR || kind == FTS_ERR || kind == FTS_NS)
                give_up(path, fail_with_code(entry->fts_errno, "cannot read " + path).error());
            else if (entry->fts_level == FTS_ROOTLEVEL && kind != FTS_D && kind != FTS_DP)
                visit_file(path, true);
            else if (kind == FTS_F)
                visit_found_file(path);
        }
    }

    CheckTotals totals;

private:
    void give_up(const std::string &path, const Error &error) {
        ++totals.unreadable;
        complain(error.message);
        if (request_.json)
            print(R"({{"path":{},"functions":0,"addresses":0,"disagreements":[],"error":{}}})"
                  "\n",
                  json_string(path), json_string(error.message));
    }

    void visit_found_file(const std::string &path) {
        const Result<bool> is_elf = starts_as_elf(path);
        if (!is_elf)
            give_up(path, is_elf.error());
        else if (*is_elf)
            visit_file(path, false);
        else
            ++totals.other;
    }

    void visit_file(const std::string &path, bool named) {
        const Result<Binary> binary = Binary::open(path);
        if (!binary && !named && binary.error().code == ENOEXEC) {
            ++totals.other;
            return;
        }
        if (!binary) {
            give_up(path, binary.error());
            return;
        }
        const bool has_sframe = binary->has(Format::sframe);
        ++(has_sframe ? totals.compared : totals.without_sframe);
        if (!named && !has_sframe && binary->file.section(".sframe") == nullptr)
            return;

        const Comparison found = compare(*binary);
        if (!found.disagreements.empty() || !found.malformed.empty())
            ++totals.faulty;
        Report report(*binary, found, finder_);
        if (request_.json)
            report.print_json();
        else
            report.print_text(request_.all);
    }

    const CheckRequest &request_;
    symbols::Finder finder_{symbols::Options{.source_lines = false}};
};

} // namespace

CheckTotals check(const CheckRequest &request) {
    Checker checker(request);
    for (const std::string &path : request.paths)
        checker.visit_tree(path);
    const CheckTotals &totals = checker.totals;
    if (!request.json &&
        totals.compared + totals.without_sframe + totals.other + totals.unreadable != 1)
        print("files: {} compared, {} with faults, {} without .sframe, {} of other kinds, "
              "{} unreadable\n",
              totals.compared, totals.faulty, totals.without_sframe, totals.other,
              totals.unreadable);
    return totals;
}

} // namespace ustack::tables
