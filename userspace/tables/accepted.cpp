// SPDX-License-Identifier: GPL-2.0-only
// Reads lines of the form FILE:FUNCTION, FILE:0xADDRESS or FILE:0xSTART-0xEND.
#include "tables/accepted.hpp"

#include "base/file.hpp"
#include "base/number.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <ranges>

namespace ustack::tables {
namespace {

constexpr std::string_view blanks = " \t\r";

std::string_view trim(std::string_view words) {
    words.remove_prefix(std::min(words.find_first_not_of(blanks), words.size()));
    return words.substr(0, words.find_last_not_of(blanks) + 1);
}

// A # inside a word is part of a name.
std::string_view without_comment(std::string_view line) {
    for (std::size_t at = 0; at < line.size(); ++at) {
        if (line[at] == '#' && (at == 0 || blanks.contains(line[at - 1])))
            return line.substr(0, at);
    }
    return line;
}

// A name such as [vdso] also stands for itself.
bool matches(const std::string &pattern, const std::string &name) {
    return pattern == name || fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
}

bool matches_end_of_path(const std::string &pattern, std::string path) {
    while (!matches(pattern, path)) {
        const std::size_t slash = path.find('/');
        if (slash == std::string::npos)
            return false;
        path.erase(0, slash + 1);
    }
    return true;
}

} // namespace

std::string Site::entry() const {
    const std::string file = path.empty() ? "*" : path.substr(path.rfind('/') + 1);
    if (!function.empty())
        return text("{}:{}", file, function);
    return address ? text("{}:{:#x}", file, std::to_underlying(*address)) : file + ":*";
}

Result<Accepted::Entry> Accepted::parse(std::string_view line) {
    const std::size_t colon = line.rfind(':');
    const std::string_view file = trim(line.substr(0, colon));
    const std::string_view place = trim(line.substr(colon + 1));
    if (colon == std::string_view::npos || file.empty() || place.empty())
        return fail("write FILE:FUNCTION, FILE:0xADDRESS or FILE:*");
    if (line.contains("::"))
        return fail("write a C++ function's name mangled, as it is reported");

    Entry entry{.file = std::string(file.substr(file.starts_with("./") ? 2 : 0))};
    if (place.front() < '0' || place.front() > '9') {
        if (place.find_first_of(" \t+,;") != std::string_view::npos)
            return fail("write one function on a line, without an offset, and # before a comment");
        entry.function = place;
        return entry;
    }
    const std::size_t dash = place.find('-');
    const auto first = parse_hex(trim(place.substr(0, dash)));
    const auto end = parse_hex(trim(place.substr(dash + 1)));
    const bool is_range = dash != std::string_view::npos;
    if (!first || !end || (is_range && *end <= *first))
        return fail("write a hexadecimal address, or a range such as 0x420-0x428");
    entry.first = *first;
    entry.last = is_range ? *end - 1 : *first;
    return entry;
}

Result<Accepted> Accepted::load(const std::string &path) {
    constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
    Accepted accepted;
    if (path.empty())
        return accepted;
    const std::string contents = USTACK_TRY(read_file(path));
    if (contents.contains('\0'))
        return fail("{}: not UTF-8 text; save it as UTF-8", path);
    std::string_view lines = contents;
    if (lines.starts_with(byte_order_mark))
        lines.remove_prefix(byte_order_mark.size());

    std::size_t number = 0;
    for (const auto typed : std::views::split(lines, lines.contains('\n') ? '\n' : '\r')) {
        ++number;
        const std::string_view line = trim(without_comment(std::string_view(typed)));
        if (line.empty())
            continue;
        Result<Entry> entry = parse(line);
        if (!entry)
            return fail("{}:{}: cannot read '{}': {}", path, number, line, entry.error().message);
        accepted.entries_.push_back(*std::move(entry));
    }
    return accepted;
}

bool Accepted::covers(const Site &site) const {
    return std::ranges::any_of(entries_, [&](const Entry &entry) {
        if (!matches_end_of_path(entry.file, site.path))
            return false;
        if (!entry.function.empty())
            return matches(entry.function, site.function);
        return site.address >= ElfAddress{entry.first} && site.address <= ElfAddress{entry.last};
    });
}

} // namespace ustack::tables
