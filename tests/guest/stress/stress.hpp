// SPDX-License-Identifier: GPL-2.0-only
// What every stress test starts from.
//
// STRESS_SEED picks the seed. STRESS_SIZE is "short" (the default), "long" or "full"; only "full"
// goes to the sizes that the documentation promises.
#pragma once

#include "observer.hpp"

#include <random>

namespace ustack::test {

bool is_short_size();
bool is_full_size();

struct Workload {
    std::string name;
    // In the short form; the others multiply it. 0 runs until told to stop.
    unsigned rounds = 1;
    std::string argument;
};

// Ends the suite if a test stalls, and checks the module's accounts after each.
class Stress : public testing::Test {
protected:
    Stress();
    ~Stress() override;

    static unsigned scaled(unsigned in_short_form);
    static unsigned sized(unsigned in_short_form, unsigned in_full);
    // With no consumer left, all that was owed has been delivered or cancelled.
    static void expect_settled_accounts();
    static void reload_module(const std::string &parameters = "");

    std::uint64_t random_below(std::uint64_t limit) { return random() % limit; }
    void nap_below(unsigned microseconds);
    // The clock, and some events from the scheduler, faults, allocation, signals, exec and exit.
    std::vector<std::string> some_triggers();

    std::vector<std::string> command_for(const Workload &workload);
    // Runs a command untraced and then under an Observer, and expects it to notice nothing.
    // `disturb` is called over and over during the second run.
    static Tally trace(const std::vector<std::string> &command,
                       const std::vector<std::string> &triggers,
                       const std::function<void(Observer &)> &disturb = {});
    // The same, expecting some stacks to be proved.
    Tally trace(const Workload &workload, const std::function<void(Observer &)> &disturb = {});

    std::mt19937_64 random;
};

// Limits that take long to reach. Only a full-size round of `make stress` has the time.
class Limit : public Stress, public testing::WithParamInterface<int> {};

// Commands that run, and must succeed, until the end of the scope.
class Load {
public:
    explicit Load(const std::vector<std::vector<std::string>> &commands);
    Load(const Load &) = delete;
    Load &operator=(const Load &) = delete;
    ~Load();

    [[nodiscard]] int pid(size_t index) const { return commands_.at(index).pid(); }

private:
    std::vector<client::Command> commands_;
};

// A kprobe or uprobe, in tracefs until the end of the scope.
class Probe {
public:
    // As in Probe("kprobe", 'p', "name", "function").
    Probe(const std::string &kind, char type, const std::string &name, const std::string &place);
    Probe(const Probe &) = delete;
    Probe &operator=(const Probe &) = delete;
    ~Probe();

    [[nodiscard]] std::string event() const { return "stress:" + name_; }

private:
    Fd file_;
    std::string name_;
};

// Runs a script that must succeed.
void shell(const std::string &script);

// For tests that exist only on kernels with a feature: `value` if `path` exists, else nothing.
std::vector<std::string> if_exists(const std::string &path, const std::string &value);

} // namespace ustack::test
