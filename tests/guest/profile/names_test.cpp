// SPDX-License-Identifier: GPL-2.0-only
// Names for code whose file is gone, replaced, elsewhere or absent.
#include "profile.hpp"

#include "elf/elf_file.hpp"

#include <csignal>

namespace ustack::test {
namespace {

namespace fs = std::filesystem;
using testing::Contains;
using testing::HasSubstr;
using testing::SizeIs;

using Names = Profile;

// A lingering program gets back the signal with which it ends the recording.
constexpr int lingered = 128 + SIGTERM;

std::string build_id_of(const std::string &name) {
    return must(elf::File::open(program(name))).build_id();
}

TEST_F(Names, AShortLivedProcessNeedsNeitherProcNorRoot) {
    record({"-e", on_getppid, "--", program("calls"), "1", "freeze"});
    fs::permissions(folder.path(), fs::perms::all);
    fs::permissions(path, fs::perms::all);
    const Outcome outcome = run({"setpriv", "--reuid=1000", "--regid=1000", "--clear-groups",
                                 staged("bin/ustack"), "report", "--format", "folded", "-i", path});
    EXPECT_THAT(outcome.out, HasSubstr(";main;original;innermost;getppid")) << outcome;
}

TEST_F(Names, AReplacedLibraryKeepsItsOwn) {
    fs::copy(program("plugin.so"), folder / "plugin.so");
    fs::copy(program("plugin_impostor.so"), folder / "new.so");
    const Samples samples = record({"-e", on_getppid, "--", program("loader"), "replace",
                                    folder / "plugin.so", folder / "new.so"},
                                   lingered);
    ASSERT_THAT(samples, SizeIs(1));
    EXPECT_EQ(samples[0]["end"], "complete");
    EXPECT_EQ(samples[0]["frames"][1]["build_id"], build_id_of("plugin.so"));
    EXPECT_EQ(samples[0]["frames"][1]["symbol"], "original");
    EXPECT_THAT(warnings, HasSubstr("plugin.so: refused"));
}

TEST_F(Names, AContainersFileAndNotTheOneOutside) {
    const std::string script =
        text(R"(cd '{}'; mkdir bin image empty; cp '{}' bin/tool; cp '{}' image/tool)",
             folder.path(), program("calls_impostor"), program("calls"));
    ASSERT_EQ(run_shell(script).status, 0);
    record(
        {"-e", on_getppid, "--", "unshare", "-m", "sh", "-ec",
         text("cd '{}'; mount -t overlay none -o lowerdir=image:empty bin; exec bin/tool 1 linger",
              folder.path())},
        lingered);
    const Samples samples = report({"--comm", "tool"});
    ASSERT_THAT(samples, SizeIs(1));
    EXPECT_EQ(samples[0]["frames"][2]["path"], folder / "bin/tool");
    EXPECT_EQ(samples[0]["frames"][2]["build_id"], build_id_of("calls"));
    EXPECT_EQ(samples[0]["frames"][2]["symbol"], "original");
    EXPECT_THAT(warnings, HasSubstr("bin/tool: refused"));
}

TEST_F(Names, AFileWithoutABuildIdIsNamedWhileRecording) {
    fs::copy(program("calls_without_id"), folder / "tool");
    record({"-e", on_getppid, "--", folder / "tool", "1", "linger"}, lingered);
    fs::remove(folder / "tool");
    const Samples samples = report();
    ASSERT_THAT(samples, SizeIs(1));
    EXPECT_EQ(samples[0]["frames"][2]["build_id"], nullptr);
    EXPECT_EQ(samples[0]["frames"][2]["symbol"], "original");
}

TEST_F(Names, GeneratedCodeOutlivesItsMap) {
    const int pid =
        record({"-e", on_getppid, "--", program("loader"), "jit"}, lingered).at(0)["pid"];
    ASSERT_TRUE(fs::remove(text("/tmp/perf-{}.map", pid)));
    const nlohmann::json frame = report().at(0)["frames"].at(0);
    EXPECT_EQ(frame["path"], nullptr);
    EXPECT_EQ(frame["symbol"], "generated stub");
    EXPECT_EQ(frame["symbol_origin"], "perf_map");
}

TEST_F(Names, AnAnonymousCopyOfTextGetsNone) {
    const Samples samples =
        record({"-e", on_getppid, "--", program("loader"), "copy", program("plugin.so")}, lingered);
    ASSERT_THAT(samples, SizeIs(1));
    const nlohmann::json &frame = samples[0]["frames"].at(1);
    EXPECT_EQ(frame["path"], nullptr);
    EXPECT_EQ(frame["symbol"], nullptr);
    EXPECT_TRUE(frame["rule_source"] == "fp" || samples[0]["end"] != "complete") << samples[0];
}

TEST_F(Names, TheVdso) {
    const Samples samples =
        record({"-e", "syscalls:sys_enter_clock_getres", "--", program("calls"), "0", "vdso"});
    ASSERT_THAT(samples, SizeIs(1));
    Words in_vdso;
    for (const auto &frame : samples[0]["frames"]) {
        if (frame["path"] == "[vdso]")
            in_vdso.push_back(frame["symbol"].dump());
    }
    EXPECT_THAT(in_vdso, Contains(HasSubstr("clock_getres"))) << samples[0];
}

} // namespace
} // namespace ustack::test
