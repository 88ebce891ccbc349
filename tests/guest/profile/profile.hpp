// SPDX-License-Identifier: GPL-2.0-only
// What the tests of record and stack share.
#pragma once

#include "support/background.hpp"

namespace ustack::test {

using Words = std::vector<std::string>;
using Samples = std::vector<nlohmann::json>;

inline const std::string on_getppid = "syscalls:sys_enter_getppid";

std::string program(const std::string &name);

// The names of a sample's frames, innermost first; "?" for one without.
Words names_of(const nlohmann::json &sample, const char *which = "frames");
Samples those_in(const Samples &samples, const std::string &function);

class Profile : public testing::Test {
protected:
    // The command line of `ustack record`, writing to `path`.
    [[nodiscard]] Words recorder(const Words &arguments) const;
    // Returns once a recorder in the background has attached.
    void wait_for_recording() const;
    Samples report(const Words &arguments = {});
    // Records, expecting this status, and reports.
    Samples record(const Words &arguments, int status = 0);

    TemporaryFolder folder;
    std::string path = folder / "ustack.data";
    // What the recorder and the last report printed.
    Outcome recorded;
    std::string warnings;
};

} // namespace ustack::test
