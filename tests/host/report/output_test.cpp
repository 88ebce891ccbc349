// SPDX-License-Identifier: GPL-2.0-only
// The file that -o names: its format, and who may read it.
#include "sketch.hpp"

namespace ustack::test {
namespace {

using ReportFile = Sketch;

TEST_F(ReportFile, TakesItsFormatFromItsSuffix) {
    add_shop();
    const auto written = [&](const std::string &name, std::vector<std::string> arguments) {
        arguments.insert(arguments.end(), {"-o", folder / name});
        output(arguments);
        return must(read_file(folder / name));
    };
    for (const auto &[name, format] : {std::pair{"a.html", "html"},
                                       {"a.json", "json"},
                                       {"a.jsonl", "json"},
                                       {"a.folded", "folded"},
                                       {"a.script", "script"},
                                       {"a.pb.gz", "pprof"},
                                       {"a.pprof", "pprof"},
                                       {"a.html.txt", "tree"},
                                       {"html", "tree"}})
        EXPECT_TRUE(written(name, {}) == output({"--format", format})) << name;
    EXPECT_EQ(written("a.html", {"--format", "tree"}), output({}));
}

TEST_F(ReportFile, IsAsPrivateAsItsInput) {
    add_shop();
    must(writer.finish());
    const auto mode_after = [&](const std::string &setup) {
        return run_shell(
                   text("cd '{}'; umask 022; rm -f out; {}; '{}' report -o out; stat -c %a out",
                        folder.path(), setup, staged("bin/ustack")))
            .out;
    };
    EXPECT_EQ(mode_after("chmod 600 ustack.data"), "600\n");
    EXPECT_EQ(mode_after("chmod 640 ustack.data; touch out"), "600\n");
    EXPECT_EQ(mode_after("chmod 644 ustack.data"), "644\n");
    EXPECT_EQ(mode_after(text("install -m 644 '{}' ustack.data",
                              in_checkout("tests/host/ftrace/data/x86_64-v6.dat"))),
              "600\n");
}

} // namespace
} // namespace ustack::test
