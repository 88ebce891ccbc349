// SPDX-License-Identifier: GPL-2.0-only
// The kernel's own part of a stack: whole from any trigger, or marked as cut.
#include "tracing.hpp"

namespace ustack::test {
namespace {

using nlohmann::json;
using testing::Contains;
using testing::SizeIs;

class KernelFrames : public testing::Test {
protected:
    // Of a shell that writes `word` to the test module.
    std::vector<json> samples_at(const std::string &event, const std::string &word,
                                 std::size_t extra_frames) {
        const Setting nesting("/sys/module/ustack_contexts/parameters/nesting",
                              std::to_string(extra_frames));
        succeed({"ustack", "record", "-o", folder / "data", "-e", event, "--", "sh", "-c",
                 text("echo {} >/sys/kernel/debug/ustack_contexts", word)});
        return succeed({"ustack", "report", "-i", folder / "data", "--format", "json"})
            .json_lines();
    }

    static std::vector<json> names_in(const json &sample) {
        std::vector<json> names;
        for (const json &frame : sample["kernel_frames"])
            names.push_back(frame["symbol"]);
        return names;
    }

    void expect_whole_up_to_the_limit(const std::string &event, const std::string &word) {
        const std::vector<json> shallow = names_in(samples_at(event, word, 0).at(0));
        ASSERT_THAT(shallow, Contains("vfs_write"));
        for (const int excess : {0, 1}) {
            const json deep =
                samples_at(event, word, USTACK_MAX_KERNEL_DEPTH - shallow.size() + excess).at(0);
            const std::vector<json> names = names_in(deep);
            ASSERT_THAT(names, SizeIs(USTACK_MAX_KERNEL_DEPTH));
            EXPECT_EQ(names.front(), shallow.front());
            EXPECT_EQ(names.back(), shallow.rbegin()[excess]);
            EXPECT_EQ(deep.contains("kernel_cut"), excess > 0);
        }
    }

    Module module{"ustack_contexts"};
    TemporaryFolder folder;
};

TEST_F(KernelFrames, AtATracepointAreWholeUpToTheLimit) {
    expect_whole_up_to_the_limit("irq:tasklet_entry", "softirq");
}

// Most kernels serve a probe at a function's entry through ftrace, with no exception frame.
TEST_F(KernelFrames, AtAKprobeAreWholeUpToTheLimit) {
    ASSERT_EQ(append(tracefs("kprobe_events"), "p:tracers/deep ustack_contexts:request\n"), 0);
    expect_whole_up_to_the_limit("tracers:deep", "process");
    EXPECT_EQ(append(tracefs("kprobe_events"), "-:tracers/deep\n"), 0);
}

// Elsewhere the kernel has no tables with which to unwind a prologue.
#ifdef __x86_64__
TEST_F(KernelFrames, HaveTheSameCallersAtEachInstruction) {
    std::string events;
    for (int offset = 0; offset < 64; offset++) {
        // The kernel refuses an offset within an instruction.
        if (append(tracefs("kprobe_events"),
                   text("p:tracers/at{0} ustack_contexts:request+{0}\n", offset)) == 0)
            events += text(",tracers:at{}", offset);
    }
    const std::vector<json> samples = samples_at(events.substr(1), "process", 0);
    ASSERT_THAT(samples, SizeIs(testing::Gt(4)));
    EXPECT_EQ(names_in(samples[0]).at(1), "nest");
    for (const json &sample : samples) {
        EXPECT_EQ(names_in(sample), names_in(samples[0])) << sample["event"];
        EXPECT_FALSE(sample.contains("kernel_cut"));
    }
    EXPECT_EQ(put(tracefs("kprobe_events"), ""), 0);
}
#endif

} // namespace
} // namespace ustack::test
