// SPDX-License-Identifier: GPL-2.0-only
// The records of events/ustack, decoded by the formats that were saved with them. Internal to the
// library.
#pragma once

#include "base/cursor.hpp"
#include "base/error.hpp"

#include <optional>
#include <vector>

namespace ustack::ftrace {

// Either event. What it lacks is zero, and the texts lie in its record.
struct Event {
    bool is_stack = false;
    std::uint32_t pid = 0;
    std::uint32_t tid = 0;
    std::string_view comm;
    std::uint64_t cookie = 0;

    std::string_view trigger;

    std::string_view frames;
    std::uint64_t nr_frames = 0;
    std::uint64_t part = 0;
    std::uint64_t end = 0;
    bool more = false;
};

class EventDecoder {
public:
    explicit EventDecoder(const std::vector<std::string> &formats);

    // Nothing for a record of another event.
    [[nodiscard]] Result<std::optional<Event>> decode(Cursor record) const;

private:
    struct Field {
        std::uint64_t offset = 0;
        std::uint64_t size = 0;
    };
    struct Layout {
        // No event has the id 0.
        std::uint64_t id = 0;
        Field tid, pid, comm, cookie, trigger, frames, nr_frames, part, end, more;
    };

    Layout request_;
    Layout stack_;
};

} // namespace ustack::ftrace
