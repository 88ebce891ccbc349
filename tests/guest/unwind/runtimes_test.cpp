// SPDX-License-Identifier: GPL-2.0-only
// Code without CFI, tables that a linker has not merged, and libraries inside other files.
#include "verification.hpp"

namespace ustack::test {
namespace {

using testing::Contains;

class Musl : public testing::TestWithParam<std::string> {
protected:
    const std::string path = program("musl_" + GetParam());
};

TEST_P(Musl, ChainsThroughLibcAreWhole) {
    const Verification run = run_chains({path});
    expect_clean(run);
    EXPECT_EQ(run.chain_names(), (Words{"main", "callback", "signal", "thread", "exit"}));
    for (const Chain &chain : run.chains) {
        EXPECT_TRUE(matches(chain)) << chain.finding;
        EXPECT_EQ(chain.end(), "complete") << chain.finding;
        EXPECT_THAT(chain.column("rule_source"), Contains("code"));
    }
}

TEST_P(Musl, NoStepInLibcIsWrong) {
    const Verification run =
        run_verify({"--step", "--function", "use_libc", "--max-steps", "2000"}, {path});
    expect_clean(run);
    EXPECT_GT(run.count("stacks"), 1000U);
    EXPECT_GE(run.summary.at("ends").at("complete"), run.count("stacks") * 97 / 100) << run;
}

INSTANTIATE_TEST_SUITE_P(, Musl, testing::Values("dynamic", "static"),
                         [](const auto &linking) { return linking.param; });

TEST(Holes, ChainsThroughFunctionsWithoutCfiAreWhole) {
    const Verification run = run_chains({program("calls_fp_only")});
    expect_clean(run);
    ASSERT_FALSE(run.chains.empty());
    std::size_t stopped = 0;
    for (const Chain &chain : run.chains) {
        if (chain.end() == "no-rule")
            ++stopped;
        else
            EXPECT_TRUE(matches(chain) && chain.end() == "complete") << chain.finding;
    }
    // One call lies between two through the PLT, and s390x has no frame record to go by.
    EXPECT_EQ(stopped, std::endian::native == std::endian::big ? 1U : 0U);
}

TEST(Holes, EndTheStackWithoutTheSourcesThatCrossThem) {
    const Verification run =
        run_chains({program("calls_fp_only")}, {"--sources", "sframe,eh_frame"});
    expect_clean(run);
    EXPECT_EQ(run.chains.at(0).end(), "no-rule");
}

TEST(Holes, TheOracleChecksAnUnnamedLeafInALargeFile) {
    const Verification run = run_verify({"-e", probe_event}, {program("unnamed_leaf")});
    expect_clean(run);
    EXPECT_EQ(run.count("agree"), 1U) << run;
    EXPECT_EQ(run.count("complete"), 1U) << run;
}

TEST(Archive, EachLibraryInItHasItsTablesAndNames) {
    const TemporaryFolder folder;
    const std::string library = must(read_file(program("archived_library.so")));
    constexpr std::size_t spacing = 1 << 18;
    std::string archive = "PK\3\4";
    for (const std::size_t origin : {spacing, 3 * spacing}) {
        archive.resize(origin);
        archive += library;
    }
    must(write_file(folder / "app.zip", archive));

    for (const std::size_t origin : {spacing, 3 * spacing}) {
        const Words command{program("archived"), folder / "app.zip", std::to_string(origin)};
        const Verification run = run_chains(command);
        expect_whole(run, {"archived"});
        EXPECT_EQ(run.chain("archived").column("build_id").at(1),
                  build_id_of(program("archived_library.so")));

        Words record{"record", "-e", probe_event, "-o", folder / "data", "--"};
        record.append_range(command);
        ASSERT_EQ(run_ustack(record).status, 0);
        const Json frame = run_ustack({"report", "-i", folder / "data", "--format", "json"})
                               .json_lines()
                               .at(0)
                               .at("frames")
                               .at(1);
        EXPECT_EQ(frame.at("path"), folder / "app.zip");
        EXPECT_EQ(frame.at("symbol"), "in_archive");
        EXPECT_GT(std::stoul(frame.at("offset").get<std::string>(), nullptr, 16), origin);
    }
}

} // namespace
} // namespace ustack::test
