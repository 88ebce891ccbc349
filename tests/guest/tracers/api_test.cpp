// SPDX-License-Identifier: GPL-2.0-only
// Other modules and BPF programs as consumers.
#include "client/session.hpp"
#include "support/lacks.hpp"
#include "support/processor.hpp"
#include "tracing.hpp"

#include <csignal>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

namespace ustack::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;
using testing::SizeIs;

struct Context {
    const char *name;
    // As the test module finds itself.
    const char *found;
    int irqs_off;
};

// A session's trigger on the same write() gives the stack to compare with.
void expect_answer_from(const Context &context) {
    SCOPED_TRACE(context.name);
    const std::string path = "/sys/kernel/debug/ustack_contexts";
    client::Session session = must(client::Session::open());
    must(session.add(must(client::parse_trigger("syscalls:sys_exit_write"))));
    ASSERT_EQ(put(path, context.name), 0);
    std::vector<client::Stack> stacks;
    must(session.finish({.stack = [&](const client::Stack &stack) { stacks.push_back(stack); }}));
    ASSERT_THAT(stacks, SizeIs(1));
    std::vector<std::uint64_t> addresses;
    for (const client::Frame &frame : stacks[0].frames)
        addresses.push_back(std::to_underlying(frame.address));

    const std::uint64_t cookie = stacks[0].cookie;
    EXPECT_EQ(json::parse(must(read_file(path))), json({{"context", context.found},
                                                        {"irqs_off", context.irqs_off},
                                                        {"results", {0, 1}},
                                                        {"cookies", {cookie, cookie}},
                                                        {"answers", 1},
                                                        {"answered_in_task", 1},
                                                        {"answered_cookie", cookie},
                                                        {"end", USTACK_END_COMPLETE},
                                                        {"addresses", addresses}}));
}

TEST(Api, AnswersRequestsFromEveryContext) {
    const Module module("ustack_contexts");
    expect_answer_from({"process", "task", 0});
    expect_answer_from({"softirq", "softirq", 0});
    expect_answer_from({"hardirq", "hardirq", 1});
    expect_answer_from({"runqueue", "task", 1});
#ifdef __x86_64__
    expect_answer_from({"nmi", "nmi", 1});
#endif
}

TEST(Api, AConsumerThatUnloadsWithRequestsPendingHarmsNobody) {
    const ustack_status before = counters();
    std::array<int, 3> sleepers{};
    sigset_t wake{};
    sigaddset(&wake, SIGUSR1);
    {
        const Module module("ustack_example", text("number={}", SYS_rt_sigtimedwait));
        for (int &pid : sleepers) {
            pid = fork();
            if (pid == 0)
                _exit(sigprocmask(SIG_BLOCK, &wake, nullptr) + sigwaitinfo(&wake, nullptr));
            await_system_call(pid, SYS_rt_sigtimedwait);
        }
    }
    EXPECT_EQ(counters().cancelled - before.cancelled, sleepers.size());

    // The next consumer gets the same bit in the slots, and must not get their answers.
    const Module next("ustack_contexts");
    for (const int pid : sleepers) {
        int status = 0;
        kill(pid, SIGUSR1);
        ASSERT_EQ(waitpid(pid, &status, 0), pid);
        EXPECT_EQ(status, W_EXITCODE(SIGUSR1, 0));
    }
    EXPECT_EQ(counters().delivered, before.delivered);
}

using AllConsumers = Tracing;

