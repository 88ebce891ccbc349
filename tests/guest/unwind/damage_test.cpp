// SPDX-License-Identifier: GPL-2.0-only
// Tables that are damaged end a walk with a reason. Tables that lie make verify fail.
#include "elf/elf_file.hpp"
#include "verification.hpp"

#include <random>

namespace ustack::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

// A copy of a test program, to be changed.
class Copy {
public:
    explicit Copy(const std::string &name)
        : file_(must(elf::File::open(program(name)))), bytes_(must(read_file(program(name)))) {}

    std::span<char> section(std::string_view name) {
        const elf::Section *found = file_.section(name);
        if (!found)
            throw std::runtime_error(file_.path() + " has no " + std::string(name));
        return {bytes_.data() + found->offset, found->size};
    }

    template <typename T>
    void put(std::string_view name, std::size_t at, T value) {
        std::memcpy(section(name).subspan(at, sizeof value).data(), &value, sizeof value);
    }

    std::string save(const std::string &path) const {
        must(write_file(path, bytes_));
        std::filesystem::permissions(path, std::filesystem::perms::owner_all);
        return path;
    }

private:
    elf::File file_;
    std::string bytes_;
};

// The offsets of some fields of the SFrame header.
constexpr std::size_t magic_at = 0;
constexpr std::size_t version_at = 2;
constexpr std::size_t flags_at = 3;
constexpr std::size_t function_count_at = 8;
constexpr std::size_t rows_size_at = 16;

class Damage : public testing::Test {
protected:
    Chain run_plugin(const Copy &plugin, const std::string &sources) const {
        const Verification run =
            run_chains({program("mappings"), "plain", plugin.save(folder / "plugin.so")},
                       {"--sources", sources});
        expect_clean(run);
        return run.chain("before");
    }

    // The plugin's frame is the second.
    template <typename T>
    void expect_bad_sframe(std::size_t at, T value) const {
        Copy plugin("plugin.so");
        plugin.put(".sframe", at, value);
        expect_cut(run_plugin(plugin, "sframe"), 2, "bad-table");
        expect_whole(run_plugin(plugin, "sframe,eh_frame,fp"));
    }

    // Adds 16 to the CFA offset in one SFrame row.
    std::string with_a_false_row(const std::string &name) const {
#ifdef __s390x__
        constexpr std::uint16_t right = (0x1230 - 160) / 8;
        constexpr std::uint16_t wrong = right + 2;
#else
        constexpr std::uint16_t right = 0x1230;
        constexpr std::uint16_t wrong = right + 16;
#endif
        Copy copy(name);
        const std::string_view rows(copy.section(".sframe"));
        const std::string_view pattern(reinterpret_cast<const char *>(&right), sizeof right);
        EXPECT_EQ(rows.find(pattern), rows.rfind(pattern));
        copy.put(".sframe", rows.rfind(pattern), wrong);
        return copy.save(folder / name);
    }

    TemporaryFolder folder;
};

TEST_F(Damage, SframeWithABadMagic) {
    expect_bad_sframe<std::uint16_t>(magic_at, 0x1234);
}

TEST_F(Damage, SframeOfAnUnknownVersion) {
    expect_bad_sframe<std::uint8_t>(version_at, 9);
}

TEST_F(Damage, SframeThatIsNotSorted) {
    expect_bad_sframe<std::uint8_t>(flags_at, 4);
}

TEST_F(Damage, SframeWithFunctionsPastItsEnd) {
    expect_bad_sframe<std::uint32_t>(function_count_at, 0x10000000);
}

TEST_F(Damage, SframeWithItsRowsCutOff) {
    expect_bad_sframe<std::uint32_t>(rows_size_at, 1);
}

