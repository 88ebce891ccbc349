// SPDX-License-Identifier: GPL-2.0-only
// Requests from real NMIs, which land at any instruction of the program and of the kernel.
#include "stress.hpp"
#include "support/processor.hpp"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifdef __x86_64__

namespace ustack::test {
namespace {

constexpr const char *nmi_event = "nmi:nmi_handler";
// It enters the kernel in many ways, and runs for a second of CPU time on any machine.
constexpr const char *signalled_python = R"(
import os, signal, time
signal.signal(signal.SIGUSR1, lambda *_: None)
while time.process_time() < 1:
    os.kill(os.getpid(), signal.SIGUSR1)
    bytearray(1 << 18)
)";
constexpr int outermost_level = 5;

// What a process tells of its own stack. Each level is a function that calls the one below.
struct Levels {
    struct {
        std::uint64_t function;
        std::uint64_t return_address;
    } level[outermost_level + 1];
    volatile int rounds;
};

// Calls no other function. The lowest level enters the kernel by a system call and by a fault.
template <int level>
[[gnu::noinline]] void run_level(Levels *levels, volatile char *page) {
    levels->level[level] = {reinterpret_cast<std::uint64_t>(&run_level<level>),
                            reinterpret_cast<std::uint64_t>(__builtin_return_address(0))};
    if constexpr (level == 0) {
        if (levels->rounds % 64 != 0)
            return;
        long result = SYS_madvise;
        asm volatile("syscall"
                     : "+a"(result)
                     : "D"(page), "S"(1L), "d"(MADV_DONTNEED)
                     : "rcx", "r11", "memory");
        *page = 1;
    } else if constexpr (level == outermost_level) {
        for (;; levels->rounds = (levels->rounds + 1) % 1024 + 1024)
            run_level<level - 1>(levels, page);
    } else {
        run_level<level - 1>(levels, page);
    }
}

// The stack follows from the function that holds its PC.
bool agrees(const client::Stack &stack, const Levels &levels) {
    if (stack.end != End::complete)
        return false;
    const std::uint64_t pc = std::to_underlying(stack.frames[0].address);
    const auto *level = std::ranges::min_element(
        levels.level, {}, [&](const auto &candidate) { return pc - candidate.function; });
    const std::span expected(level, std::end(levels.level));
    return stack.frames.size() > expected.size() &&
           std::ranges::equal(
               expected, std::span(stack.frames).subspan(1, expected.size()), {},
               [](const auto &outer) { return outer.return_address; },
               [](const client::Frame &frame) { return std::to_underlying(frame.address); });
}

class Nmi : public Stress {
protected:
    Nmi() { shell("modprobe ustack_nmi"); }
    ~Nmi() override { shell("rmmod ustack_nmi"); }

    static void send_burst(long cpu) {
        must(write_file("/sys/module/ustack_nmi/parameters/send", text("{}", cpu)));
    }

    void send_burst_anywhere() { send_burst(random_below(sysconf(_SC_NPROCESSORS_ONLN))); }
};

TEST_F(Nmi, EveryRequestIsAnsweredRightlyOrCounted) {
    const std::uint64_t wanted = is_short_size() ? 3000 : 100'000;
    const auto map = [](int flags) {
        return mmap(nullptr, sizeof(Levels), PROT_READ | PROT_WRITE, flags | MAP_ANONYMOUS, -1, 0);
    };
    auto *levels = static_cast<Levels *>(map(MAP_SHARED));
    const Child child([&] {
        const OnOneProcessor pinned(1);
        run_level<outermost_level>(levels, static_cast<char *>(map(MAP_PRIVATE)));
        return 0;
    });
    ASSERT_TRUE(eventually([&] { return levels->rounds != 0; }));

    client::Session session = must(client::Session::open());
    client::Trigger trigger = must(client::parse_trigger(nmi_event));
    trigger.tid = child.pid();
    must(session.add(trigger));

    std::uint64_t requests = 0;
    std::uint64_t refused = 0;
    std::uint64_t wrong = 0;
    std::unordered_set<std::uint64_t> promised;
    std::unordered_set<std::uint64_t> answered;
    std::unordered_set<std::uint64_t> places;
    const auto read = [&] {
        must(session.read({.event =
                               [&](const client::Event &event) {
                                   requests++;
                                   if ((event.flags & USTACK_EVENT_REFUSED) != 0)
                                       refused++;
                                   else
                                       promised.insert(event.cookie);
                               },
                           .stack =
                               [&](const client::Stack &stack) {
                                   EXPECT_TRUE(answered.insert(stack.cookie).second);
                                   if (agrees(stack, *levels))
                                       places.insert(std::to_underlying(stack.frames[0].address));
                                   else
                                       wrong++;
                               }}));
    };
    const OnOneProcessor pinned(0);
    const ustack_status before = counters();
    while (requests < wanted) {
        send_burst(1);
        read();
    }
    ASSERT_TRUE(eventually([&] { return must(session.status()).pending == 0; }));
    read();

    const ustack_session_status status = must(session.status());
    const ustack_status after = counters();
    std::cout << text("{} requests from NMI: {} refused, {} stacks at {} addresses\n", requests,
                      refused, answered.size(), places.size());
    EXPECT_EQ(wrong, 0U);
    EXPECT_EQ(answered, promised);
    EXPECT_EQ(status.lost_events + status.lost_stacks, 0U);
    EXPECT_EQ(refused, status.refused);
    EXPECT_EQ(after.requests - before.requests + refused, requests);
    EXPECT_GT(places.size(), 5U);
}

TEST_F(Nmi, ProgramsDoNotNotice) {
    for (const char *name : {"departures", "signals"}) {
        const Tally tally =
            trace(command_for({name}), {nmi_event}, [&](Observer &) { send_burst_anywhere(); });
        EXPECT_GT(tally.proved, 0U);
    }
}

TEST_F(Nmi, StacksAreTheOracles) {
    const std::jthread sender([&](const std::stop_token &stop) {
        while (!stop.stop_requested())
            send_burst_anywhere();
    });
    std::vector<std::string> command{"verify", "--json", "-e", nmi_event, "-c", "31", "--"};
    command.insert(command.end(), {"python3", "-c", signalled_python});
    const Outcome outcome = run_ustack(command);
    ASSERT_EQ(outcome.status, 0) << outcome;
    EXPECT_GT(
        nlohmann::json::parse(outcome.out.substr(outcome.out.rfind("{\"stacks\""))).at("agree"), 0);
}

} // namespace
} // namespace ustack::test

#endif
