// SPDX-License-Identifier: GPL-2.0-only
// A session on /dev/ustack: triggers go in, and events and stacks come out.
//
//     auto command = USTACK_TRY(Command::prepare({"sleep", "1"}));
//     auto session = USTACK_TRY(Session::open());
//     USTACK_TRY(session.add(USTACK_TRY(parse_trigger("cpu-clock")).follow_command(command.pid())));
//     const Handlers handlers{.sample = [](const Event&, const Stack*) { ... }};
//     const int status = USTACK_TRY(session.run(command, handlers));
//
// One thread at a time may use a session. A handler may call anything on it except read(),
// finish(), run() and snapshot().
#pragma once

#include "client/command.hpp"
#include "client/records.hpp"
#include "client/trigger.hpp"

#include <memory>

namespace ustack::client {

// The fields are those of ustack_setup. Zero picks the module's default.
struct SessionOptions {
    std::uint32_t flags = 0;
    std::uint32_t sources = 0;
    std::uint32_t max_depth = 0;
    std::uint32_t ring_size = 0;
    std::uint32_t wakeup_bytes = 0;
    std::uint32_t hold_ms = 0;
};

class Session {
public:
    // Fails as open_device() does. The session starts enabled.
    [[nodiscard]] static Result<Session> open(const SessionOptions &options = {});
    Session(Session &&) noexcept;
    Session &operator=(Session &&) noexcept;
    ~Session();

    // The error's code is ESRCH if the thread has gone. After an error, a hardware event may be
    // left open on some kinds of core.
    [[nodiscard]] Result<> add(const Trigger &trigger);
    [[nodiscard]] Result<> enable();
    [[nodiscard]] Result<> disable();

    // Sleeps until records are worth reading, `other_fd` is readable, a signal is handled or
    // `timeout_ms` have passed; -1 is no limit. Returns whether `other_fd` is readable.
    [[nodiscard]] Result<bool> wait(int timeout_ms, int other_fd = -1) const;
    // Hands over the records in the ring, at most one ring's worth, and returns their number.
    // Never sleeps.
    [[nodiscard]] Result<std::size_t> read(const Handlers &handlers);
    // Disables the triggers, reads what is left, and hands over the events still owed a stack.
    [[nodiscard]] Result<> finish(const Handlers &handlers);
    // Starts the command, reads until it has ended, finishes, and gives Command::wait()'s result.
    [[nodiscard]] Result<int> run(Command &command, const Handlers &handlers);

    // A thread's stack now, whether it is blocked, stopped or running. The records that lie before
    // it in the ring go to `handlers`, as does the stack itself. The error's code is as for
    // USTACK_IOC_SNAPSHOT.
    [[nodiscard]] Result<Stack> snapshot(int tid, const Handlers &handlers = {},
                                         std::uint32_t timeout_ms = 0);

    // Null if the id has not been announced.
    [[nodiscard]] const Object *object(std::uint32_t id) const;
    // Under USTACK_SETUP_FILES, opens the file of an object that is `held`. Any thread may call
    // these two, whose errors have the codes of USTACK_IOC_OPEN_FILE.
    [[nodiscard]] Result<Fd> open_file(const Object &object) const;
    // Call it for each held object, as soon as its descriptor is closed.
    [[nodiscard]] Result<> release_file(const Object &object) const;

    [[nodiscard]] Result<ustack_session_status> status() const;
    // For poll(), and for ioctls that this library does not wrap.
    [[nodiscard]] int fd() const;

private:
    struct State;
    explicit Session(std::unique_ptr<State> state);
    std::unique_ptr<State> state_;
};

} // namespace ustack::client
