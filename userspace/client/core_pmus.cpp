// SPDX-License-Identifier: GPL-2.0-only
// Reads the PMUs in sysfs. A core's has the file `cpus`, where others have `cpumask` or nothing.
#include "client/core_pmus.hpp"

#include "base/file.hpp"
#include "base/number.hpp"

#include <algorithm>
#include <filesystem>
#include <ranges>

namespace ustack::client {
namespace {

Result<int> number_in_file(std::string_view digits, const std::string &path) {
    const auto number = parse_number(digits, 10);
    if (!number || !std::in_range<int>(*number))
        return fail("{}: '{}' is not a number", path, digits);
    return static_cast<int>(*number);
}

Result<std::string> first_line_of(const std::string &path) {
    const std::string contents = USTACK_TRY(read_file(path));
    return contents.substr(0, contents.find('\n'));
}

Result<CorePmu> read_core_pmu(const std::filesystem::path &folder) {
    const std::string type = folder / "type";
    const std::string cpus = folder / "cpus";
    CorePmu pmu{.name = folder.filename()};
    const std::string digits = USTACK_TRY(first_line_of(type));
    pmu.type = USTACK_TRY(number_in_file(digits, type));

    // As in "0-7,16".
    const std::string list = USTACK_TRY(first_line_of(cpus));
    for (const auto part : std::views::split(list, ',')) {
        const std::string_view range(part);
        const int first = USTACK_TRY(number_in_file(range.substr(0, range.find('-')), cpus));
        const int last = USTACK_TRY(number_in_file(range.substr(range.find('-') + 1), cpus));
        pmu.cpus.emplace_back(first, last);
    }
    return pmu;
}

} // namespace

Result<std::vector<CorePmu>> find_core_pmus(const std::string &devices) {
    std::vector<CorePmu> pmus;
    std::error_code error;
    for (std::filesystem::directory_iterator entry(devices, error), end; entry != end;
         entry.increment(error)) {
        if (std::filesystem::exists(entry->path() / "cpus", error))
            pmus.push_back(USTACK_TRY(read_core_pmu(entry->path())));
    }
    if (error)
        return fail_with_code(error.value(), text("cannot list the PMUs in {}", devices));
    std::ranges::sort(pmus, {}, &CorePmu::name);
    return pmus;
}

std::vector<CorePmu> pmus_covering(const std::vector<CorePmu> &all, int cpu) {
    std::vector<CorePmu> own = all;
    std::erase_if(own, [cpu](const CorePmu &pmu) {
        return std::ranges::none_of(pmu.cpus, [cpu](const std::pair<int, int> &range) {
            return range.first <= cpu && cpu <= range.second;
        });
    });
    // An offline CPU shows its kind only when it comes online.
    return own.empty() ? all : own;
}

} // namespace ustack::client
