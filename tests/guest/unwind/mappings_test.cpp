// SPDX-License-Identifier: GPL-2.0-only
// Frames name the file that is mapped, whatever has become of its path.
#include "client/device.hpp"
#include "verification.hpp"

namespace ustack::test {
namespace {

// Above probe().
constexpr std::size_t plugin_frame = 1;

class Mappings : public testing::Test {
protected:
    Mappings() {
        std::filesystem::copy(program("plugin.so"), path);
        std::filesystem::copy(program("plugin_other.so"), other_path);
    }

    Verification run(const std::string &scenario, const std::string &other) const {
        return run_chains({program("mappings"), scenario, path, other});
    }

    // The script runs in a mount namespace of its own, in the folder, with the program as $0.
    Verification run_unshared(const std::string &script) const {
        return run_chains({"unshare", "--mount", "sh", "-ec", "cd " + folder.path() + "; " + script,
                           program("mappings")});
    }

    static void expect_plugin(const Chain &chain, const std::string &seen_as,
                              const std::string &build_id) {
        EXPECT_EQ(chain.column("path").at(plugin_frame), seen_as);
        EXPECT_EQ(chain.column("build_id").at(plugin_frame), build_id);
    }

    void expect_after(const Verification &result, const std::string &seen_as,
                      const std::string &build_id) const {
        expect_whole(result, {"before", "after"});
        expect_plugin(result.chain("before"), path, id);
        expect_plugin(result.chain("after"), seen_as, build_id);
    }

    TemporaryFolder folder;
    std::string path = folder / "plugin.so";
    std::string other_path = folder / "other.so";
    std::string id = build_id_of(program("plugin.so"));
    std::string other_id = build_id_of(program("plugin_other.so"));
};

TEST_F(Mappings, Deleted) {
    expect_after(run("deleted", ""), path + " (deleted)", id);
}

TEST_F(Mappings, DeletedBeforeItsFirstStack) {
    const Verification result = run("deleted_unseen", "");
    expect_whole(result, {"before"});
    expect_plugin(result.chain("before"), path + " (deleted)", id);
}

TEST_F(Mappings, ReplacedKeepsTheOldBuildId) {
    expect_after(run("replaced", other_path), path + " (deleted)", id);
}

TEST_F(Mappings, Renamed) {
    expect_after(run("renamed", other_path), other_path, id);
}

TEST_F(Mappings, AnotherLibraryLoadedAtTheSameAddress) {
    const Verification result = run("reloaded", other_path);
    expect_after(result, other_path, other_id);
    const auto base = [&](const std::string &name) {
        const Chain &chain = result.chain(name);
        return std::stoull(chain.column("address").at(plugin_frame), nullptr, 0) -
               std::stoull(chain.column("offset").at(plugin_frame), nullptr, 0);
    };
    EXPECT_EQ(base("before"), base("after"));
}

TEST_F(Mappings, RewrittenInPlaceAtTheSameSize) {
    ASSERT_EQ(std::filesystem::file_size(path), std::filesystem::file_size(other_path));
    expect_after(run("rewritten", other_path), path, other_id);
}

TEST_F(Mappings, PathIsRelativeToTheProcesssRoot) {
    expect_after(run("chroot", folder.path()), "/plugin.so", id);
}

TEST_F(Mappings, Memfd) {
    const Verification result = run("memfd", "");
    expect_whole(result, {"before"});
    expect_plugin(result.chain("before"), "/memfd:plugin (deleted)", id);
}

TEST_F(Mappings, AnyBytesInAPath) {
    const std::string odd = folder / "a b\n\"\\012\x1b[31m.so";
    expect_after(run("renamed", odd), odd, id);
}

TEST_F(Mappings, OverlayInANamespaceHidesAnotherBuildAtTheSamePath) {
    const Verification result = run_unshared(
        "mkdir layers merged; cp other.so merged/plugin.so; mount -t tmpfs none layers; "
        "mkdir layers/lower layers/upper layers/work; cp plugin.so layers/lower; "
        "mount -t overlay -o lowerdir=layers/lower,upperdir=layers/upper,workdir=layers/work "
        "none merged; $0 plain $PWD/merged/plugin.so");
    expect_whole(result, {"before"});
    expect_plugin(result.chain("before"), folder / "merged/plugin.so", id);
    EXPECT_EQ(build_id_of(folder / "merged/plugin.so"), other_id);
}

TEST_F(Mappings, NeitherSideKeepsAFilesystemBusy) {
    expect_whole(run_unshared("mkdir disk; mount -t tmpfs none disk; cp plugin.so disk; "
                              "$0 plain disk/plugin.so; umount disk"),
                 {"before"});
}

TEST_F(Mappings, InAPidNamespace) {
    const Verification result = run_verify(
        {"-e", probe_event}, {"unshare", "--pid", "--fork", program("mappings"), "plain", path});
    expect_clean(result);
    EXPECT_EQ(result.count("complete"), 1U) << result;
}

TEST(ColdFiles, TablesThatAreNotInThePageCacheAreWaitedFor) {
    must(write_file("/proc/sys/vm/drop_caches", "3"));
    const std::uint64_t cold_reads = must(client::module_status()).cold_reads;
    const Verification run = run_verify(
        {"-e", "syscalls:sys_enter_write"},
        {"sqlite3", ":memory:", ".system sync; echo 3 >/proc/sys/vm/drop_caches", "select 1"});
    expect_clean(run);
    EXPECT_EQ(run.count("complete"), run.count("stacks")) << run;
    EXPECT_GT(must(client::module_status()).cold_reads, cold_reads);
}

} // namespace
} // namespace ustack::test
