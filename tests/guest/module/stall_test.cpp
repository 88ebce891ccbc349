// SPDX-License-Identifier: GPL-2.0-only
// A file that is slow, stalls or fails costs a bounded wait and one named stop.
#include "support/fuse_file.hpp"
#include "watch.hpp"

#include <thread>

namespace ustack::test {
namespace {

class ColdTables : public testing::Test {
protected:
    End walk() { return watch.stack_of(std::cref(relay)).end; }

    FuseFile file{must(read_file(Relay::build(256)))};
    Relay relay{file.path()};
    Watch watch;
};

TEST_F(ColdTables, AreReadByAWorker) {
    const Parameter wait("wait_ms", 30000);
    const ustack_status before = counters();
    EXPECT_EQ(walk(), End::complete);
    EXPECT_GT(counters().cold_reads, before.cold_reads);
}

TEST_F(ColdTables, ThatStallAreWaitedForOnceAndHarmNoOtherStack) {
    ASSERT_EQ(watch.stack_of(marker).end, End::complete);
    const ustack_status before = counters();
    file.set_mode(FuseFile::Mode::stall);
    for (int i = 0; i < 5; i++) {
        const client::Stack stack = watch.stack_of(std::cref(relay));
        EXPECT_EQ(stack.end, End::table_unavailable);
        EXPECT_EQ(stack.frames.back().object->path, file.path());
    }
    EXPECT_EQ(counters().cold_timeouts - before.cold_timeouts, 1U);
    EXPECT_EQ(watch.stack_of(marker).end, End::complete);

    file.set_mode(FuseFile::Mode::serve);
    for (int i = 0; i < 1000 && walk() != End::complete; i++)
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
    EXPECT_EQ(walk(), End::complete);
}

TEST_F(ColdTables, ThatFailAreTriedAgain) {
    const Parameter wait("wait_ms", 30000);
    file.set_mode(FuseFile::Mode::fail);
    EXPECT_EQ(walk(), End::table_unavailable);
    file.set_mode(FuseFile::Mode::serve);
    EXPECT_EQ(walk(), End::complete);
}

} // namespace
} // namespace ustack::test
