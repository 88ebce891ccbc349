// SPDX-License-Identifier: GPL-2.0-only
// Finds the files to compare, and reports on each.
#include "tables/check.hpp"

#include "base/json_value.hpp"
#include "symbols/object_symbols.hpp"
#include "tables/compare.hpp"
#include "tables/file_tree.hpp"
#include "tables/rule_text.hpp"

#include <algorithm>
#include <filesystem>

namespace ustack::tables {
namespace {

// Of each kind of remark. Disagreements are always listed in full.
constexpr std::size_t listed_remarks = 10;

Result<symbols::ObjectSymbols> open_names(const Binary &binary, symbols::Finder &finder) {
    const std::string &path = binary.file.path();
    if (!binary.is_object)
        return symbols::ObjectSymbols::open(finder, path);
    // Only the linked copy's symbols have the addresses that the tables give.
    elf::File copy =
        USTACK_TRY(elf::File::from_bytes(std::ranges::to<std::vector>(binary.file.bytes()), path));
    return symbols::ObjectSymbols(finder, {.path = path}, std::move(copy));
}

class Report {
public:
    Report(const Binary &binary, const Comparison &found, const Accepted &accepted,
           symbols::Finder &finder)
        : binary_(binary), found_(found), accepted_(accepted), arch_(binary.tables->arch()),
          names_(open_names(binary, finder)) {}

    bool fails() {
        return (!found_.malformed.empty() && !is_file_accepted()) ||
               std::ranges::any_of(found_.disagreements, [this](const Difference &difference) {
                   return difference.known.empty() && !is_accepted(difference);
               });
    }

    Json as_json() {
        const bool has_sframe = binary_.has(Format::sframe);
        return {{"path", binary_.file.path()},
                {"functions", found_.functions},
                {"addresses", found_.addresses},
                {"disagreements", json_list(found_.disagreements)},
                {"inexpressible", json_list(found_.inexpressible)},
                {"uncovered", json_list(found_.uncovered)},
                {"only_sframe", json_list(found_.only_sframe)},
                {"malformed", found_.malformed},
                {"note", string_or_null(has_sframe ? "" : binary_.absence(Format::sframe))},
                {"fails", fails()}};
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
        const int version = binary_.tables->sframe().header.version;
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
        return accepted_.covers({full_path(), name_of(difference.range.start).symbol,
                                 ElfAddress{binary_.displayed(difference.range).start}});
    }

    // As verify sees it, so that one file of accepted findings serves both.
    std::string full_path() const {
        std::error_code ignored;
        return std::filesystem::absolute(binary_.file.path(), ignored).lexically_normal();
    }

    symbols::Name name_of(std::uint64_t address) {
        return names_ ? names_->name(ElfAddress{address}) : symbols::Name{};
    }

    Json json(Range range) {
        const Range shown = binary_.displayed(range);
        return {{"start", hexadecimal(shown.start)},
                {"end", hexadecimal(shown.end)},
                {"symbol", string_or_null(name_of(range.start).symbol)},
                {"section", string_or_null(binary_.section_at(range.start))}};
    }
    Json json(const Difference &difference) {
        Json object = json(difference.range);
        object["sframe"] = describe(arch_, difference.sframe);
        object["eh_frame"] = describe(arch_, difference.eh_frame);
        object["known"] = string_or_null(difference.known);
        object["accepted"] = is_accepted(difference);
        return object;
    }

    template <typename Item>
    Json json_list(const std::vector<Item> &items) {
        Json list = Json::array();
        for (const Item &item : items)
            list.push_back(json(item));
        return list;
    }

    std::string words(Range range) {
        const symbols::Name name = name_of(range.start);
        const Range shown = binary_.displayed(range);
        std::string place = text("{:#x}-{:#x}", shown.start, shown.end);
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
    static std::string words(const std::string &message) { return printable(message); }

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
    void visit_tree(const std::string &root) {
        FileTree tree(root);
        while (const std::optional entry = tree.next()) {
            if (!entry->status)
                give_up(entry->path, entry->status.error());
            else if (entry->is_root && !S_ISDIR(entry->status->st_mode))
                visit_file(entry->path, true);
            else if (S_ISREG(entry->status->st_mode))
                visit_found_file(entry->path);
        }
    }

    void give_up(const std::string &path, const Error &error) {
        ++totals.unreadable;
        complain(error.message);
        if (request_.json)
            print_json({{"path", path},
                        {"functions", 0},
                        {"addresses", 0},
                        {"disagreements", Json::array()},
                        {"error", error.message}});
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
        const Result<Binary> binary = Binary::open_or_link(path);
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
            print_json(report.as_json());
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
