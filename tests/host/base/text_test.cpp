// SPDX-License-Identifier: GPL-2.0-only
// Users' bytes stay text, and their words are understood or refused.
#include "base/names.hpp"
#include "base/text.hpp"
#include "support/test.hpp"

namespace ustack::test {
namespace {

using testing::HasSubstr;

TEST(Printable, KeepsOrdinaryText) {
    EXPECT_EQ(printable(""), "");
    EXPECT_EQ(printable("/opt/my \"app\"/größe"), "/opt/my \"app\"/größe");
    EXPECT_EQ(printable("\"é\""), "\"é\"");
}

TEST(Printable, EscapesWhatATerminalWouldObey) {
    EXPECT_EQ(printable("a\n\x1b[2J\xff\\"), R"(a\n\x1b[2J\xff\\)");
    EXPECT_EQ(printable("\u009b"), R"(\x9b)");
}

TEST(Sources, AreParsedOrRefused) {
    EXPECT_EQ(must(parse_sources("fp,sframe")), USTACK_SOURCE_SFRAME | USTACK_SOURCE_FP);
    EXPECT_THAT(parse_sources("sframe,dwarf").error().message, HasSubstr("'dwarf'"));
    EXPECT_FALSE(parse_sources(""));
}

TEST(Usage, MistakesExitWithTwo) {
    EXPECT_EQ(run_ustack({}).status, 2);
    EXPECT_EQ(run_ustack({"--frobnicate"}).status, 2);
    const Outcome unknown = run_ustack({"frob\x1b"});
    EXPECT_EQ(unknown.status, 2);
    EXPECT_THAT(unknown.err, HasSubstr(R"(unknown command 'frob\x1b')"));
    EXPECT_EQ(run_ustack({"--help"}).status, 0);
}

} // namespace
} // namespace ustack::test