TEST_F(AllConsumers, ShareOneCookieAndOneWalk) {
    const bool has_bpf = !kernel_lacks("bpf");
    const TemporaryFolder folder;
    const Module module("ustack_example");
    succeed({"dmesg", "--clear"});
    trace_at(marker_event);
    std::vector<std::string> arguments{"record", "-o", folder / "data", "-e", marker_event, "--"};
    if (has_bpf)
        arguments.insert(arguments.end(),
                         {staged("examples/syscall_stacks"), std::to_string(SYS_getppid)});
    arguments.insert(arguments.end(), {"python3", "-c", python_marker});

    const ustack_status before = counters();
    const Outcome bpf = run_ustack(arguments);
    const ustack_status after = counters();
    ASSERT_EQ(bpf.status, 0) << bpf;
    EXPECT_EQ(after.cookies - before.cookies, 1U);
    EXPECT_EQ(after.walks - before.walks, 1U);
    EXPECT_EQ(after.delivered - before.delivered, has_bpf ? 4U : 3U);
    EXPECT_EQ(after.consumers, before.consumers);

    const std::vector<json> recorded =
        run_ustack({"report", "-i", folder / "data", "--format", "json"}).json_lines();
    const std::vector<TracedStack> traced = stacks_in(trace());
    ASSERT_THAT(recorded, SizeIs(1));
    ASSERT_THAT(traced, SizeIs(1));
    const std::string cookie = recorded[0]["cookie"];
    std::string frames;
    for (const json &frame : recorded[0]["frames"])
        frames += text(" => {}+{} build_id={}\n", frame["path"].get<std::string>(),
                       frame["offset"].get<std::string>(), frame["build_id"].get<std::string>());
    EXPECT_THAT(frames, HasSubstr("python3"));

    EXPECT_EQ(traced[0].cookie, cookie);
    EXPECT_EQ(traced[0].frames.size(), recorded[0]["frames"].size());
    EXPECT_EQ(bpf.out, has_bpf ? "cookie=" + cookie + " end=complete\n" + frames : "");
    std::string logged;
    for (const std::string &line : lines_with(succeed({"dmesg", "-t"}).out, "ustack_example: "))
        logged += line.substr(line.find(' ') + 1) + "\n";
    EXPECT_EQ(logged,
              text("cookie={} end=0 frames={}\n{}", cookie, traced[0].frames.size(), frames));
}

TEST(Bpf, GivesDeepStacksAtEveryCallAndThenLetsGo) {
    if (kernel_lacks("bpf")) {
        EXPECT_THAT(run({staged("examples/syscall_stacks"), "1", "true"}).err,
                    HasSubstr("BPF programs get no stacks on this kernel"));
        return;
    }
    const Outcome outcome = succeed(
        {staged("examples/syscall_stacks"), std::to_string(SYS_getppid), caller(), "100", "40"});
    EXPECT_THAT(lines_with(outcome.out, "end=complete"), SizeIs(40));
    // With main and _start.
    EXPECT_THAT(lines_with(outcome.out, caller()), SizeIs(40 * 102));
    EXPECT_EQ(counters().consumers, 0U);
}

using BpfCounter = Tracing;

// As on kernels without a JIT, but on all of them.
TEST_F(BpfCounter, ReadsAsTheCookieOfARequest) {
    if (kernel_lacks("bpf")) {
        EXPECT_FALSE(std::filesystem::exists("/sys/bus/event_source/devices/ustack_request"));
        return;
    }
    perf_event_attr attributes = request_counter();
    const Fd counter(open_perf_event(attributes, 0));
    ASSERT_TRUE(counter);
    const auto value = [&] {
        const OnOneProcessor pinned(0);
        std::int64_t count = 0;
        EXPECT_EQ(read(counter.get(), &count, sizeof count), sizeof count);
        return count;
    };
    EXPECT_EQ(value(), -ENOTCONN);
    const Setting listening(tracefs("events/ustack_bpf/enable"), "1");
    const std::string answer = text("ustack_deliver: cookie={:#x} end=complete", value());
    EXPECT_THAT(lines_with(trace(), answer), SizeIs(1));

    attributes.config = 2;
    EXPECT_EQ(open_perf_event(attributes, 0), -EINVAL);
    attributes.config = attributes.pinned = 0;
    EXPECT_EQ(open_perf_event(attributes, 0), -EINVAL);
}

} // namespace
} // namespace ustack::test
