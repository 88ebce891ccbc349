// SPDX-License-Identifier: GPL-2.0-only
// Reads perf-PID.map.
#include "symbols/perf_map.hpp"

#include "symbols/object.hpp"

#include <algorithm>
#include <charconv>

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

Result<JitFile> open_perf_map(const Fd &root, std::string_view prefix, std::uint32_t pid,
                              std::uint32_t uid) {
    return open_jit_file(root, prefix, text("/tmp/perf-{}.map", pid), uid);
}

void PerfMap::add(std::string_view lines, std::uint64_t written, bool ends_file) {
    while (!lines.empty()) {
        const std::string_view line = lines.substr(0, lines.find('\n'));
        lines.remove_prefix(std::min(lines.size(), line.size() + 1));
        ++lines_;
        const std::size_t known = functions_.size();
        if (!trimmed(line).empty() && !add_line(trimmed(line), written) && skipped_++ == 0)
            first_skipped_ = lines_;
        if (functions_.size() > known)
            last_is_dated_ = ends_file && lines.empty();
    }
}

bool PerfMap::add_line(std::string_view line, std::uint64_t written) {
    const auto start = take_number(line);
    const auto size = start ? take_number(line) : std::nullopt;
    if (!size || *size > ~*start)
        return false;
    if (*size == 0)
        return true;
    if (!functions_.empty())
        place_last();
    JitFunction function{*start, *start + *size, std::string(line)};
    function.since = known_since(function, written);
    functions_.push_back(std::move(function));
    return true;
}

// A runtime may list a function again, as when it rewrites its whole map. That replaces nothing.
std::uint64_t PerfMap::known_since(const JitFunction &function, std::uint64_t written) const {
    std::uint64_t since = 0;
    for (auto after = pieces_.lower_bound(function.end); after != pieces_.begin();) {
        const Piece &piece = (--after)->second;
        if (piece.end <= function.start)
            break;
        const JitFunction &old = functions_[piece.function];
        if (old.start != function.start || old.name != function.name)
            return written;
        since = std::max(since, old.since);
    }
    return since;
}

void PerfMap::place_last() {
    const JitFunction &last = functions_.back();
    split_at(last.start);
    split_at(last.end);
    pieces_.erase(pieces_.lower_bound(last.start), pieces_.lower_bound(last.end));
    pieces_[last.start] = {last.end, functions_.size() - 1};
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

const JitFunction *PerfMap::find(std::uint64_t address, bool exact, std::uint64_t time) const {
    if (functions_.empty())
        return nullptr;
    const std::uint64_t wanted = lookup_address(address, exact);
    const JitFunction &last = functions_.back();
    const JitFunction *found = nullptr;
    if (const auto after = pieces_.upper_bound(wanted);
        after != pieces_.begin() && std::prev(after)->second.end > wanted)
        found = &functions_[std::prev(after)->second.function];
    if (wanted >= last.start && wanted < last.end) {
        if (found == nullptr)
            return &last;
        if (time >= last.since || !last_is_dated_)
            found = &last;
    }
    static const JitFunction unknown{0, UINT64_MAX, replaced_code};
    return found != nullptr && time < found->since ? &unknown : found;
}

Name PerfMap::name(std::uint64_t address, bool exact, std::uint64_t time) const {
    return name_of(find(address, exact, time), address);
}

std::string PerfMap::damage() const {
    if (skipped_ == 0)
        return {};
    return text("line {} is not 'START SIZE NAME' in hexadecimal; lines skipped: {}",
                first_skipped_, skipped_);
}

} // namespace ustack::symbols
