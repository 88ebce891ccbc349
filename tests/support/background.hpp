// SPDX-License-Identifier: GPL-2.0-only
// Processes that run beside a test.
#pragma once

#include "support/test.hpp"

namespace ustack::test {

// Throws if the condition does not come true in far more time than it should need.
void wait_until(const std::function<bool()> &condition);

// A process whose standard streams are a terminal of its own. It is killed if it is still running.
class Background {
public:
    explicit Background(const std::vector<std::string> &command);
    Background(const Background &) = delete;
    Background &operator=(const Background &) = delete;
    ~Background();

    [[nodiscard]] int pid() const { return pid_; }
    void type(std::string_view keys);
    // Reads until this text has been printed, and gives all up to its end.
    std::string expect(std::string_view wanted);
    // Reads until the terminal closes.
    std::string rest();
    // Until all but `awake` of its threads are.
    void wait_until_asleep(int awake = 0) const;
    // As a shell reports it.
    int wait();

private:
    bool read_more();

    int pid_ = 0;
    Fd terminal_;
    std::string unread_;
};

} // namespace ustack::test
