// SPDX-License-Identifier: GPL-2.0-only
// A task's memory and registers are closed to a reader that a security module would not let attach.
#include "user.hpp"

#include <linux/landlock.h>
#include <sys/mount.h>
#include <thread>

namespace ustack::test {
namespace {

using testing::HasSubstr;

// From now on the calling thread may trace only the tasks that it starts.
void enter_sandbox(std::uint64_t denied = LANDLOCK_ACCESS_FS_MAKE_BLOCK) {
    const landlock_ruleset_attr rules{.handled_access_fs = denied};
    const Fd ruleset(syscall(SYS_landlock_create_ruleset, &rules, sizeof rules, 0));
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        syscall(SYS_landlock_restrict_self, ruleset.get(), 0) != 0)
        throw std::system_error(errno, std::generic_category(), "enter a Landlock sandbox");
}

void in_sandbox(const std::function<void()> &body) {
    std::jthread([&] { EXPECT_NO_THROW((enter_sandbox(), body())); }).join();
}

client::Session open_reader(std::uint32_t flag, std::uint32_t hold_ms = 1) {
    return must(client::Session::open({.flags = flag, .hold_ms = hold_ms}));
}

client::Trigger marker_of(int tid) {
    client::Trigger trigger = must(client::parse_trigger(marker_event));
    trigger.flags |= USTACK_TRIGGER_INHERIT;
    trigger.tid = tid;
    return trigger;
}

int trace_markers(const client::Session &session, int pid) {
    const ustack_plan plan{.nr = SYS_getppid};
    return control(session.fd(), USTACK_IOC_TRACE,
                   ustack_trace{.plans = std::bit_cast<std::uintptr_t>(&plan),
                                .nr_plans = 1,
                                .pid = pid,
                                .flags = USTACK_TRACE_CHILDREN});
}

// What each ioctl that names a task says about this one.
std::vector<int> answers_about(int pid) {
    client::Session session = open_reader(USTACK_SETUP_VERIFY | USTACK_SETUP_SYSCALLS);
    const Result<> added = session.add(marker_of(pid));
    return {added ? 0 : added.error().code,
            control(session.fd(), USTACK_IOC_SNAPSHOT, ustack_snapshot{.tid = pid}),
            control(session.fd(), USTACK_IOC_SNAPSHOT,
                    ustack_snapshot{.tid = pid, .flags = USTACK_SNAPSHOT_ON_RESUME}),
            trace_markers(session, pid)};
}

std::vector<std::string> records_of(client::Session &session, int type) {
    std::vector<std::string> found;
    must(session.read({.other = [&](const client::RawRecord &raw) {
        if (raw.type == type)
            found.emplace_back(raw.fixed);
    }}));
    return found;
}

TEST(Landlock, KeepsAReaderToItsSandbox) {
    const Child outside(pause);
    in_sandbox([&] {
        const Child inside(pause);
        EXPECT_THAT(answers_about(inside.pid()), testing::Each(0));
        EXPECT_THAT(answers_about(outside.pid()), testing::Each(EACCES));

        EXPECT_THAT(open_reader(USTACK_SETUP_VERIFY).add(marker_of(outside.pid())).error().message,
                    HasSubstr("security module"));
        const Outcome traced = run_ustack({"trace", "-p", std::to_string(outside.pid())});
        EXPECT_EQ(traced.status, 2) << traced;
        EXPECT_THAT(traced.err, HasSubstr("security module"));
        // A stack alone is not the task's memory.
        EXPECT_TRUE(open_reader(0).snapshot(outside.pid()));
    });
}

TEST(Landlock, IsAskedWhateverTheReaderHasInPlaceOfProc) {
    const Child outside(pause);
    Child reader([&] {
        client::Session session = open_reader(USTACK_SETUP_SYSCALLS);
        if (unshare(CLONE_NEWNS) != 0 ||
            mount("", "/", nullptr, MS_REC | MS_PRIVATE, nullptr) != 0 ||
            mount("", "/proc", "tmpfs", 0, nullptr) != 0)
            return 1;
        enter_sandbox(LANDLOCK_ACCESS_FS_READ_FILE);
        const Child inside(pause);
        EXPECT_EQ(trace_markers(session, outside.pid()), EACCES);
        EXPECT_EQ(trace_markers(session, inside.pid()), 0);
        return int{testing::Test::HasFailure()};
    });
    EXPECT_EQ(reader.wait(), 0);
}

TEST(Landlock, KeepsAHeldTasksMemoryFromASandboxThatHasTheDescriptor) {
    client::Command command = must(client::Command::prepare({"sh", "-c", ":"}));
    client::Session session = open_reader(USTACK_SETUP_VERIFY, USTACK_MAX_HOLD_MS);
    must(session.add(marker_of(command.pid())));
    must(command.start());
    std::vector<std::string> states;
    while ((states = records_of(session, USTACK_RECORD_STATE)).empty())
        ASSERT_FALSE(must(session.wait(-1, command.fd())));

    const auto state = client::RawRecord{.fixed = states[0]}.as<ustack_state_record>();
    char byte = 0;
    const ustack_read_held request{state.cookie, state.start_stack,
                                   std::bit_cast<std::uintptr_t>(&byte), 1};
    in_sandbox([&] { EXPECT_EQ(control(session.fd(), USTACK_IOC_READ_HELD, request), EACCES); });
    EXPECT_EQ(control(session.fd(), USTACK_IOC_READ_HELD, request), 0);
    session = open_reader(0); // which releases it
    EXPECT_EQ(must(command.wait()), 0);
}

// The second check is for whoever set the session up. Here that is not who attaches.
TEST(Landlock, IsAskedAgainAfterExecve) {
    for (const bool verify : {true, false}) {
        for (const bool sandboxed : {false, true}) {
            // Each shell calls getppid() once.
            client::Command command = must(client::Command::prepare({"sh", "-c", "sh -c :; :"}));
            std::optional<client::Session> session;
            const std::function<void()> set_up = [&] {
                session = open_reader(verify ? USTACK_SETUP_VERIFY : USTACK_SETUP_SYSCALLS);
            };
            sandboxed ? in_sandbox(set_up) : set_up();
            ASSERT_TRUE(session);
            ASSERT_TRUE(verify ? session->add(marker_of(command.pid())).has_value()
                               : trace_markers(*session, command.pid()) == 0);
            must(command.start());
            EXPECT_EQ(must(command.wait()), 0);

            const ustack_session_status status = must(session->status());
            EXPECT_EQ(status.forbidden, sandboxed ? 1U : 0U);
            EXPECT_EQ(status.events, sandboxed ? 0U : 2U);
            EXPECT_EQ(
                records_of(*session, verify ? USTACK_RECORD_STATE : USTACK_RECORD_CALL).size(),
                status.events);
        }
    }
}

TEST(Ptrace, AndPerfmonAreEnoughForAnotherUsersTask) {
    const Child roots(pause);
    as_user({CAP_PERFMON, CAP_SYS_PTRACE}, [&] {
        client::Session session = open_reader(USTACK_SETUP_VERIFY | USTACK_SETUP_SYSCALLS);
        client::Trigger trigger = must(client::parse_trigger("page-faults"));
        trigger.tid = roots.pid();
        EXPECT_TRUE(session.add(trigger));
        EXPECT_TRUE(session.snapshot(roots.pid()));
        EXPECT_EQ(trace_markers(session, roots.pid()), 0);
    });
}

TEST(Ptrace, IsNotEnoughToHoldEveryTaskOfACpu) {
    client::Trigger trigger = must(client::parse_trigger("cpu-clock"));
    trigger.tid = -1;
    trigger.cpu = 0;
    const Result<> added = open_reader(USTACK_SETUP_VERIFY).add(trigger);
    ASSERT_FALSE(added);
    EXPECT_EQ(added.error().code, EINVAL);
    EXPECT_THAT(added.error().message, HasSubstr("must name a task"));
}

// Nothing undoes Yama's highest scope, so `make stress` gives this test a guest of its own.
class Yama : public testing::TestWithParam<const char *> {};
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(Yama);
INSTANTIATE_TEST_SUITE_P(Scope, Yama,
                         testing::ValuesIn(std::vector<const char *>(std::getenv("YAMA") != nullptr,
                                                                     std::getenv("YAMA"))));

TEST_P(Yama, RefusesEvenRootAndLeavesRecordAlone) {
    // One command raises the scope while both tools follow it, and then runs another program.
    const std::string script =
        text("echo {} > /proc/sys/kernel/yama/ptrace_scope; exec echo finished", GetParam());
    const Outcome both = run_ustack({"trace", "-f", "-e", "write", "--", staged("bin/ustack"),
                                     "verify", "-e", marker_event, "--", "sh", "-c", script});
    EXPECT_THAT(both.out, HasSubstr("finished"));
    EXPECT_THAT(both.err, testing::Not(HasSubstr("\"finished")));
    EXPECT_THAT(both.err, HasSubstr("1 tasks were traced only until their execve"));
    EXPECT_THAT(both.err, HasSubstr("1 tasks were checked only until their execve"));

    for (const char *command : {"verify", "trace"}) {
        const Outcome outcome = run_ustack({command, "--", "true"});
        EXPECT_EQ(outcome.status, 2) << outcome;
        EXPECT_THAT(outcome.err, HasSubstr("kernel.yama.ptrace_scope"));
    }
    EXPECT_EQ(run_ustack({"record", "-o", "/tmp/yama.data", "--", "true"}).status, 0);
}

} // namespace
} // namespace ustack::test
