// SPDX-License-Identifier: GPL-2.0-only
// Asking the kernel about one address is far quicker than having it print every line.
#include "oracle/maps.hpp"

#include "base/number.hpp"

#include <algorithm>
#include <climits>
#include <sys/ioctl.h>
#include <unistd.h>
#include <utility>

namespace ustack::oracle {
namespace {

// The kernel's struct procmap_query, which headers before Linux 6.11 lack.
struct AreaQuery {
    std::uint64_t size = sizeof(AreaQuery);
    std::uint64_t flags = 0;
    std::uint64_t address = 0;
    std::uint64_t start = 0;
    std::uint64_t end = 0;
    std::uint64_t permissions = 0;
    std::uint64_t page_size = 0;
    std::uint64_t offset = 0;
    std::uint64_t inode = 0;
    std::uint64_t device = 0;
    std::uint32_t name_size = 0;
    std::uint32_t build_id_size = 0;
    std::uint64_t name = 0;
    std::uint64_t build_id = 0;
};

constexpr unsigned long procmap_query_request = _IOWR('f', 17, AreaQuery);
constexpr std::uint64_t covering_or_next = 0x10;

// Removes a field and the separators after it from the front of the line.
std::string_view take_field(std::string_view &line, char separator = ' ') {
    const std::string_view field = line.substr(0, line.find(separator));
    line.remove_prefix(std::min(line.find_first_not_of(separator, field.size()), line.size()));
    return field;
}

std::uint64_t hex_field(std::string_view field) {
    return parse_number(field, 16).value_or(0);
}

} // namespace

std::string read_link(const std::string &path) {
    char target[PATH_MAX];
    const ssize_t size = readlink(path.c_str(), target, sizeof target);
    return {target, static_cast<std::size_t>(std::max<ssize_t>(size, 0))};
}

Result<Maps> Maps::open(std::string folder) {
    Fd file = USTACK_TRY(open_file(folder + "/maps"));
    return Maps(std::move(folder), std::move(file));
}

std::optional<Area> Maps::find(std::uint64_t address, Access access, bool or_next) {
    char name[PATH_MAX];
    AreaQuery query{.flags = std::to_underlying(access) | (or_next ? covering_or_next : 0),
                    .address = address};
    // A name takes time to make, and only code needs one.
    if (access == Access::execute) {
        query.name_size = sizeof name;
        query.name = reinterpret_cast<std::uint64_t>(name);
    }
    if (ioctl(file_.get(), procmap_query_request, &query) == 0)
        return Area{query.start, query.end, query.offset, query.inode != 0,
                    query.name_size != 0 ? name : ""};
    return errno == ENOTTY ? find_in_text(address, access, or_next) : std::nullopt;
}

std::optional<Area> Maps::find_in_text(std::uint64_t address, Access access, bool or_next) {
    if (!text_)
        text_ = read_file(folder_ + "/maps").value_or("");
    for (std::string_view rest = *text_; !rest.empty();) {
        std::string_view line = take_field(rest, '\n');
        Area area{.start = hex_field(take_field(line, '-')), .end = hex_field(take_field(line))};
        if (area.end <= address)
            continue;
        if (area.start > address && !or_next)
            break;
        if (!take_field(line).contains(access == Access::read ? 'r' : 'x'))
            continue;
        area.offset = hex_field(take_field(line));
        take_field(line); // The device.
        area.has_file = take_field(line) != "0";
        // It is listed, but lies in the kernel's half and is no area of the process.
        if (line == "[vsyscall]")
            break;
        if (access == Access::execute)
            area.name = line;
        // The text spells a line break so, and a name may also hold these very characters.
        if (area.name.contains("\\012"))
            area.name = read_link(text("{}/map_files/{:x}-{:x}", folder_, area.start, area.end));
        return area;
    }
    return std::nullopt;
}

} // namespace ustack::oracle
