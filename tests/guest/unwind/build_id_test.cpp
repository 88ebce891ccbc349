// SPDX-License-Identifier: GPL-2.0-only
// Go's linker leaves its GNU build ID note outside PT_NOTE.
#include "verification.hpp"

namespace ustack::test {
namespace {

TEST(PureGo, IsNamedAndHasItsBuildId) {
    const std::string path = program("pure_go");
    // PT_NOTE holds this section alone.
    ASSERT_THAT(run({"eu-readelf", "-l", path}).out, testing::HasSubstr("[RO: .note.go.buildid]"));
    expect_clean(run_verify({"-e", probe_event}, {path}));

    const TemporaryFolder folder;
    const Outcome recorded =
        run_ustack({"record", "-e", probe_event, "-o", folder / "data", "--", path});
    ASSERT_EQ(recorded.status, 0) << recorded;
    const Outcome reported = run_ustack({"report", "-i", folder / "data", "--format", "json"});
    const Json frame = reported.json_lines().at(0).at("frames").at(0);
    EXPECT_EQ(frame["build_id"], build_id_of(path));
    EXPECT_THAT(frame["symbol"].dump(), testing::HasSubstr("Syscall"));
    EXPECT_EQ(reported.err, "");
}

} // namespace
} // namespace ustack::test
