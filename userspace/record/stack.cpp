// SPDX-License-Identifier: GPL-2.0-only
// Takes a snapshot of each thread, and then names and prints them.
#include "record/stack.hpp"

#include "base/text.hpp"
#include "client/device.hpp"
#include "client/session.hpp"
#include "process/tasks.hpp"
#include "symbols/live.hpp"

namespace ustack::record {
namespace {

// Holds the deepest stack and the announcements of its objects.
constexpr std::uint32_t ring_size = 1 << 20;

// /proc/PID/stack shows no more.
constexpr std::size_t max_proc_frames = 64;

struct ThreadStack {
    client::Stack user;
    std::string state;
    // Empty unless the thread stayed where it was while both stacks were taken.
    Result<std::vector<process::KernelFrame>> kernel;

    [[nodiscard]] bool kernel_is_cut() const { return kernel && kernel->size() >= max_proc_frames; }
};

Result<ThreadStack> take_stack(client::Session &session, const client::Handlers &handlers,
                               int tid) {
    const process::Activity before = process::activity_of(tid);
    ThreadStack thread{USTACK_TRY(session.snapshot(tid, handlers)), before.state};
    if (before.state != "running")
        thread.kernel = process::kernel_stack_of(tid);
    if (before.state == "running" || process::activity_of(tid) != before)
        return ThreadStack{std::move(thread.user), "running"};
    return thread;
}

std::string kernel_frame_json(const process::KernelFrame &frame) {
    const symbols::Object object{.kind = symbols::ObjectKind::kernel,
                                 .path = frame.module.empty() ? "[kernel.kallsyms]" : frame.module};
    symbols::Name name;
    name.symbol = frame.symbol;
    name.origin = frame.symbol.empty() ? symbols::Origin::none : symbols::Origin::kallsyms;
    name.offset = frame.offset;
    return symbols::to_json({.object = &object, .name = &name});
}

void print_json(const ThreadStack &thread, symbols::LiveNames &names) {
    const client::Stack &stack = thread.user;
    std::string line;
    JsonWriter json(line);
    json.begin_object().field("time", stack.time).field("cpu", stack.cpu);
    json.field("pid", stack.pid).field("tid", stack.tid).field("comm", stack.comm);
    json.field("state", thread.state);
    json.field("event", nullptr).field("period", nullptr).field("cookie", Hex{stack.cookie});
    if (stack.interpreted != Interpreted::none)
        json.field("interpreted_end", name(stack.interpreted));
    json.field("end", name(stack.end)).key("frames").begin_array();
    for (const client::Frame &frame : stack.frames)
        json.raw(symbols::to_json(names.name(stack, frame)));
    json.end_array().key("kernel_frames").begin_array();
    for (const process::KernelFrame &frame :
         thread.kernel.value_or(std::vector<process::KernelFrame>()))
        json.raw(kernel_frame_json(frame));
    json.end_array();
    if (!thread.kernel || thread.kernel_is_cut())
        json.field("kernel_cut", true);
    json.end_object().end_line();
    write_output(line);
}

std::string frames_text(const ThreadStack &thread, symbols::LiveNames &names, bool verbose) {
    const client::Stack &stack = thread.user;
    std::string out;
    if (!thread.kernel)
        out += text("  [no kernel frames: {}]\n", thread.kernel.error().code == EACCES
                                                      ? "they need CAP_SYS_ADMIN"
                                                      : printable(thread.kernel.error().message));
    for (const process::KernelFrame &frame :
         thread.kernel.value_or(std::vector<process::KernelFrame>()))
        out += text("  [k]  {}+{:#x}{}{}\n", frame.symbol.empty() ? "?" : printable(frame.symbol),
                    frame.offset, frame.module.empty() ? "" : " ", printable(frame.module));
    if (thread.kernel_is_cut())
        out += "  [cut: kernel]\n";
    for (std::size_t i = 0; i < stack.frames.size(); ++i)
        out += symbols::describe(names.name(stack, stack.frames[i]), text("  #{:<3}", i) + ' ',
                                 verbose);
    if (stack.end != End::complete)
        out += text("  [cut: {}]\n", name(stack.end));
    if (stack.interpreted > Interpreted::whole)
        out += text("  [interpreted frames: {}]\n", name(stack.interpreted));
    return out;
}

// Threads with the same state and frames are printed once, where the first of them comes.
void print_text(std::span<const ThreadStack> threads, symbols::LiveNames &names, bool verbose) {
    // By state and frames.
    using Groups =
        std::map<std::pair<std::string, std::string>, std::vector<const client::Stack *>>;
    Groups groups;
    std::vector<const Groups::value_type *> order;
    for (const ThreadStack &thread : threads) {
        const auto [group, is_new] =
            groups.try_emplace({thread.state, frames_text(thread, names, verbose)});
        group->second.push_back(&thread.user);
        if (is_new)
            order.push_back(&*group);
    }
    for (const Groups::value_type *group : order) {
        const auto &[shared, members] = *group;
        std::string title = members.size() == 1 ? "Thread" : "Threads";
        const char *separator = " ";
        for (const client::Stack *member : members)
            title += text("{}{} ({})", std::exchange(separator, ", "), member->tid,
                          printable(member->comm));
        print("{}: {}{}\n{}\n", title, members.size() > 1 ? text("all {} ", members.size()) : "",
              shared.first, shared.second);
    }
}

} // namespace

Result<> print_stacks(const StackRequest &request) {
    USTACK_TRY(symbols::check(request.symbols));
    const std::uint32_t sources = USTACK_TRY(parse_sources(request.sources));
    const std::vector<int> tids = process::threads_of(request.pid);
    if (tids.empty())
        return fail("there is no process {}", request.pid);
    client::Session session = USTACK_TRY(
        client::Session::open({.flags = USTACK_SETUP_FILES | client::interpreted_if_permitted(),
                               .sources = sources,
                               .max_depth = request.max_depth,
                               .ring_size = ring_size}));

    // Naming is slow and comes afterwards, so that the stacks are close together in time.
    std::vector<const client::Object *> objects;
    const client::Handlers handlers{
        .object = [&](const client::Object &object) { objects.push_back(&object); }};
    std::vector<ThreadStack> stacks;
    bool kernel_thread = false;
    for (const int tid : tids) {
        Result<ThreadStack> stack = take_stack(session, handlers, tid);
        if (stack)
            stacks.push_back(std::move(*stack));
        else if (stack.error().code == EINVAL)
            kernel_thread = true;
        else if (stack.error().code != ESRCH)
            complain(stack.error().message);
    }
    if (stacks.empty())
        return fail("process {} {}", request.pid,
                    kernel_thread ? "is a kernel thread, and has no user stack"
                    : process::state_of(request.pid) == 'Z' ? "has ended, and has no stack"
                                                            : "gave no stack");

    if (std::ranges::contains(stacks, Interpreted::forbidden,
                              [](const ThreadStack &thread) { return thread.user.interpreted; }))
        complain(why_not_interpreted);

    symbols::LiveNames names(request.symbols);
    for (const client::Object *object : objects)
        names.take_file(session, *object);
    if (!request.json) {
        print_text(stacks, names, request.verbose);
        return {};
    }
    for (const ThreadStack &thread : stacks)
        print_json(thread, names);
    return {};
}

} // namespace ustack::record
