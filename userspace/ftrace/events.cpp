// SPDX-License-Identifier: GPL-2.0-only
// Decodes the records of events/ustack.
#include "ftrace/events.hpp"

#include "ftrace/trace_file.hpp"

namespace ustack::ftrace {

EventDecoder::EventDecoder(const std::vector<std::string> &formats) {
    for (const std::string_view format : formats) {
        // As in "\tfield:u64 cookie;\toffset:8;\tsize:8;\tsigned:0;".
        const auto field = [&](std::string_view declarator) {
            const std::string_view rest =
                format.substr(std::min(format.find(declarator), format.size()));
            return Field{number_after(rest, "offset:"), number_after(rest, "size:")};
        };
        const Layout layout{.id = number_after(format, "\nID: "),
                            .tid = field(" common_pid;"),
                            .pid = field(" tgid;"),
                            .comm = field(" comm["),
                            .cookie = field(" cookie;"),
                            .trigger = field(" trigger;"),
                            .frames = field(" frames;"),
                            .nr_frames = field(" nr_frames;"),
                            .part = field(" part;"),
                            .end = field(" end;"),
                            .more = field(" more;")};
        if (format.starts_with("name: ustack_request\n"))
            request_ = layout;
        else if (format.starts_with("name: ustack_stack\n"))
            stack_ = layout;
    }
}

Result<std::optional<Event>> EventDecoder::decode(Cursor record) const {
    const std::uint64_t id = Cursor(record).number(2);
    if (id == 0 || (id != request_.id && id != stack_.id))
        return std::nullopt;
    const Layout &layout = id == stack_.id ? stack_ : request_;

    bool ok = true;
    const auto bytes = [&](Field field) {
        Cursor from = record;
        const std::string_view found = from.skip(field.offset).bytes(field.size);
        ok = ok && from.ok();
        return found;
    };
    const auto number = [&](Field field) { return record.over(bytes(field)).number(field.size); };
    const auto string = [&](Field field) {
        const std::string_view found = bytes(field);
        return found.substr(0, found.find('\0'));
    };
    // A __data_loc field holds a length above an offset.
    const auto dynamic_string = [&](Field field) {
        const std::uint64_t location = number(field);
        return string({location & 0xffff, location >> 16});
    };

    const Event event{.is_stack = id == stack_.id,
                      .pid = static_cast<std::uint32_t>(number(layout.pid)),
                      .tid = static_cast<std::uint32_t>(number(layout.tid)),
                      .comm = string(layout.comm),
                      .cookie = number(layout.cookie),
                      .trigger = dynamic_string(layout.trigger),
                      .frames = dynamic_string(layout.frames),
                      .nr_frames = number(layout.nr_frames),
                      .part = number(layout.part),
                      .end = number(layout.end),
                      .more = number(layout.more) != 0};
    if (!ok)
        return fail("a record of it is damaged");
    return event;
}

} // namespace ustack::ftrace
