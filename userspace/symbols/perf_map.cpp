// SPDX-License-Identifier: GPL-2.0-only
// Reads perf-PID.map.
#include "symbols/perf_map.hpp"

#include "symbols/demangle.hpp"
#include "symbols/object.hpp"

#include <charconv>
#include <sys/stat.h>

namespace ustack::symbols {
namespace {

constexpr std::string_view blanks = " \t\r";

std::string_view trimmed(std::string_view text) {
    text.remove_prefix(std::min(text.size(), text.find_first_not_of(blanks)));
    return text.substr(0, text.find_last_not_of(blanks) + 1);
}

std::optional<std::uint64_t> take_number(std::string_view &line) {
    if (line.starts_with("0x") || line.starts_with("0X"))
        line.remove_prefix(2);
    std::uint64_t value = 0;
    const auto [end, error] = std::from_chars(line.begin(), line.end(), value, 16);
    if (error != std::errc{} || end == line.end() || !blanks.contains(*end))
        return std::nullopt;
    line = trimmed({end, line.end()});
    return value;
}

} // namespace

Result<Fd> open_perf_map(const std::string &path) {
    struct stat status;
    if (lstat(path.c_str(), &status) != 0)
        return fail_errno("{}", path);
    if (!S_ISREG(status.st_mode))
        return fail("{}: not a regular file", path);
    return open_file(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
}

Result<PerfMap> PerfMap::read(const Fd &fd, const std::string &path) {
    struct stat status;
    if (fstat(fd.get(), &status) != 0)
        return fail_errno("{}", path);
    if (std::cmp_greater(status.st_size, max_perf_map_size))
        return fail("{}: larger than the limit of {} MiB", path, max_perf_map_size >> 20);
    return PerfMap(USTACK_TRY(read_all(fd.get(), path)));
}

PerfMap::PerfMap(std::string_view contents) {
    for (std::size_t number = 1; !contents.empty(); ++number) {
        const std::string_view line = contents.substr(0, contents.find('\n'));
        contents.remove_prefix(std::min(contents.size(), line.size() + 1));
        if (!trimmed(line).empty() && !add_line(trimmed(line)) && skipped_++ == 0)
            first_skipped_ = number;
    }
}

bool PerfMap::add_line(std::string_view line) {
    const auto start = take_number(line);
    const auto size = start ? take_number(line) : std::nullopt;
    if (!size || *size > ~*start)
        return false;
    if (*size == 0)
        return true;
    const std::uint64_t end = *start + *size;
    split_at(*start);
    split_at(end);
    pieces_.erase(pieces_.lower_bound(*start), pieces_.lower_bound(end));
    pieces_[*start] = {end, functions_.size()};
    functions_.push_back({*start, std::string(line)});
    return true;
}

void PerfMap::split_at(std::uint64_t address) {
    const auto after = pieces_.lower_bound(address);
    if (after == pieces_.begin())
        return;
    if (Piece &before = std::prev(after)->second; before.end > address) {
        pieces_.emplace_hint(after, address, before);
        before.end = address;
    }
}

Name PerfMap::name(std::uint64_t address, bool exact) const {
    const std::uint64_t wanted = naming_byte(address, exact);
    const auto after = pieces_.upper_bound(wanted);
    Name name;
    if (after == pieces_.begin() || std::prev(after)->second.end <= wanted)
        return name;
    const JitFunction &function = functions_[std::prev(after)->second.function];
    set_symbol(name, function.name);
    name.origin = Origin::perf_map;
    name.offset = address - function.start;
    return name;
}

std::string PerfMap::damage() const {
    if (skipped_ == 0)
        return {};
    return text("line {} is not 'START SIZE NAME' in hexadecimal; lines skipped: {}",
                first_skipped_, skipped_);
}

} // namespace ustack::symbols
