// SPDX-License-Identifier: GPL-2.0-only
// The ABI is what its committed description says, and it can grow without breaking a client.
#include "support/test.hpp"

namespace ustack::test {
namespace {

class Description : public testing::TestWithParam<const char *> {};

TEST_P(Description, IsWhatTheCompilerSees) {
    const Outcome described = run({"scripts/describe-abi", GetParam()});
    ASSERT_EQ(described.status, 0) << described;
    EXPECT_THAT(described.out, testing::HasSubstr("struct ustack_frame"));

    const TemporaryFolder folder;
    must(write_file(folder / "now", described.out));
    const Outcome difference =
        run({"diff", "-u", "-F", "^struct", "kmod/uapi/abi.txt", folder / "now"});
    EXPECT_EQ(difference.status, 0)
        << difference.out << "If this only adds to the ABI, see docs/abi.md and run\n"
        << "  scripts/describe-abi x86_64 >kmod/uapi/abi.txt";
}

INSTANTIATE_TEST_SUITE_P(Abi, Description, testing::Values("x86_64", "s390x", "aarch64"),
                         [](const auto &test) { return test.param; });

TEST(Abi, AFieldAddedAsTheManualShowsIsSkippedByAnEarlierClient) {
    const TemporaryFolder copy;
    const Outcome built = run_shell(text(R"(
        cp -r kmod scripts toolchain vm '{0}'
        sed -n '/^```diff$/,/^```$/p' docs/abi.md | grep -v '^`' | git -C '{0}' apply -
        cd '{0}'
        scripts/describe-abi x86_64 | grep -q '__s32 nice'
        scripts/build-module x86_64 7.2)",
                                         copy.path()));
    ASSERT_EQ(built.status, 0) << built;

    const Outcome verified = run(
        {"vm/run", "--no-build", "--timeout", "600", "--add",
         copy / "build/x86_64/kmod-7.2/modules/ustack.ko", "--", "sh", "-ec",
         "rmmod ustack || true; insmod ustack.ko; ustack verify --json -e page-faults -- true"});
    ASSERT_EQ(verified.status, 0) << verified;
    EXPECT_GT(verified.json_lines().back()["complete"], 10);
}

} // namespace
} // namespace ustack::test
