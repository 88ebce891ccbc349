// SPDX-License-Identifier: GPL-2.0-only
// The check can fail: real stacks, falsified in each way, are mismatches.
#include "verification.hpp"
#include "verify/verify.hpp"

namespace ustack::test {
namespace {

using verify::Outcome;

// Calls `check` with the one stack of a program, and the oracle's.
void with_real_stack(
    const std::function<void(const client::Stack &, const oracle::Stack &)> &check) {
    const verify::Summary summary = must(verify::run(
        {.command = {program("probed")}, .events = {probe_event}},
        [&](const verify::Finding &finding) { check(finding.kernel, finding.reference); }));
    EXPECT_EQ(summary.complete, 1U);
    EXPECT_EQ(summary.unchecked + summary.refused, 0U);
}

TEST(Verdicts, StackCutShortForAFalseReasonIsAMismatch) {
    with_real_stack([](const client::Stack &whole, const oracle::Stack &oracle) {
        for (std::size_t frames = 0; frames < whole.frames.size(); ++frames) {
            for (unsigned end = 0; end <= USTACK_END_BAD_RETURN_ADDRESS; ++end) {
                client::Stack cut = whole;
                cut.frames.resize(frames);
                cut.end = static_cast<End>(end);
                EXPECT_EQ(verify::compare(cut, oracle).outcome, Outcome::mismatch)
                    << frames << " frames, " << name(cut.end);
            }
        }
    });
}

TEST(Verdicts, EveryPartOfAFrameIsCompared) {
    with_real_stack([](const client::Stack &whole, const oracle::Stack &oracle) {
        const auto reason_after = [&](const auto &change) {
            client::Stack changed = whole;
            client::Object object = *changed.frames[1].object;
            changed.frames[1].object = &object;
            change(changed.frames[1], object);
            const verify::Verdict verdict = verify::compare(changed, oracle);
            EXPECT_EQ(verdict.outcome, Outcome::mismatch);
            EXPECT_EQ(verdict.frame, 1U);
            return verdict.reason;
        };
        using testing::HasSubstr;
        EXPECT_THAT(reason_after([](auto &frame, auto &) { frame.address = RuntimeAddress{4}; }),
                    HasSubstr("addresses"));
        EXPECT_THAT(reason_after([](auto &frame, auto &) { frame.offset = FileOffset{4}; }),
                    HasSubstr("offsets"));
        EXPECT_THAT(reason_after([](auto &frame, auto &) { frame.object = nullptr; }),
                    HasSubstr("paths"));
        EXPECT_THAT(reason_after([](auto &, auto &object) { object.path += "x"; }),
                    HasSubstr("paths"));
        EXPECT_THAT(reason_after([](auto &, auto &object) { object.build_id.back() ^= 1; }),
                    HasSubstr("build IDs"));
        EXPECT_THAT(reason_after([](auto &frame, auto &) { frame.exact = true; }),
                    HasSubstr("interrupted PC"));
        EXPECT_THAT(reason_after([](auto &frame, auto &) { frame.rule_source = RuleSource::fp; }),
                    HasSubstr("rule source 'fp'"));
    });
}

TEST(Verdicts, DifferencePastACorrectedFrameIsCountedApart) {
    with_real_stack([](const client::Stack &whole, const oracle::Stack &oracle) {
        client::Stack changed = whole;
        changed.frames[1].corrected = true;
        EXPECT_EQ(verify::compare(changed, oracle).outcome, Outcome::agrees);
        changed.frames[2].address = RuntimeAddress{4};
        EXPECT_EQ(verify::compare(changed, oracle).outcome, Outcome::corrected);
        changed.frames[1].address = RuntimeAddress{4};
        EXPECT_EQ(verify::compare(changed, oracle).outcome, Outcome::mismatch);
    });
}

TEST(Verdicts, FramePastTheOutermostIsAMismatch) {
    with_real_stack([](const client::Stack &whole, const oracle::Stack &oracle) {
        client::Stack longer = whole;
        longer.frames.back().rule_source = RuleSource::eh_frame;
        longer.frames.push_back(whole.frames.front());
        EXPECT_EQ(verify::compare(longer, oracle).outcome, Outcome::mismatch);
    });
}

} // namespace
} // namespace ustack::test
