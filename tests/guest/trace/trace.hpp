// SPDX-License-Identifier: GPL-2.0-only
// What the tests of `ustack trace` share.
#pragma once

#include "support/background.hpp"

namespace ustack::test {

using Words = std::vector<std::string>;
// Arguments keep their order.
using Json = nlohmann::ordered_json;

Words scenario(const std::string &name);
Words lines_of(const std::string &text);

struct Traced {
    int status = 0;
    std::string trace;
    // What the program and the tracer printed besides.
    std::string output;

    [[nodiscard]] std::vector<Json> calls() const;
    // Without the padding before a result, or the duration after it.
    [[nodiscard]] Words lines() const;
};

Traced launch(const Words &options, const Words &command);

// A scenario that is waiting for its key, and a tracer that has attached to it.
class Attachment {
public:
    Attachment(const Words &options, const std::string &name);

    [[nodiscard]] std::string trace_so_far() const;
    // Once the tracer has ended.
    Traced result();
    // Lets the scenario run to its end.
    Traced finish();

    Background program;
    std::optional<Background> tracer;

private:
    TemporaryFolder folder_;
};

} // namespace ustack::test
