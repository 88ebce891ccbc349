// SPDX-License-Identifier: GPL-2.0-only
// Whatever the module remembers of a mapping or a file, it notices when that goes stale.
#include "base/text.hpp"
#include "elf/elf_file.hpp"
#include "watch.hpp"

#include <list>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <thread>

namespace ustack::test {
namespace {

namespace fs = std::filesystem;

class Caches : public testing::Test {
protected:
    Caches() { Relay::install(256, path); }

    // Walks through `relay`, and expects the names and tables of the given build.
    void expect_walk(const Relay &relay, int frame_size, const std::string &name) {
        const client::Stack stack = watch.stack_of(std::cref(relay));
        const client::Frame &frame = relay.frame_in(stack);
        const client::Object *object = frame.object;
        ASSERT_EQ(stack.end, End::complete);
        // Another build's rule can find a stale return address, and still end complete.
        const auto found_caller = (&frame)[1].address;
        EXPECT_EQ(found_caller, caller.value_or(found_caller));
        caller = found_caller;
        EXPECT_EQ(object->path, name);
        EXPECT_EQ(to_hex(object->build_id),
                  must(elf::File::open(Relay::build(frame_size))).build_id());
    }

    // Pages that are already there take stores without a fault, so on tmpfs no time changes.
    static void store_through_mapping(const Fd &file, int frame_size) {
        const std::string bytes = must(read_file(Relay::build(frame_size)));
        void *map = mmap(nullptr, bytes.size(), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE,
                         file.get(), 0);
        ASSERT_NE(map, MAP_FAILED);
        bytes.copy(static_cast<char *>(map), bytes.size());
        munmap(map, bytes.size());
        std::this_thread::sleep_for(std::chrono::milliseconds(50));
    }

