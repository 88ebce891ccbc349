// SPDX-License-Identifier: GPL-2.0-only
// Kernels and hosts that are not the harness's own.
#include "support/test.hpp"

namespace ustack::test {
namespace {

using testing::HasSubstr;

// What kbuild would say for a kernel with these headers and options.
Outcome check_requirements(const std::vector<std::string> &headers, const std::string &options) {
    const TemporaryFolder tree;
    std::filesystem::create_directories(tree / "include/linux");
    for (const std::string &header : headers)
        must(write_file(tree / ("include/linux/" + header), ""));
    return run({"sh", "-c",
                "env -u MAKEFLAGS make -s -f kmod/compat/requirements.mk --eval all: src=kmod "
                "SRCARCH=x86 KERNELRELEASE=5.15.0 CONFIG_MODULES=y srctree=\"$0\" "
                "$(printf '%s=y ' $(cat kmod/compat/required-options.txt)) " +
                    options,
                tree.path()});
}

TEST(Requirements, AnUnfitKernelIsNamedInOneLine) {
    const std::vector<std::string> recent{"maple_tree.h", "cleanup.h"};
    EXPECT_EQ(check_requirements(recent, "").status, 0);

    const Outcome old = check_requirements({"cleanup.h"}, "");
    EXPECT_THAT(old.err, HasSubstr("Linux 5.15.0 is too old: ustack needs 6.1"));
    const Outcome lacking = check_requirements(recent, "CONFIG_PERF_EVENTS= CONFIG_FSNOTIFY=");
    EXPECT_THAT(lacking.err, HasSubstr("with CONFIG_PERF_EVENTS CONFIG_FSNOTIFY."));
    for (const Outcome &outcome : {old, lacking}) {
        EXPECT_NE(outcome.status, 0);
        EXPECT_EQ(std::ranges::count(outcome.err, '\n'), 1) << outcome;
    }
}

// Neither setting can be undone, so each gets a guest. Secure Boot makes one or the other.
TEST(SecureBoot, StatusNamesTheRejectedSignature) {
    for (const std::string demand : {"echo 1 >/sys/module/module/parameters/sig_enforce",
                                     "echo integrity >/sys/kernel/security/lockdown"}) {
        const Outcome outcome =
            run({"vm/run", "--timeout", "300", "--", "sh", "-c",
                 "rmmod ustack; " + demand + "; modprobe ustack || ustack status --json"});
        ASSERT_EQ(outcome.status, 2) << outcome;
        const nlohmann::json status = outcome.json_lines().at(0);
        EXPECT_EQ(status.at("problem"), "signature-required");
        EXPECT_THAT(status.at("message").get<std::string>(),
                    HasSubstr("has rejected a module for having no signature"));
    }
}

TEST(HeadersWithoutVmlinux, TheRunningKernelsBtfGivesTheKfunc) {
    const TemporaryFolder folder;
    const Outcome built = run({"tests/host/vm/build-without-vmlinux", folder.path()});
    ASSERT_EQ(built.status, 0) << built;
    const auto in_guest = [&](const std::string &module, const std::string &command) {
        return run(
            {"vm/run", "--timeout", "300", "--module", folder / module, "--", "sh", "-c", command});
    };

    const Outcome with = in_guest("running.ko", "ustack status --json; "
                                                "/opt/ustack/examples/syscall_stacks 231 true");
    EXPECT_THAT(with.out, testing::ContainsRegex("\"bpf\": ?\"kfunc\"")) << with;
    EXPECT_THAT(with.out, HasSubstr("end=complete")) << with;

    EXPECT_THAT(built.err, HasSubstr("will lack BPF support: build it again once Linux"));
    const nlohmann::json without = in_guest("other.ko", "ustack status --json").json_lines().at(0);
    EXPECT_EQ(without.at("bpf"), "none");
    EXPECT_TRUE(without.at("lacks").contains("module-btf"));
}

TEST(OtherHosts, AptInstallsNothingOutsideDebian) {
    const TemporaryFolder folder;
    must(write_file(folder / "os-release", "ID=fedora\n"));
    const std::string script = R"(
        "$USTACK_GUEST_ROOTS/x86_64/root/usr/bin/busybox" mount --bind "$0" /etc/os-release
        toolchain/host-tools no-such-command:no-such-package)";
    const Outcome outcome =
        run({"unshare", "--map-root-user", "--mount", "sh", "-ec", script, folder / "os-release"});
    EXPECT_EQ(outcome.status, 2);
    EXPECT_THAT(outcome.err, HasSubstr("lacks the commands no-such-command;"));
}

} // namespace
} // namespace ustack::test
