// SPDX-License-Identifier: GPL-2.0-only
// What the guest's kernel cannot do. Tests then expect the refusal or the limit that is documented.
#pragma once

#include "support/test.hpp"

namespace ustack::test {

// By the names of `ustack status`.
inline bool kernel_lacks(const std::string &name) {
    static const nlohmann::json lacks =
        run_ustack({"status", "--json"}).json_lines().at(0).at("lacks");
    return lacks.contains(name);
}

} // namespace ustack::test