    TemporaryFolder folder;
    std::string path = folder / "relay.so";
    Watch watch;
    std::optional<decltype(client::Frame::address)> caller;
};

TEST_F(Caches, BuildEachChunkOnce) {
    const Relay relay(path);
    std::vector<ustack_status> after;
    // One call site, since a second might lie in another chunk of this program.
#pragma GCC unroll 1
    while (after.size() < 2) {
        expect_walk(relay, 256, path);
        after.push_back(counters());
    }
    EXPECT_EQ(after[1].chunks_built, after[0].chunks_built);
    EXPECT_EQ(after[1].direct_lookups, after[0].direct_lookups);
}

TEST_F(Caches, SeeARenameAndAnUnlink) {
    const Relay relay(path);
    expect_walk(relay, 256, path);
    fs::rename(path, folder / "renamed.so");
    expect_walk(relay, 256, folder / "renamed.so");
    fs::remove(folder / "renamed.so");
    expect_walk(relay, 256, folder / "renamed.so (deleted)");
}

TEST_F(Caches, SeeAFolderAboveTheFileRenamed) {
    fs::create_directory(folder / "old");
    Relay::install(256, folder / "old/relay.so");
    const Relay relay(folder / "old/relay.so");
    expect_walk(relay, 256, folder / "old/relay.so");
    fs::rename(folder / "old", folder / "new");
    expect_walk(relay, 256, folder / "new/relay.so");
}

TEST_F(Caches, SeeAMountMovedAndDetached) {
    // A mount can move only from under a private one.
    const TemporaryMount outer(folder / "outer");
    ASSERT_EQ(mount(nullptr, outer.path().c_str(), nullptr, MS_PRIVATE, nullptr), 0);
    const TemporaryMount inner(outer.path() + "/old");
    const std::string moved = outer.path() + "/new";
    Relay::install(256, inner.path() + "/relay.so");
    const Relay relay(inner.path() + "/relay.so");
    fs::create_directory(moved);
    for (int warm = 0; warm < 2; warm++)
        expect_walk(relay, 256, inner.path() + "/relay.so");

    ASSERT_EQ(mount(inner.path().c_str(), moved.c_str(), nullptr, MS_MOVE, nullptr), 0);
    for (int warm = 0; warm < 2; warm++)
        expect_walk(relay, 256, moved + "/relay.so");
    ASSERT_EQ(umount2(moved.c_str(), MNT_DETACH), 0);
    expect_walk(relay, 256, "/relay.so");
}

TEST_F(Caches, TellTwoNamesOfOneFileApart) {
    fs::create_hard_link(path, folder / "link.so");
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    for (const std::string &name : {path, folder / "link.so", path})
        expect_walk(Relay(name), 256, name);
}

TEST_F(Caches, SeeAnotherLibraryAtTheSameAddress) {
    for (const int frame_size : {256, 512, 256})
        expect_walk(Relay(Relay::build(frame_size)), frame_size, Relay::build(frame_size));
}

// A first walk looks every rule up anyway, so only later rounds meet the other library's.
TEST_F(Caches, KeepTwoLibrariesRulesForOneOffsetApart) {
    const Relay small(Relay::build(256));
    const Relay large(Relay::build(512));
    for (int round = 0; round < 4; round++) {
        expect_walk(small, 256, Relay::build(256));
        expect_walk(large, 512, Relay::build(512));
    }
}

TEST_F(Caches, SeeARewriteOfTheSameSizeAndModificationTime) {
    expect_walk(Relay(path), 256, path);
    const auto size = fs::file_size(path);
    const auto time = fs::last_write_time(path);
    Relay::install(512, path);
    fs::last_write_time(path, time);
    ASSERT_EQ(fs::file_size(path), size);
    expect_walk(Relay(path), 512, path);
}

TEST_F(Caches, KeepNothingFromAFileThatIsMappedForWriting) {
    const size_t size = fs::file_size(path);
    const Fd file = must(open_file(path, O_RDWR));
    void *map = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
    ASSERT_NE(map, MAP_FAILED);
    for (const int frame_size : {256, 512, 256}) {
        must(read_file(Relay::build(frame_size))).copy(static_cast<char *>(map), size);
        expect_walk(Relay(path), frame_size, path);
    }
    munmap(map, size);
}

TEST_F(Caches, SeeAMemfdRewrittenThroughAMapping) {
    const Fd file(memfd_create("relay", 0));
    must(write_all(file.get(), must(read_file(path)), "memfd"));
    for (const int frame_size : {256, 512}) {
        store_through_mapping(file, frame_size);
        expect_walk(Relay(text("/proc/self/fd/{}", file.get())), frame_size,
                    "/memfd:relay (deleted)");
    }
}

TEST_F(Caches, SeeAFileOnTmpfsRewrittenWhileItStaysOpen) {
    const Fd file = must(open_file(path, O_RDWR));
    for (const int frame_size : {256, 512, 256}) {
        store_through_mapping(file, frame_size);
        expect_walk(Relay(path), frame_size, path);
    }
}

TEST_F(Caches, KeepTheTablesOfAFileOnDiskThatIsOpenForWritingUntilItIsWritten) {
    const TemporaryMount disk(folder / "disk");
    const Outcome mounted = run_shell(
        text("cd '{}'; truncate -s 8M image; busybox mke2fs -F -I 256 -b 4096 image 2048; "
             "modprobe loop; modprobe ext4; umount disk; mount -t ext4 -o loop image disk",
             folder.path()));
    ASSERT_EQ(mounted.status, 0) << mounted;
    // This file system's times are in whole seconds.
    const auto settle = [] { std::this_thread::sleep_for(std::chrono::milliseconds(1100)); };
    const std::string library = disk.path() + "/relay.so";
    const Fd file = must(open_file(library, O_RDWR | O_CREAT));
    for (const int frame_size : {256, 512}) {
        lseek(file.get(), 0, SEEK_SET);
        must(write_all(file.get(), must(read_file(Relay::build(frame_size))), library));
        settle();
        const Relay relay(library);
        expect_walk(relay, frame_size, library);
        const std::uint64_t before = counters().direct_lookups;
        expect_walk(relay, frame_size, library);
        EXPECT_EQ(counters().direct_lookups, before);
    }
    store_through_mapping(file, 256);
    settle();
    expect_walk(Relay(library), 256, library);
}

// All of them have their code at the same offsets.
TEST_F(Caches, HoldTheRulesOfManyLibrariesAtOnce) {
    std::list<std::pair<std::string, Relay>> relays;
    for (int i = 0; i < 100; i++) {
        const std::string copy = folder / text("{}.so", i);
        fs::copy_file(path, copy);
        relays.emplace_back(copy, copy);
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    ustack_status before{};
    for (int round = 0; round < 4; round++) {
        before = counters();
        for (const auto &[name, relay] : relays)
            expect_walk(relay, 256, name);
    }
    const ustack_status after = counters();
    EXPECT_LT(after.rule_cache_misses - before.rule_cache_misses, relays.size());
    EXPECT_EQ(after.rule_cache_hits + after.rule_cache_misses, after.frames);
}

TEST_F(Caches, PinNoFileSystem) {
    for (const int frame_size : {256, 512}) {
        const TemporaryMount mount_point(folder / "mount");
        const std::string library = mount_point.path() + "/relay.so";
        Relay::install(frame_size, library);
        expect_walk(Relay(library), frame_size, library);
        const std::uint64_t objects = counters().objects;
        ASSERT_EQ(umount(mount_point.path().c_str()), 0);
        EXPECT_EQ(counters().objects, objects - 1);
    }
}

TEST_F(Caches, GiveWayToDirectLookupsWithNoBudget) {
    const Parameter budget("table_budget", 0);
    const ustack_status before = counters();
    expect_walk(Relay(path), 256, path);
    const ustack_status after = counters();
    EXPECT_GT(after.direct_lookups, before.direct_lookups);
    EXPECT_EQ(after.chunks_built, before.chunks_built);
}

TEST_F(Caches, EvictIdleTablesToMakeRoom) {
    expect_walk(Relay(path), 256, path);
    const ustack_status before = counters();
    const Parameter budget("table_budget", before.table_bytes);

    // Eviction takes an idle second and a grace period.
    for (int round = 0; round < 600 && counters().chunks_evicted == before.chunks_evicted;
         round++) {
        const std::string other = folder / text("{}.so", round);
        Relay::install(512, other);
        expect_walk(Relay(other), 512, other);
        ASSERT_LE(counters().table_bytes, before.table_bytes);
    }
    EXPECT_GT(counters().chunks_evicted, before.chunks_evicted);
}

} // namespace
} // namespace ustack::test
