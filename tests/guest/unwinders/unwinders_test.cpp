// SPDX-License-Identifier: GPL-2.0-only
// Each unwinder other than the module, sampled and stepped, and unwinders that misbehave.
#include "support/test.hpp"

namespace ustack::test {
namespace {

// On s390x, libunwind 1.8.1 finds no tables in another process, even with its own accessors.
#ifdef __s390x__
constexpr std::array libraries{"libdw"};
#else
constexpr std::array libraries{"libunwind", "libdw"};
#endif

using Json = nlohmann::json;
using Words = std::vector<std::string>;
using testing::HasSubstr;

constexpr const char *in_bodies = "-esyscalls:sys_enter_getsid";
constexpr const char *example = "examples/frame_pointers.so";
constexpr const char *faulty = "programs/faulty_unwinder.so";

// Older s390x kernels have only perf's weak, empty default.
bool kernel_walks_user_stacks() {
    static const bool walks =
        run({"grep", "-q", " W perf_callchain_user$", "/proc/kallsyms"}).status != 0;
    return walks;
}

// Those of the unwinders that follow frame pointers on this kernel.
Words usable(Words names) {
    if (!kernel_walks_user_stacks())
        std::erase_if(names,
                      [](const auto &name) { return name.starts_with("perf") || name == "bpf"; });
    return names;
}

struct Judged {
    Outcome outcome;
    std::vector<Json> findings;
    Json summary;

    // As in "status 0: 2 whole, 0 short, 0 wrong".
    [[nodiscard]] std::string counts() const {
        return text("status {}: {} whole, {} short, {} wrong", outcome.status,
                    summary.value("whole", -1), summary.value("short", -1),
                    summary.value("wrong", -1));
    }
};

class Unwinders : public testing::Test {
protected:
    static void SetUpTestSuite() { ASSERT_EQ(run({"rmmod", "ustack"}).status, 0); }
    static void TearDownTestSuite() { ASSERT_EQ(run({"modprobe", "ustack"}).status, 0); }

