// SPDX-License-Identifier: GPL-2.0-only
// A folder in which a test builds small programs, and asks binutils and ustack about them.
#pragma once

#include "support/test.hpp"
#include "symbols/object.hpp"

namespace ustack::test {

// Holds program.c, with the static function `hidden` and the exported one `shown`, and other.c,
// another build with `impostor` at the same place.
class Workshop : public testing::Test {
protected:
    Workshop();

    // Runs a script in the folder, and gives its output without the last newline.
    std::string sh(const std::string &script);
    void write(const std::string &name, std::string_view contents);

    // By eu-readelf, and by objdump.
    std::string build_id_of(const std::string &file);
    std::uint64_t offset_of(const std::string &file, const std::string &function,
                            const std::string &tools = "");
    // Where a debug file belongs below `root`. Its folder is made.
    std::string in_tree(const std::string &root, const std::string &file);

    // `ustack symbolize --json`, for one offset. What it warns of is left in `warnings`.
    nlohmann::json symbolize(const std::string &file, std::uint64_t offset,
                             const std::string &options = "");

    // As the module would announce the file.
    symbols::Object object_of(const std::string &file);
    // Writes ustack.data, with one sample that has one frame.
    void record(const symbols::Object &object, std::uint64_t offset, bool exact = true);
    // That frame, by `ustack report --format json`.
    nlohmann::json report(const std::string &options = "");

    TemporaryFolder folder;
    std::string warnings;
    // Put before ustack's command line.
    std::string environment = "DEBUGINFOD_URLS=";
};

MATCHER_P2(IsNamed, symbol, origin, "") {
    return arg["symbol"] == symbol && arg["symbol_origin"] == origin;
}

inline auto IsUnnamed() {
    return IsNamed(nullptr, nullptr);
}

} // namespace ustack::test