TEST_F(Damage, EhFrameWithUnknownInstructions) {
    constexpr char unassigned_opcode = 0x3e;
    // Past the length, the CIE pointer, the range and an empty augmentation.
    constexpr std::size_t instructions_at = 17;
    Copy plugin("plugin.so");
    const std::span<char> table = plugin.section(".eh_frame");
    for (std::size_t at = 0;;) {
        std::array<std::uint32_t, 2> header{};
        std::memcpy(header.data(), &table[at], sizeof header[0]);
        if (header[0] == 0)
            break;
        std::memcpy(header.data(), &table[at], sizeof header);
        if (header[1] != 0)
            table[at + instructions_at] = unassigned_opcode;
        at += sizeof header[0] + header[0];
    }
    const Chain chain = run_plugin(plugin, "eh_frame");
    EXPECT_THAT(chain.end(), testing::AnyOf("bad-table", "unsupported-rule"));
    expect_cut(chain, 2, chain.end());
}

TEST_F(Damage, RandomDamageHarmsNeitherTheProgramNorOthersStacks) {
    constexpr int copies = 24;
    std::mt19937 random(1);
    for (int i = 0; i < copies; ++i) {
        Copy plugin("plugin.so");
        for (const char *name : {".sframe", ".eh_frame", ".eh_frame_hdr"}) {
            const std::span<char> table = plugin.section(name);
            for (int changes = 0; changes <= i % 8; ++changes)
                table[random() % table.size()] = static_cast<char>(random());
        }
        plugin.save(folder / text("{}.so", i));
    }
    const Verification run =
        run_chains({"sh", "-ec", R"(for plugin in "$1"/*.so "$2"; do "$0" plain "$plugin"; done)",
                    program("mappings"), folder.path(), program("plugin.so")},
                   {"--replay-dir", folder.path()});
    EXPECT_EQ(run.count("command_status"), 0U);
    ASSERT_EQ(run.chains.size(), copies + 1U);
    EXPECT_LT(run.count("complete"), run.count("stacks"));
    expect_whole(run.chains.back());
}

TEST_F(Damage, FalseSframeRowIsAMismatchThatShowsTheFrameAndBothRules) {
    expect_whole(run_chains({program("shapes"), "marked_frame"}), {"marked_frame"});

    const Outcome outcome = run_ustack({"verify", "--replay-dir", folder.path(), "-e", probe_event,
                                        "--", with_a_false_row("shapes"), "marked_frame"});
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.out, AllOf(HasSubstr("at frame 3: the addresses differ"),
                                   HasSubstr("call_with_marked_frame"), HasSubstr("\n>    3  "),
                                   HasSubstr("kernel's rule at frame 2: sframe cfa=sp+4672"),
                                   HasSubstr("oracle's rule at frame 2: eh_frame cfa=sp+4656")));
}

TEST_F(Damage, MismatchIsSavedAndReplaysToTheSameFrames) {
    const std::string falsified = with_a_false_row("shapes");
    const Verification run =
        run_chains({falsified, "marked_frame"}, {"--replay-dir", folder.path()});
    ASSERT_EQ(run.count("mismatches"), 1U);
    std::filesystem::remove(falsified);

    const Chain &chain = run.chain("marked_frame");
    const Outcome replayed = run_ustack({"replay", chain.finding.at("replay")});
    EXPECT_THAT(replayed.out,
                AllOf(HasSubstr("kernel: the same frames"), HasSubstr("oracle: differs at #3")));
    for (const std::string &address : chain.column("address"))
        EXPECT_THAT(replayed.out, HasSubstr(address));
}

TEST_F(Damage, FalseSframeRowIsAMismatchUnderStepToo) {
    const Verification run =
        run_verify({"--step", "--replay-dir", folder.path()}, {with_a_false_row("misdescribed")});
    EXPECT_EQ(run.outcome.status, 1);
    ASSERT_GT(run.count("mismatches"), 0U);
    EXPECT_EQ(run.findings.at(0).at("shadow").at("frames").at(0).at("symbol"),
              "call_with_marked_frame");
}

} // namespace
} // namespace ustack::test
