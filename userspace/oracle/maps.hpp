// SPDX-License-Identifier: GPL-2.0-only
// The lines of /proc/PID/maps, by address.
#pragma once

#include "base/file.hpp"

#include <cstdint>
#include <optional>

namespace ustack::oracle {

struct Area {
    std::uint64_t start = 0;
    std::uint64_t end = 0;
    std::uint64_t offset = 0;
    bool has_file = false;
    std::string name;

    bool operator==(const Area &) const = default;
};

class Maps {
public:
    // The values are the kernel's.
    enum class Access : std::uint8_t { read = 1, execute = 4 };

    // `folder` is a thread's in /proc.
    [[nodiscard]] static Result<Maps> open(std::string folder);

    // The area with this access that holds the address or, with `or_next`, the first above it.
    [[nodiscard]] std::optional<Area> find(std::uint64_t address, Access access, bool or_next);
    // The same from the file's text, which is all that kernels before 6.11 have.
    [[nodiscard]] std::optional<Area> find_in_text(std::uint64_t address, Access access,
                                                   bool or_next);
    // Once the process has run.
    void forget() { text_.reset(); }

private:
    Maps(std::string folder, Fd file) : folder_(std::move(folder)), file_(std::move(file)) {}

    std::string folder_;
    Fd file_;
    std::optional<std::string> text_;
};

// Empty if it cannot be read.
[[nodiscard]] std::string read_link(const std::string &path);

} // namespace ustack::oracle
