// SPDX-License-Identifier: GPL-2.0-only
// The limits on how many may wait at once, from both sides. A stalled file keeps them waiting.
#include "process/tasks.hpp"
#include "stress.hpp"
#include "support/fuse_file.hpp"
#include "support/processor.hpp"

#include <csignal>
#include <deque>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <sys/wait.h>
#include <unistd.h>

namespace ustack::test {
namespace {

using Waits = Stress;
using Ends = std::map<End, unsigned>;

constexpr unsigned long_wait_ms = 120000;
constexpr unsigned waiters_per_user = 32;
constexpr unsigned reads_per_user = 128;

// Watches the calling thread, and the tasks that it starts from now on.
class Family : public Watch {
public:
    explicit Family(const std::string &event) : Watch({}, {}) {
        client::Trigger trigger = must(client::parse_trigger(event));
        trigger.flags |= USTACK_TRIGGER_INHERIT;
        must(session.add(trigger));
    }

    void await_events(std::size_t count) {
        EXPECT_TRUE(eventually([&] { return read(), events.size() >= count; }));
    }
};

// How the stacks since the last call end.
Ends new_ends(Watch &watch) {
    Ends ends;
    watch.read();
    for (const client::Stack &stack : std::exchange(watch.stacks, {}))
        ends[stack.end]++;
    return ends;
}

// Libraries whose code is in memory and whose tables are not, each user's after the other's.
class ColdLibraries {
public:
    ColdLibraries(unsigned count, unsigned per_user) {
        for (unsigned i = 0; i < count; i++) {
            // Only the real id, and only in this thread.
            EXPECT_EQ(syscall(SYS_setresuid, 2000 + i / per_user, -1, -1), 0);
            relays.emplace_back(file.path(i));
        }
        EXPECT_EQ(syscall(SYS_setresuid, 0, -1, -1), 0);
        file.set_mode(FuseFile::Mode::stall);
    }
    ColdLibraries(const ColdLibraries &) = delete;
    ColdLibraries &operator=(const ColdLibraries &) = delete;
    ~ColdLibraries() { serve(); }

    // Leaves a thread waiting for the tables of one library.
    void add_waiter(unsigned library) {
        const std::uint64_t before = counters().cold_reads;
        waiters_.emplace_back([this, library](const std::stop_token &stop) {
            relays.at(library)();
            walked_++;
            while (!stop.stop_requested())
                usleep(100000);
        });
        EXPECT_TRUE(eventually([&] { return counters().cold_reads > before; }));
    }

    void serve() {
        file.set_mode(FuseFile::Mode::serve);
        // A thread that ends takes the mmap lock, for which fewer walks may wait than for tables.
        EXPECT_TRUE(eventually([&] { return walked_ == waiters_.size(); }));
        for (std::jthread &waiter : waiters_)
            waiter.request_stop();
        waiters_.clear();
        walked_ = 0;
    }

