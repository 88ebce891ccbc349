// SPDX-License-Identifier: GPL-2.0-only
// What the tests of record and stack share.
#pragma once

#include "support/test.hpp"

namespace ustack::test {

using Words = std::vector<std::string>;
using Samples = std::vector<nlohmann::json>;

inline const std::string on_getppid = "syscalls:sys_enter_getppid";

std::string program(const std::string &name);

// The names of a sample's frames, innermost first; "?" for one without.
Words names_of(const nlohmann::json &sample, const char *which = "frames");
Samples those_in(const Samples &samples, const std::string &function);

// Throws if the condition does not come true in far more time than it should need.
void wait_until(const std::function<bool()> &condition);

// A process whose standard streams are a terminal of its own. It is killed if it is still running.
class Background {
public:
    explicit Background(const Words &command);
    Background(const Background &) = delete;
    Background &operator=(const Background &) = delete;
    ~Background();

    [[nodiscard]] int pid() const { return pid_; }
    void type(std::string_view keys);
    // Reads until this text has been printed, and gives all up to its end.
    std::string expect(std::string_view wanted);
    // Until all but `awake` of its threads are.
    void wait_until_asleep(int awake = 0) const;
    // As a shell reports it.
    int wait();

private:
    int pid_ = 0;
    Fd terminal_;
    std::string unread_;
};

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
