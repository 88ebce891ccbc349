// SPDX-License-Identifier: GPL-2.0-only
// Frames as text or JSON. Programs call from few places, so each is spelled only once.
#pragma once

#include "symbols/live.hpp"

#include <unordered_map>

namespace ustack::trace {

class FrameCache {
public:
    using Spell = std::string (*)(const symbols::NamedFrame &);

    FrameCache(symbols::LiveNames &names, Spell spell) : names_(names), spell_(spell) {}

    // Each frame's spelling, innermost first.
    void append(std::string &out, const client::Stack &stack);

private:
    struct Known {
        client::Frame frame;
        std::string spelling;
    };

    symbols::LiveNames &names_;
    Spell spell_;
    std::size_t late_files_ = 0;
    std::unordered_map<RuntimeAddress, Known> known_;
};

} // namespace ustack::trace
