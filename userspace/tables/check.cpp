// SPDX-License-Identifier: GPL-2.0-only
// Finds the files to compare, and reports on each.
#include "tables/check.hpp"

#include "base/file.hpp"
#include "base/text.hpp"
#include "symbols/object_symbols.hpp"
#include "tables/compare.hpp"
#include "tables/rule_text.hpp"

#include <algorithm>
#include <array>
#include <filesystem>
#include <fts.h>
#include <unistd.h>

namespace ustack::tables {
namespace {

// Of each kind of remark. Disagreements are always listed in full.
constexpr std::size_t listed_remarks = 10;

class Report {
public:
    Report(const Binary &binary, const Comparison &found, const Accepted &accepted,
           symbols::Finder &finder)
        : binary_(binary), found_(found), accepted_(accepted), arch_(binary.tables->arch()),
          names_(symbols::ObjectSymbols::open(finder, binary.file.path())) {}

    bool fails() {
        return (!found_.malformed.empty() && !is_file_accepted()) ||
               std::ranges::any_of(found_.disagreements, [this](const Difference &difference) {
                   return difference.known.empty() && !is_accepted(difference);
               });
    }

    void print_json() {
        print(R"({{"path":{},"functions":{},"addresses":{},"disagreements":{},)"
              R"("inexpressible":{},"uncovered":{},"only_sframe":{},"malformed":{},"note":{},)"
              R"("fails":{}}})"
              "\n",
              json_string(binary_.file.path()), found_.functions, found_.addresses,
              json_list(found_.disagreements), json_list(found_.inexpressible),
              json_list(found_.uncovered), json_list(found_.only_sframe),
              json_list(found_.malformed),
              json_string(binary_.has(Format::sframe) ? "" : binary_.absence(Format::sframe)),
              fails());
    }

    void print_text(bool all) {
        print("{}: {}\n", printable(binary_.file.path()), headline());
        const std::size_t most = all ? SIZE_MAX : listed_remarks;
        print_list(is_file_accepted() ? "malformed (accepted)" : "malformed", found_.malformed,
                   SIZE_MAX);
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

    bool is_file_accepted() const { return accepted_.covers({full_path()}); }
    bool is_accepted(const Difference &difference) {
        const std::uint64_t start = difference.range.start;
        return accepted_.covers(
            {full_path(), std::string(name_of(start).symbol), ElfAddress{start}});
    }

    // As verify sees it, so that one file of accepted findings serves both.
    std::string full_path() const {
        std::error_code ignored;
        return std::filesystem::absolute(binary_.file.path(), ignored).lexically_normal();
    }

    symbols::Name name_of(std::uint64_t address) {
        return names_ ? names_->name(ElfAddress{address}) : symbols::Name{};
    }

    std::string json_fields(Range range) {
        return text(R"("start":"{:#x}","end":"{:#x}","symbol":{},"section":{})", range.start,
                    range.end, json_string(name_of(range.start).symbol),
                    json_string(binary_.section_at(range.start)));
    }
    std::string json(Range range) { return text("{{{}}}", json_fields(range)); }
    std::string json(const Difference &difference) {
        return text(R"({{{},"sframe":{},"eh_frame":{},"known":{},"accepted":{}}})",
                    json_fields(difference.range), json_string(describe(arch_, difference.sframe)),
                    json_string(describe(arch_, difference.eh_frame)),
                    json_string(difference.known), is_accepted(difference));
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
        // A stub's section says more about who wrote its row than the stub's name does.
        if (const std::string_view section = binary_.section_at(range.start); !section.empty())
            place += " in " + printable(section);
        return place;
    }
    std::string words(const Difference &difference) {
        std::string place = words(difference.range);
        if (!difference.known.empty())
            place += text(" (known: {})", difference.known);
        else if (is_accepted(difference))
            place += " (accepted)";
        return text("{}\n    .sframe    {}\n    .eh_frame  {}", place,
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
    const Accepted &accepted_;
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

    void visit_named(const std::string &path) {
        const std::uint64_t before = judged_ + totals.unreadable;
        visit_tree(path);
        if (judged_ + totals.unreadable != before)
            return;
        ++totals.uncompared;
        complain(text("{}: nothing was compared, since no code there has both .sframe and "
                      ".eh_frame; assemble with -Wa,--gsframe",
                      path));
    }

    CheckTotals totals;

private:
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
        Report report(*binary, found, request_.accepted, finder_);
        totals.faulty += report.fails() ? 1 : 0;
        judged_ += found.addresses != 0 || !found.malformed.empty() ? 1 : 0;
        if (request_.json)
            report.print_json();
        else
            report.print_text(request_.all);
    }

    const CheckRequest &request_;
    // The files in which something was compared, or found to be malformed.
    std::uint64_t judged_ = 0;
    symbols::Finder finder_{symbols::Options{.source_lines = false}};
};

} // namespace

CheckTotals check(const CheckRequest &request) {
    Checker checker(request);
    for (const std::string &path : request.paths)
        checker.visit_named(path);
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
