// SPDX-License-Identifier: GPL-2.0-only
// ustack symbolize: names offsets in one file.
#pragma once

#include "symbols/finder.hpp"

namespace ustack::symbols {

struct SymbolizeRequest {
    std::string path;
    // As typed: hexadecimal, with or without 0x.
    std::vector<std::string> offsets;
    bool return_addresses = false;
    bool json = false;
    Options options;
};

[[nodiscard]] Result<> symbolize(const SymbolizeRequest &request);

} // namespace ustack::symbols
