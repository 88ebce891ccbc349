// SPDX-License-Identifier: GPL-2.0-only
// A session holds each new file for its reader, and nobody else finds it held.
#include "watch.hpp"

#include <dlfcn.h>
#include <linux/capability.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/syscall.h>
#include <thread>
#include <unistd.h>

namespace ustack::test {
namespace {

class HeldFiles : public testing::Test {
protected:
    explicit HeldFiles(std::uint32_t hold_ms = USTACK_MAX_HOLD_MS)
        : session(must(client::Session::open({.flags = USTACK_SETUP_FILES, .hold_ms = hold_ms}))) {
        Relay::install(256, path);
        client::Trigger trigger = must(client::parse_trigger(marker_event));
        trigger.flags |= USTACK_TRIGGER_INHERIT;
        must(session.add(trigger));
    }

    // Reads until the library is announced as held, and releases every other file.
    client::Object await_library() {
        std::optional<client::Object> library;
        const client::Handlers handlers{.object = [&](const client::Object &object) {
            if (object.held && object.path == path)
                library = object;
            else if (object.held)
                std::ignore = session.release_file(object);
        }};
        // The stack's other objects come after the library, so one round may be too few.
        const auto has_stack = [&] { return must(session.status()).pending == 0; };
        for (bool whole = false; !whole; must(session.read(handlers))) {
            whole = library && has_stack();
            must(session.wait(10));
        }
        return *library;
    }

    int call_library() const { return Relay(path)(), 0; }

    TemporaryFolder folder;
    TemporaryMount mount_point{folder / "mount"};
    std::string path = mount_point.path() + "/relay.so";
    client::Session session;
};

TEST_F(HeldFiles, OpenAfterTheirPathHasGone) {
    call_library();
    const client::Object library = await_library();
    std::filesystem::remove(path);
    ASSERT_EQ(umount2(mount_point.path().c_str(), MNT_DETACH), 0);

    EXPECT_EQ(must(read_all(must(session.open_file(library)).get(), path)),
              must(read_file(Relay::build(256))));
    must(session.release_file(library));
    EXPECT_EQ(session.open_file(library).error().code, ENOENT);
    EXPECT_EQ(must(session.status()).dropped_files, 0U);
}

TEST_F(HeldFiles, AreStaleOnceRewritten) {
    call_library();
    const client::Object library = await_library();
    Relay::install(512, path);
    EXPECT_EQ(session.open_file(library).error().code, ESTALE);
    EXPECT_EQ(session.release_file(library).error().code, ESTALE);
    EXPECT_EQ(umount(mount_point.path().c_str()), 0);
}

TEST_F(HeldFiles, KeepNoLockOfTheProgramsAlive) {
    {
        const Fd file = must(open_file(path, O_RDWR));
        ASSERT_EQ(flock(file.get(), LOCK_EX), 0);
        // Runs the library from a mapping of this very open file.
        const std::size_t size = std::filesystem::file_size(path);
        void *copy = mmap(nullptr, size, PROT_READ | PROT_EXEC, MAP_PRIVATE, file.get(), 0);
        ASSERT_NE(copy, MAP_FAILED);
        void *handle = dlopen(path.c_str(), RTLD_NOW);
        Dl_info loaded{};
        ASSERT_NE(dladdr(dlsym(handle, "relay"), &loaded), 0);
        const auto offset =
            static_cast<char *>(loaded.dli_saddr) - static_cast<char *>(loaded.dli_fbase);
        dlclose(handle);
        reinterpret_cast<void (*)(void (*)())>(static_cast<char *>(copy) + offset)(marker);
        munmap(copy, size);
    }
    const client::Object library = await_library();
    EXPECT_EQ(flock(must(open_file(path)).get(), LOCK_EX | LOCK_NB), 0);
    must(session.release_file(library));
}

TEST_F(HeldFiles, KeepTheirProcessFromEndingUntilTheyAreReleased) {
    const Parameter wait("wait_ms", 120000);
    for (const bool by_exec : {false, true}) {
        Relay::install(by_exec ? 512 : 256, path);
        Child child([&] { return call_library(), by_exec ? execlp("true", "true", nullptr) : 0; });
        const client::Object library = await_library();
        child.wait_until_in_state('D');
        must(session.release_file(library));
        EXPECT_EQ(child.wait(), 0);
    }
    EXPECT_EQ(umount(mount_point.path().c_str()), 0);
    EXPECT_EQ(must(session.status()).dropped_files, 0U);
}

TEST_F(HeldFiles, AreDroppedForAStalledReaderAndHeldAgainLater) {
    {
        const Parameter wait("wait_ms", 20);
        EXPECT_EQ(Child([&] { return call_library(); }).wait(), 0);
    }
    EXPECT_GT(must(session.status()).dropped_files, 0U);
    // Nobody waits for that reader a second time.
    const Parameter wait("wait_ms", 120000);
    Relay::install(512, folder / "other.so");
    EXPECT_EQ(Child([&] { return Relay(folder / "other.so")(), 0; }).wait(), 0);
    const client::Object dropped = await_library();
    EXPECT_EQ(session.open_file(dropped).error().code, ENOENT);

    call_library();
    const client::Object again = await_library();
    EXPECT_EQ(again.id, dropped.id);
    must(session.release_file(again));
    EXPECT_EQ(umount(mount_point.path().c_str()), 0);
}

TEST_F(HeldFiles, OfAnotherUserOpenOnlyForOneWhoMaySearchEveryFolder) {
    const Parameter wait("wait_ms", 120000);
    std::filesystem::permissions(folder.path(), std::filesystem::perms::all);
    const Child child([&] { return setuid(1000) == 0 ? call_library() : 1; });
    const client::Object library = await_library();
    std::jthread([&] {
        __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
        __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3]{};
        sets[CAP_TO_INDEX(CAP_PERFMON)] = {CAP_TO_MASK(CAP_PERFMON), CAP_TO_MASK(CAP_PERFMON)};
        ASSERT_EQ(syscall(SYS_capset, &header, sets), 0);
        EXPECT_EQ(session.open_file(library).error().code, EACCES);
    }).join();
    EXPECT_TRUE(session.open_file(library));
    must(session.release_file(library));
}

struct BrieflyHeldFiles : HeldFiles {
    BrieflyHeldFiles() : HeldFiles(20) {}
};

TEST_F(BrieflyHeldFiles, GoAtTheirDeadline) {
    call_library();
    for (int round = 0; round < 3000 && umount(mount_point.path().c_str()) != 0; round++)
        usleep(10000);
    EXPECT_FALSE(std::filesystem::exists(path));
    EXPECT_GT(must(session.status()).dropped_files, 0U);
}

} // namespace
} // namespace ustack::test
