// SPDX-License-Identifier: GPL-2.0-only
// print-stacks COMMAND...: samples a command and prints its stacks.
//     c++ -std=c++23 print_stacks.cpp $(pkg-config --cflags --libs ustack) -o print-stacks
#include <base/text.hpp>
#include <client/session.hpp>

using namespace ustack;
using namespace ustack::client;

static void print_stack(const Stack &stack) {
    print("{} {}: {}\n", printable(stack.comm), stack.tid, name(stack.end));
    for (const Frame &frame : stack.frames) {
        if (frame.object != nullptr)
            print("    {}+{:#x}\n", printable(frame.object->path),
                  std::to_underlying(frame.offset));
        else
            print("    {:#x}\n", std::to_underlying(frame.address));
    }
}

static Result<int> sample(const std::vector<std::string> &arguments) {
    Command command = USTACK_TRY(Command::prepare(arguments));
    Session session = USTACK_TRY(Session::open());
    Trigger clock = USTACK_TRY(parse_trigger("cpu-clock"));
    USTACK_TRY(session.add(clock.at_frequency(99).follow_command(command.pid())));
    return session.run(command, {.stack = print_stack});
}

int main(int argc, char **argv) {
    const Result<int> status = sample({argv + 1, argv + argc});
    if (!status)
        complain(status.error().message);
    return status.value_or(2);
}
