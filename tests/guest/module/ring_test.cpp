// SPDX-License-Identifier: GPL-2.0-only
// The ring wraps, wakes its reader, counts what it drops, and trusts nothing in itself.
#include "watch.hpp"

#include <poll.h>
#include <random>
#include <sys/mman.h>

namespace ustack::test {
namespace {

constexpr client::SessionOptions smallest{.ring_size = USTACK_MIN_RING_SIZE};

bool readable(int fd) {
    pollfd wanted{.fd = fd, .events = POLLIN};
    return poll(&wanted, 1, 0) == 1;
}

TEST(Ring, WrapsWithoutLoss) {
    Watch watch(smallest);
    for (int i = 0; i < 1000; i++) {
        marker();
        watch.read();
    }
    ASSERT_EQ(watch.stacks.size(), 1000U);
    for (const client::Stack &stack : watch.stacks) {
        ASSERT_EQ(stack.end, End::complete);
        ASSERT_EQ(stack.frames.back().address, watch.stacks.front().frames.back().address);
    }
}

TEST(Ring, IsReadableFromItsWakeUpLevel) {
    Watch watch({.wakeup_bytes = 8192});
    marker();
    EXPECT_FALSE(readable(watch.session.fd()));
    for (int i = 0; i < 50; i++)
        marker();
    EXPECT_TRUE(readable(watch.session.fd()));
    watch.read();
    EXPECT_FALSE(readable(watch.session.fd()));
}

TEST(Ring, CountsEveryRecordThatItDrops) {
    constexpr std::uint64_t calls = 2000;
    Watch watch(smallest);
    for (std::uint64_t i = 1; i < calls; i++)
        marker();
    watch.read();
    marker();
    watch.read();

    const ustack_session_status status = must(watch.session.status());
    EXPECT_GT(watch.lost.stacks, 0U);
    EXPECT_EQ(watch.events.size() + watch.lost.events, calls);
    EXPECT_EQ(watch.stacks.size() + watch.lost.stacks, calls);
    EXPECT_EQ(status.lost_events, watch.lost.events);
    EXPECT_EQ(status.lost_stacks, watch.lost.stacks);
    EXPECT_EQ(status.owed, calls);
    EXPECT_EQ(status.pending, 0U);
}

TEST(Ring, AnnouncesAnObjectAgainIfThatWasDropped) {
    const Relay relay(Relay::build(256));
    Watch watch(smallest);
    for (int i = 0; i < 2000; i++)
        marker();
    relay();
    const client::Stack stack = watch.stack_of(std::cref(relay));
    EXPECT_EQ(relay.frame_in(stack).object->path, Relay::build(256));
}

TEST(Ring, SurvivesAReaderThatScribbles) {
    const Fd device = must(client::open_device());
    ustack_setup setup{.ring_size = USTACK_MIN_RING_SIZE};
    ASSERT_EQ(ioctl(device.get(), USTACK_IOC_SETUP, &setup), 0);
    const client::Trigger event = must(client::parse_trigger(marker_event));
    ASSERT_EQ(
        control(device.get(), USTACK_IOC_ADD_TRIGGER,
                ustack_trigger{.type = event.type, .config = event.config, .period = 1, .cpu = -1}),
        0);
    void *map = mmap(nullptr, setup.map_size, PROT_READ | PROT_WRITE, MAP_SHARED, device.get(), 0);
    ASSERT_NE(map, MAP_FAILED);

    constexpr std::uint64_t calls = 500;
    std::mt19937_64 random(1);
    const std::span words(static_cast<std::uint64_t *>(map), setup.map_size / 8);
    for (std::uint64_t i = 0; i < calls; i++) {
        words[0] = random() >> (random() % 64);
        words[random() % words.size()] = random();
        marker();
    }
    munmap(map, setup.map_size);

    ustack_session_status status{};
    ASSERT_EQ(ioctl(device.get(), USTACK_IOC_SESSION_STATUS, &status), 0);
    EXPECT_EQ(status.events + status.lost_events, calls);
    EXPECT_EQ(status.stacks + status.lost_stacks, calls);
}

} // namespace
} // namespace ustack::test