    FuseFile file{must(read_file(Relay::build(256)))};
    std::deque<Relay> relays;

private:
    std::atomic<std::size_t> walked_ = 0;
    std::vector<std::jthread> waiters_;
};

// Builds the tables that every other walk of a test needs, so that only its libraries are cold.
void warm_up(Watch &watch) {
    const Relay relay(Relay::build(256));
    std::jthread(std::cref(relay)).join();
    relay();
    EXPECT_EQ(new_ends(watch), (Ends{{End::complete, 2}}));
}

TEST_F(Waits, ForColdTablesAreLimitedForEachUser) {
    const Parameter wait("wait_ms", long_wait_ms);
    ColdLibraries libraries(waiters_per_user + 2, waiters_per_user + 1);
    Family family(marker_event);
    warm_up(family);
    for (unsigned i = 0; i < waiters_per_user; i++)
        libraries.add_waiter(i);

    const std::uint64_t before = counters().cold_reads;
    libraries.relays[waiters_per_user]();
    EXPECT_EQ(counters().cold_reads, before);
    EXPECT_EQ(new_ends(family), (Ends{{End::table_unavailable, 1}}));

    libraries.add_waiter(waiters_per_user + 1);
    libraries.serve();
    EXPECT_EQ(new_ends(family), (Ends{{End::complete, waiters_per_user + 1}}));
}

TEST_F(Waits, ForAWalkerEndWithAReason) {
    const unsigned walkers = get_nprocs_conf() + 64;
    const Parameter wait("wait_ms", long_wait_ms);
    // Another processor would keep an idle walker to itself.
    const OnOneProcessor pinned;
    ColdLibraries libraries(walkers, waiters_per_user);
    Family family(marker_event);
    warm_up(family);
    for (unsigned i = 0; i + 1 < walkers; i++)
        libraries.add_waiter(i);
    EXPECT_EQ(family.stack_of(marker).end, End::complete);

    libraries.add_waiter(walkers - 1);
    {
        const Parameter brief("wait_ms", 10);
        EXPECT_EQ(family.stack_of(marker).end, End::table_unavailable);
    }
    family.stacks.clear();
    libraries.serve();
    EXPECT_EQ(new_ends(family), (Ends{{End::complete, walkers}}));
}

void await_thread_blocked_in(int pid, long call) {
    const auto is_in_call = [&](int tid) { return is_blocked_in(tid, call); };
    EXPECT_TRUE(
        eventually([&] { return std::ranges::any_of(process::threads_of(pid), is_in_call); }));
}

// Has one thread hold the mmap lock for as long as `path` stalls, and another wait to change it.
int hold_own_mappings(const std::string &path) {
    const Fd file = must(open_file(path));
    const Fd memory = must(open_file("/proc/self/mem"));
    void *page = mmap(nullptr, 1, PROT_READ, MAP_PRIVATE, file.get(), 0);
    const std::jthread writer([&] {
        while (mprotect(page, 1, PROT_READ) == 0)
            usleep(10000);
    });
    const std::jthread reader([&] {
        // Or a page fault could keep the main thread from getting there.
        await_thread_blocked_in(getpid(), SYS_rt_sigsuspend);
        char byte = 0;
        std::ignore = pread(memory.get(), &byte, 1, reinterpret_cast<off_t>(page));
    });
    const sigset_t none{};
    return sigsuspend(&none);
}

TEST_F(Waits, ForTheMmapLockAreLimited) {
    const unsigned waiters = get_nprocs() + 24;
    FuseFile file("x");
    file.set_mode(FuseFile::Mode::stall);
    Child holder([&] { return hold_own_mappings(file.path()); });
    // After a walk that came sooner, the mappings might be known, and nobody would need the lock.
    for (const long call : {SYS_rt_sigsuspend, SYS_pread64, SYS_mprotect})
        await_thread_blocked_in(holder.pid(), call);
    Watch watch({}, {});
    {
        const Parameter brief("wait_ms", 10);
        const Result<client::Stack> stack = watch.session.snapshot(holder.pid());
        EXPECT_TRUE(stack && stack->end == End::table_unavailable);
    }

    const Parameter wait("wait_ms", long_wait_ms);
    std::vector<std::jthread> askers;
    for (unsigned i = 0; i <= waiters; i++) {
        askers.emplace_back([&] {
            EXPECT_EQ(
                control(watch.session.fd(), USTACK_IOC_SNAPSHOT,
                        ustack_snapshot{.tid = holder.pid(), .timeout_ms = USTACK_MAX_HOLD_MS}),
                0);
        });
    }
    EXPECT_TRUE(eventually([&] { return watch.read(), !watch.stacks.empty(); }));
    file.set_mode(FuseFile::Mode::serve);
    askers.clear();
    EXPECT_EQ(new_ends(watch), (Ends{{End::complete, waiters}, {End::table_unavailable, 1}}));
}

TEST_P(Limit, OnColdReads) {
    constexpr unsigned users = 4;
    constexpr unsigned per_user = reads_per_user + 1;
    ColdLibraries libraries(users * per_user + 1, per_user);
    Family family(marker_event);
    warm_up(family);
    {
        const Parameter brief("wait_ms", 10);
        for (unsigned i = 0; i < libraries.relays.size(); i++) {
            const std::uint64_t before = counters().cold_reads;
            libraries.relays[i]();
            const bool has_room = i / per_user < users && i % per_user < reads_per_user;
            EXPECT_EQ(counters().cold_reads - before, has_room) << i;
        }
    }
    EXPECT_EQ(new_ends(family), (Ends{{End::table_unavailable, libraries.relays.size()}}));

    libraries.serve();
    EXPECT_TRUE(eventually(
        [&] { return family.stack_of(std::cref(libraries.relays.back())).end == End::complete; }));
}

// Keeps `count` tasks in execve at once, and gives the ends of the stacks that they asked for.
template <typename Task>
Ends ends_of_execs(unsigned count, int (*exec)(const char *)) {
    const Parameter wait("wait_ms", long_wait_ms);
    FuseFile file(must(read_file("/usr/bin/true")));
    Ends ends;
    // A task alone brings the tables in, or most of the crowd could not wait for them.
    for (const unsigned size : {1U, count}) {
        const std::string program = file.path(size);
        file.set_mode(FuseFile::Mode::stall);
        Family family("syscalls:sys_enter_execve");
        std::deque<Task> tasks;
        while (tasks.size() < size) {
            tasks.emplace_back([&] { return exec(program.c_str()); });
            family.await_events(tasks.size());
        }
        file.set_mode(FuseFile::Mode::serve);
        EXPECT_TRUE(eventually([&] { return family.read(), family.stacks.size() >= size; }));
        ends = new_ends(family);
    }
    return ends;
}

int exec_in_place(const char *program) {
    return execl(program, "true", nullptr);
}

int exec_on_this_stack(const char *program) {
    // NOLINTNEXTLINE(*.vfork,bugprone-unsafe-functions): the shared stack is the point.
    const pid_t child = vfork();
    if (child == 0) {
        execl(program, "true", nullptr);
        _exit(1);
    }
    return waitpid(child, nullptr, 0);
}

TEST_F(Waits, InExecveOnASharedStackAreLimited) {
    const unsigned copies = 2 * get_nprocs() + 14;
    EXPECT_EQ(ends_of_execs<std::jthread>(copies + 1, exec_on_this_stack),
              (Ends{{End::complete, copies}, {End::unreadable_stack, 1}}));
}

TEST_P(Limit, OnTasksInExecve) {
    constexpr unsigned most = 1024;
    EXPECT_EQ(ends_of_execs<Child>(most + 1, exec_in_place),
              (Ends{{End::complete, most}, {End::task_gone, 1}}));
}

} // namespace
} // namespace ustack::test
