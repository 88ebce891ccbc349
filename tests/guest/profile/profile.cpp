// SPDX-License-Identifier: GPL-2.0-only
// Runs recorders and their targets.
#include "profile.hpp"

namespace ustack::test {

std::string program(const std::string &name) {
    return staged("programs/profile/" + name);
}

Words names_of(const nlohmann::json &sample, const char *which) {
    Words names;
    for (const nlohmann::json &frame : sample.at(which))
        names.push_back(frame["symbol"].is_null() ? "?" : frame["symbol"].get<std::string>());
    return names;
}

Samples those_in(const Samples &samples, const std::string &function) {
    Samples found;
    for (const nlohmann::json &sample : samples) {
        if (std::ranges::contains(names_of(sample), function))
            found.push_back(sample);
    }
    return found;
}

Words Profile::recorder(const Words &arguments) const {
    Words command{staged("bin/ustack"), "record", "-o", path};
    command.insert(command.end(), arguments.begin(), arguments.end());
    return command;
}

void Profile::wait_for_recording() const {
    wait_until([&] { return !read_file(path).value_or("").empty(); });
}

Samples Profile::report(const Words &arguments) {
    Words command{"report", "--format", "json", "-i", path};
    command.insert(command.end(), arguments.begin(), arguments.end());
    const Outcome outcome = run_ustack(command);
    EXPECT_EQ(outcome.status, 0) << outcome;
    warnings = outcome.err;
    return outcome.json_lines();
}

Samples Profile::record(const Words &arguments, int status) {
    recorded = run(recorder(arguments));
    EXPECT_EQ(recorded.status, status) << recorded;
    return report();
}

} // namespace ustack::test
