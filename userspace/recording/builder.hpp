// SPDX-License-Identifier: GPL-2.0-only
// Fills a profile's tables, giving equal things one id.
#pragma once

#include "recording/hash_index.hpp"
#include "recording/profile.hpp"

namespace ustack::recording {

class Builder {
public:
    [[nodiscard]] Profile &profile() { return profile_; }

    Id add_event(Event event);
    // Unlike object(), makes a new id even for an object that looks like another.
    Id add_object(symbols::Object object);
    Id thread(std::uint32_t pid, std::uint32_t tid, std::string_view comm);
    Id object(const symbols::Object &object);

    Id frame(const Frame &frame) {
        return frames_.intern(profile_.frames, frame, hash_of(frame.address, frame.object));
    }

    // The stack of `frame`, called from `callers`.
    Id stack(Id callers, Id frame) {
        return stacks_.intern(profile_.stacks, {callers, frame}, hash_of(callers, frame));
    }

private:
    Profile profile_;
    HashIndex threads_;
    HashIndex objects_;
    HashIndex frames_;
    HashIndex stacks_;
};

} // namespace ustack::recording
