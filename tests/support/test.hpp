// SPDX-License-Identifier: GPL-2.0-only
// What every test file starts from; precompiled.
#pragma once

#include "base/error.hpp"
#include "base/file.hpp"

#include <filesystem>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <string>
#include <vector>

namespace ustack::test {

// The value, or an exception that fails the test with the error's message.
template <typename T>
T must(Result<T> result) {
    if (!result)
        throw std::runtime_error(result.error().message);
    return *std::move(result);
}

// A path below the stage (bin/ustack, programs/...), on the host or in a guest.
std::string staged(const std::string &relative);

// A path below the checkout. Host suites only; they run from its root.
std::string in_checkout(const std::string &relative);

struct Outcome {
    // As a shell reports it: 128 + N after signal N.
    int status;
    std::string out;
    std::string err;

    // Standard output, one JSON value a line.
    [[nodiscard]] std::vector<nlohmann::json> json_lines() const;
};

std::ostream &operator<<(std::ostream &stream, const Outcome &outcome);

// Runs a command from PATH to its end, with no input.
Outcome run(const std::vector<std::string> &command);
Outcome run_ustack(std::vector<std::string> arguments);
Outcome run_shell(const std::string &script);

bool is_blocked_in(int tid, long system_call);

// A fresh folder that goes away with its contents.
class TemporaryFolder {
public:
    TemporaryFolder();
    TemporaryFolder(const TemporaryFolder &) = delete;
    TemporaryFolder &operator=(const TemporaryFolder &) = delete;
    ~TemporaryFolder();

    [[nodiscard]] const std::string &path() const { return path_; }
    std::string operator/(const std::string &name) const { return path_ + "/" + name; }

private:
    std::string path_;
};

} // namespace ustack::test