    [[nodiscard]] Judged judge(const std::string &unwinder, const Words &options,
                               const std::string &program, const std::string &fault = "") const {
        Words command{"env",
                      "FAULT=" + fault,
                      staged("bin/ustack"),
                      "verify",
                      "--json",
                      "--replay-dir",
                      replays_.path(),
                      "--unwinder",
                      unwinder.contains('/') ? staged(unwinder) : unwinder};
        command.append_range(options);
        command.append_range(Words{"--", staged("programs/" + program)});
        Judged judged{run(command)};
        judged.findings = judged.outcome.json_lines();
        judged.summary = Json::object();
        if (!judged.findings.empty()) {
            judged.summary = judged.findings.back();
            judged.findings.pop_back();
        }
        return judged;
    }

private:
    TemporaryFolder replays_;
};

TEST_F(Unwinders, FramePointersAreWholeInFunctionBodies) {
    for (const std::string &name : usable({"perf", "perf-immediate", "bpf", example})) {
        const Judged judged = judge(name, {in_bodies}, "nested_fp");
        EXPECT_EQ(judged.counts(), "status 0: 2 whole, 0 short, 0 wrong") << name << judged.outcome;
        EXPECT_EQ(judged.summary.at("unwinder").at("sources"), Json({"fp"})) << name;
    }
    if (!kernel_walks_user_stacks()) {
        EXPECT_EQ(judge("perf", {in_bodies}, "nested_fp").findings.at(0).at("reason"),
                  "the stack has no frames");
    }
}

TEST_F(Unwinders, FramePointersSkipACallerAtAFunctionsFirstInstruction) {
    for (const std::string &name : usable({"perf", "bpf", example})) {
        const Judged judged = judge(name, {"--step"}, "nested_fp");
        EXPECT_EQ(judged.outcome.status, 1) << name << judged.outcome;
        EXPECT_GT(judged.summary.at("whole"), 10) << name;
        // Only the call that exits has no deferred call chain to judge.
        EXPECT_LE(judged.summary.at("unchecked"), 1) << name;
        Words skipping;
        for (const Json &at : judged.summary.at("wrong_instructions")) {
            if (at.at("symbol_offset") == "0x0" && at.at("reason") == "a frame is skipped")
                skipping.push_back(at.at("symbol"));
        }
        EXPECT_THAT(skipping, testing::IsSupersetOf({"inner", "leaf"})) << name << judged.outcome;
    }
}

TEST_F(Unwinders, WrongStackComesWithItsInstructionItsRowAndAReplayFile) {
    const Judged judged = judge(usable({"perf-immediate", example}).front(),
                                {"--step", "--function", "inner", "--max-steps", "1"}, "nested_fp");
    ASSERT_EQ(judged.counts(), "status 1: 0 whole, 0 short, 1 wrong") << judged.outcome;
    const Json &finding = judged.findings.at(0);
    const Json &truth = finding.at("shadow").at("frames");
    EXPECT_EQ(truth.at(1).at("symbol"), "outer");
    EXPECT_EQ(finding.at("kernel").at("frames").at(1).at("address"), truth.at(2).at("address"));

    const Json &instruction = finding.at("instruction");
    const std::string file = must(read_file(instruction.at("path")));
    const std::size_t offset = std::stoul(instruction.at("offset").get<std::string>(), nullptr, 16);
    EXPECT_THAT(instruction.at("bytes").get<std::string>(),
                testing::StartsWith(
                    text("{:02x} {:02x}", file.at(offset) & 0xff, file.at(offset + 1) & 0xff)));
    EXPECT_THAT(judged.outcome.err,
                testing::AllOf(HasSubstr("inner+0x0 in"), HasSubstr("row at frame 0: cfa=sp")));

    const Outcome replayed = run_ustack({"replay", finding.at("replay")});
    EXPECT_THAT(replayed.out, testing::AllOf(HasSubstr("kernel: differs at #1"),
                                             HasSubstr("oracle: the same frames")));
}

TEST_F(Unwinders, PerfFailsWithoutFramePointers) {
    const Judged judged = judge("perf", {in_bodies}, "nested_nofp");
    EXPECT_EQ(judged.outcome.status, 1) << judged.outcome;
    EXPECT_EQ(judged.summary.at("stacks"), 2);
    EXPECT_EQ(judged.summary.at("whole"), 0);
}

TEST_F(Unwinders, PerfDefersWhereTheKernelCan) {
    const bool can_defer =
        run({"grep", "-q", "unwind_deferred_request", "/proc/kallsyms"}).status == 0;
    EXPECT_EQ(judge("perf", {in_bodies}, "nested_fp").summary.at("unwinder").at("name"),
              can_defer ? "perf-deferred" : "perf-immediate");
    const Judged judged = judge("perf-deferred", {in_bodies}, "nested_fp");
    EXPECT_EQ(judged.outcome.status, can_defer ? 0 : 2) << judged.outcome;
    EXPECT_EQ(judged.summary.value("unsupported", "").contains("CONFIG_UNWIND_USER"), !can_defer);
}

TEST_F(Unwinders, LibrariesAreWholeAtEveryInstruction) {
    for (const char *name : libraries) {
        const Judged judged = judge(name, {"--step"}, "nested_nofp");
        EXPECT_EQ(judged.outcome.status, 0) << name << judged.outcome;
        EXPECT_GT(judged.summary.at("whole"), 20) << name;
        EXPECT_EQ(judged.summary.at("whole"), judged.summary.at("stacks")) << name;
    }
}

TEST_F(Unwinders, StackThatMeetsTheDepthLimitIsShort) {
    // The two stacks have four and three frames.
    for (const std::string &name : usable({"perf", "libdw"}))
        EXPECT_EQ(judge(name, {in_bodies, "--max-depth", "3"}, "nested_fp").counts(),
                  "status 0: 1 whole, 1 short, 0 wrong")
            << name;
}

TEST_F(Unwinders, ThreadsAndChildrenAreSampledAndNoticeNothing) {
    for (const char *name : libraries) {
        const Judged judged = judge(name, {"-esyscalls:sys_enter_epoll_pwait"}, "undisturbed");
        EXPECT_EQ(judged.counts(), "status 0: 2 whole, 0 short, 0 wrong") << name << judged.outcome;
        EXPECT_EQ(judged.summary.at("command_status"), 0) << name;
    }
    const Judged judged = judge("perf", {"-epage-faults,cpu-clock", "-F200"}, "undisturbed");
    EXPECT_GT(judged.summary.at("stacks"), 5) << judged.outcome;
    EXPECT_EQ(judged.summary.at("command_status"), 0);
}

TEST_F(Unwinders, OneThatBreaksFailsAndTheProgramRunsOn) {
    const std::map<std::string, std::string> messages{{"crash", "crashed with SIGSEGV"},
                                                      {"exit", "exited with status 3"},
                                                      {"overflow", "returned 1025 frames"},
                                                      {"negative", "returned -1 frames"}};
    for (const auto &[fault, message] : messages) {
        const Judged judged =
            judge(faulty, {fault == "crash" ? "--step" : in_bodies}, "nested_fp", fault);
        EXPECT_EQ(judged.counts(), "status 1: 0 whole, 0 short, 0 wrong") << judged.outcome;
        EXPECT_THAT(judged.summary.at("failure").get<std::string>(), HasSubstr(message));
        EXPECT_THAT(judged.outcome.err, HasSubstr(message));
        EXPECT_EQ(judged.summary.at("command_status"), 0);
    }
}

TEST_F(Unwinders, OneThatHangsFailsAndTheProgramRunsOn) {
    const Judged judged =
        judge(faulty, {in_bodies, "--unwinder-timeout", "3"}, "nested_fp", "hang");
    EXPECT_EQ(judged.outcome.status, 1) << judged.outcome;
    EXPECT_EQ(judged.summary.at("failure"), "the unwinder gave no answer in 3 s");
    EXPECT_EQ(judged.summary.at("command_status"), 0);
}

TEST_F(Unwinders, UselessStacksFail) {
    for (const char *fault : {"false-frame", "empty"})
        EXPECT_EQ(judge(faulty, {in_bodies}, "nested_fp", fault).counts(),
                  "status 1: 0 whole, 0 short, 2 wrong")
            << fault;
    const Judged judged = judge(faulty, {in_bodies}, "nested_fp", "pc-only");
    EXPECT_EQ(judged.counts(), "status 1: 0 whole, 2 short, 0 wrong");
    EXPECT_THAT(judged.outcome.err, HasSubstr("no stack has more than the PC"));
    EXPECT_EQ(judged.summary.at("unwinder"), Json({{"name", staged(faulty)},
                                                   {"sources", {"sframe"}},
                                                   {"every_instruction", false},
                                                   {"signal_frames", true},
                                                   {"max_depth", 7}}));
}

TEST_F(Unwinders, RefusalsNameTheirCauseAndTellAMissingFeatureFromAnError) {
    const auto expect_refusal = [](const Judged &judged, const char *words, bool is_unsupported) {
        EXPECT_EQ(judged.outcome.status, 2) << judged.outcome;
        EXPECT_THAT(judged.outcome.err, HasSubstr(words));
        EXPECT_EQ(judged.summary.contains("unsupported"), is_unsupported) << words;
    };
    expect_refusal(judge("ustack", {}, "nested_fp"), "module is not loaded", true);
    expect_refusal(judge(faulty, {}, "nested_fp", "refuse"), "cannot work here", true);
    expect_refusal(judge(faulty, {}, "nested_fp", "version"), "version 99", false);
    expect_refusal(judge(faulty, {}, "nested_fp", "crash-on-load"), "SIGABRT", false);
    expect_refusal(judge("no/such.so", {}, "nested_fp"), "no/such.so", false);
    expect_refusal(judge("orc", {}, "nested_fp"), "unknown unwinder 'orc'", false);
    expect_refusal(judge("perf", {"--sources", "fp"}, "nested_fp"), "--sources", false);
}

} // namespace
} // namespace ustack::test
