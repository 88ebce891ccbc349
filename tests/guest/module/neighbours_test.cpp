// SPDX-License-Identifier: GPL-2.0-only
// What other threads do to other mappings costs a walk nothing, if mappings have their own locks.
#include "support/lacks.hpp"
#include "watch.hpp"

#include <map>
#include <sys/mman.h>
#include <sys/resource.h>
#include <thread>

namespace ustack::test {
namespace {

long own_sleeps() {
    rusage usage{};
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

void map_and_unmap(const std::stop_token &stop) {
    constexpr std::size_t size = 1 << 20;
    while (!stop.stop_requested()) {
        // Shared memory merges with no mapping of the other threads'.
        munmap(mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0),
               size);
    }
}

// Without those locks a walk waits for the mmap lock, and says so if it gives up.
std::size_t count_acceptable(const std::vector<client::Stack> &stacks) {
    const std::size_t complete = std::ranges::count(stacks, End::complete, &client::Stack::end);
    if (!kernel_lacks("vma-locks"))
        return complete;
    EXPECT_GT(2 * complete, stacks.size());
    return complete + std::ranges::count(stacks, End::table_unavailable, &client::Stack::end);
}

TEST(Neighbours, ThatMapAndUnmapNeverPutAWalkToSleep) {
    constexpr unsigned walks = 2000;
    Watch watch({.ring_size = 16 << 20});
    const Relay relay(Relay::build(256));
    const auto sleeps_in = [&](unsigned count) {
        const long before = own_sleeps();
        for (unsigned i = 0; i < count; i++)
            relay();
        return own_sleeps() - before;
    };
    std::vector<std::jthread> mappers;
    // The first round, alone, reads the tables from disk.
    for (const unsigned threads : {0U, 4U}) {
        while (mappers.size() < threads)
            mappers.emplace_back(map_and_unmap);
        const long sleeps = sleeps_in(walks);
        EXPECT_TRUE(threads == 0 || sleeps == 0 || kernel_lacks("vma-locks")) << sleeps;
    }
    mappers.clear();

    watch.read();
    EXPECT_EQ(count_acceptable(watch.stacks), 2 * walks);
}

TEST(Neighbours, InStressNgLeaveItsStacksComplete) {
    Watch watch({.ring_size = 16 << 20}, {});
    follow_programs(watch.session, "cpu-clock");
    const Outcome stressed = run({"stress-ng", "--vma", "1", "--timeout", "3", "--quiet"});
    ASSERT_EQ(stressed.status, 0) << stressed;

    watch.read();
    // stress-ng kills its threads and frees their memory with process_mrelease(), which may come
    // before a thread's last walk.
    std::map<std::uint32_t, std::uint64_t> last_cookies;
    for (const client::Stack &stack : watch.stacks)
        last_cookies[stack.tid] = stack.cookie;
    std::erase_if(watch.stacks, [&](const auto &stack) {
        return stack.end == End::task_gone ||
               (stack.end == End::unreadable_stack && stack.cookie == last_cookies.at(stack.tid));
    });
    ASSERT_GT(watch.stacks.size(), 200U);
    EXPECT_GE(100 * count_acceptable(watch.stacks), 99 * watch.stacks.size());
}

} // namespace
} // namespace ustack::test
