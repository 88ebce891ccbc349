// SPDX-License-Identifier: GPL-2.0-only
// The verify and status commands as their users meet them.
#include "verification.hpp"

namespace ustack::test {
namespace {

using testing::HasSubstr;

void expect_refusal(const Outcome &outcome, const std::string &words) {
    EXPECT_EQ(outcome.status, 2) << outcome;
    EXPECT_THAT(outcome.err, HasSubstr(words));
}

Outcome run_without(const std::string &capabilities, const Words &arguments) {
    Words command{"setpriv", "--bounding-set", capabilities, staged("bin/ustack")};
    command.append_range(arguments);
    return run(command);
}

TEST(VerifyCommand, JsonHasTheSummaryAloneAndTheCommandWritesToStandardError) {
    const Verification run =
        run_verify({"-e", "syscalls:sys_enter_write"}, {"sh", "-c", "echo hello; exit 3"});
    EXPECT_EQ(run.outcome.status, 0);
    EXPECT_EQ(run.outcome.err, "hello\n");
    EXPECT_THAT(run.findings, testing::IsEmpty());
    for (const char *field : {"stacks", "agree", "complete"})
        EXPECT_EQ(run.count(field), 1U) << field;
    for (const char *field : {"mismatches", "guessed", "lost"})
        EXPECT_EQ(run.count(field), 0U) << field;
    EXPECT_EQ(run.summary.at("ends"), Json({{"complete", 1}}));
    EXPECT_GT(run.summary.at("rule_sources").at("eh_frame"), 0);
    EXPECT_EQ(run.count("command_status"), 3U);
}

TEST(VerifyCommand, RunThatComparesNoStackIsUnusable) {
    expect_refusal(run_ustack({"verify", "-e", probe_event, "--", "true"}),
                   "no stack was compared");
}

TEST(VerifyCommand, WrongUsageNamesItsCause) {
    expect_refusal(run_ustack({"verify", "--", "/no/such/program"}), "cannot run /no/such/program");
    expect_refusal(run_ustack({"verify", "--step", "--", "/no/such/program"}), "cannot run");
    expect_refusal(run_ustack({"verify", "-e", "no:such", "--", "true"}),
                   "unknown tracepoint no:such");
    expect_refusal(run_ustack({"verify", "--sources", "orc", "--", "true"}), "orc");
    expect_refusal(run_ustack({"verify", "--max-depth", "8193", "--", "true"}), "8192");
    expect_refusal(run_ustack({"verify", "--max-steps", "9", "--", "true"}), "--step");
    expect_refusal(run_ustack({"verify", "--accept", "/no/such/file", "--", "true"}),
                   "/no/such/file");
}

TEST(VerifyCommand, TerminationGoesToTheCommandAndTheSummaryStillComes) {
    const Verification run = run_verify({"-e", "syscalls:sys_enter_write"},
                                        {"sh", "-c", "echo; kill $PPID; exec sleep 600"});
    EXPECT_EQ(run.count("stacks"), 1U);
    EXPECT_EQ(run.count("command_status"), 128U + SIGTERM);
}

TEST(VerifyCommand, ProgramFinishesUnderAnyRate) {
    expect_clean(run_verify({"-F", "20000"}, {program("calls_static")}));
}

TEST(VerifyCommand, MissingCapabilityIsNamed) {
    expect_refusal(run_without("-perfmon,-sys_admin", {"verify", "--", "true"}), "CAP_PERFMON");
    expect_refusal(run_without("-sys_ptrace", {"verify", "--", "true"}), "CAP_SYS_PTRACE");
}

TEST(StatusCommand, ShowsCountersThatMove) {
    const Json before = run_ustack({"status", "--json"}).json_lines().at(0);
    EXPECT_EQ(before.at("usable"), true);
    expect_clean(run_verify({"-e", probe_event}, {program("probed")}));
    const Json after = run_ustack({"status", "--json"}).json_lines().at(0);
    // The probe's, and the one that holds the task after execve until it may be traced.
    EXPECT_EQ(after.at("walks"), before.at("walks").get<std::uint64_t>() + 2);
    EXPECT_THAT(run_ustack({"status"}).out, HasSubstr("loaded and usable"));
}

// Other tests believe this list, so a wrong entry would excuse them.
TEST(StatusCommand, ListsOnlyWhatTheKernelLacks) {
    const bool has_btf = std::filesystem::exists("/sys/kernel/btf/vmlinux");
    std::vector<std::string> expected;
    if (!has_btf)
        expected = {"bpf", "kernel-btf"};
    if (run({"uname", "-r"}).out.starts_with("6.1.")) {
        expected.insert(expected.end(), {"vma-locks", "mm-version", "perf-security", "perf-dwarf"});
        if (has_btf)
            expected.emplace_back("kfunc");
    }
    const Json status = run_ustack({"status", "--json"}).json_lines().at(0);
    std::vector<std::string> listed;
    for (const auto &item : status.at("lacks").items())
        listed.push_back(item.key());
    EXPECT_THAT(listed, testing::UnorderedElementsAreArray(expected));
    EXPECT_EQ(status.at("bpf") != "none", has_btf);
    EXPECT_EQ(run_ustack({"status"}).out.contains("What this kernel lacks"), !expected.empty());
}

TEST(StatusCommand, SaysWhatIsMissing) {
    const Outcome refused = run_without("-perfmon,-sys_admin", {"status", "--json"});
    expect_refusal(refused, "CAP_PERFMON");
    EXPECT_EQ(refused.json_lines().at(0).at("problem"), "not-permitted");

    const auto with_empty = [](const std::string &folders, const std::string &then = ":") {
        return run({"unshare", "--mount", "sh", "-ec",
                    "for folder in " + folders + "; do mount -t tmpfs none $folder; done; " + then +
                        "; exec $0 status",
                    staged("bin/ustack")});
    };
    expect_refusal(with_empty("/dev"), "is loaded, but /dev/ustack is missing");
    expect_refusal(with_empty("/dev /sys"), "modprobe ustack");
    expect_refusal(with_empty("/dev", "touch /dev/ustack"), "does not speak ustack's ABI");
    expect_refusal(with_empty("/dev /sys", "mkdir -p /sys/module/module/parameters; "
                                           "echo Y >/sys/module/module/parameters/sig_enforce"),
                   "signature");
    expect_refusal(with_empty("/dev /sys /boot",
                              "printf '\\nCONFIG_64BIT=y\\nCONFIG_FSNOTIFY=y\\n' "
                              ">/boot/config-$(uname -r)"),
                   "needs a kernel with CONFIG_PERF_EVENTS CONFIG_EVENT_TRACING CONFIG_PROC_FS");
    expect_refusal(with_empty("/dev /sys", "setarch --uname-2.6 $0 status"), "is too old");
}

} // namespace
} // namespace ustack::test
