// SPDX-License-Identifier: GPL-2.0-only
// ustack census, beside readelf and the assembler.
#include "support/terminal.hpp"
#include "workbench.hpp"

namespace ustack::test {
namespace {

using nlohmann::json;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Census = Workbench;

const std::string library_flags = "-shared -nostdlib -Wl,-Bsymbolic ";

json totals_of(std::vector<std::string> paths, int status = 0) {
    paths.insert(paths.begin(), {"census", "--json"});
    const Outcome outcome = run_ustack(paths);
    EXPECT_EQ(outcome.status, status) << outcome;
    return outcome.json_lines().at(outcome.json_lines().size() - 1);
}

std::vector<std::string> reasons_in(const json &list) {
    std::vector<std::string> reasons;
    for (const json &entry : list)
        reasons.push_back(entry["reason"]);
    return reasons;
}

TEST_F(Census, CountsTheRowsThatReadelfPrints) {
    // readelf prints no row for an FDE that only has its CIE's, and one for each advance by
    // nothing. It also prints a last row that starts where the function has ended.
    must(write_file(folder / "count.awk", R"(
        function close_fde() { if (end != "") { fdes++; rows += count ? count : 1 } end = "" }
        / CIE / { close_fde() }
        / FDE / { close_fde(); count = 0; last = ""; end = "x" substr($NF, 22) }
        / FDE / && "x" substr($NF, 4, 16) == end { end = "" }
        length($1) == 16 && end != "" && "x" $1 < end && "x" $1 != last { count++; last = "x" $1 }
        END { close_fde(); print fdes, rows })"));
    for (const std::string &arch : architectures) {
        for (const std::string name : {"libc.so.6", "libstdc++.so.6"}) {
            const std::string path =
                sh(text("printf %s $({}-linux-gnu-gcc -print-file-name={})", arch, name));
            const json totals = totals_of({path});
            EXPECT_EQ(
                text("{} {}\n", totals["eh_frame"]["functions"].dump(), totals["rows"].dump()),
                sh(text("readelf -wN -wF {} | awk -f count.awk", path)))
                << path;
            std::uint64_t rows = 0;
            for (const json &shape : totals["architectures"][arch]["shapes"])
                rows += shape["rows"].get<std::uint64_t>();
            EXPECT_EQ(totals["rows"], rows) << path;
        }
    }
}

TEST_F(Census, EstimatesWhatTheAssemblerWrites) {
    // Frames and functions of each width, a variable frame, a realigned one, and leaves that
    // s390x gives floating-point registers to save others in.
    const std::string source = R"(
        __attribute__((noipa)) void use(void *p) {}
        #define FRAME(n) void frame##n(void) { char a[n]; use(a); }
        FRAME(8) FRAME(300) FRAME(2000) FRAME(40000) FRAME(300000)
        #define LONG(n) void long##n(int x) { use(&x); asm(".skip " #n); use(&x); }
        LONG(400) LONG(70000)
        void variable(int n) { char a[n]; use(a); }
        void realigned(int n) { _Alignas(64) char a[64]; use(a); use(__builtin_alloca(n)); }
        long busy(volatile long *p) {
            long a = *p, b = *p, c = *p, d = *p, e = *p, f = *p, g = *p, h = *p, i = *p, j = *p;
            *p = a, *p = b, *p = c, *p = d, *p = e, *p = f, *p = g, *p = h, *p = i, *p = j;
            return a;
        })";
    for (const std::string &arch : architectures) {
        for (const std::string flags : {"-O0", "-O2", "-O2 -fno-omit-frame-pointer"}) {
            SCOPED_TRACE(text("{} {}", arch, flags));
            const std::string options = text("{} -fPIC {}", library_flags, flags);
            const std::string path = build(arch, source, options + " -Wa,--gsframe", "in.c");
            const json assembled = totals_of({path})["sframe"];
            EXPECT_EQ(assembled["bytes"], section_of(path, ".sframe").size);
            sh(arch + "-linux-gnu-objcopy -R .sframe out");
            const json totals = totals_of({path});
            EXPECT_EQ(totals["sframe"]["bytes"], 0);
            EXPECT_EQ(totals["sframe_v3"], assembled);
        }
    }
}

TEST_F(Census, EstimatesWhatTheLinkerWritesForAPlt) {
    const json totals = totals_of({"tests/samples/v3-x86_64.so"});
    EXPECT_EQ(totals["sframe_v3"], totals["sframe"]);
}

TEST_F(Census, EstimatesWhatAnAssemblerOfVersion2Wrote) {
    // It wrote an outermost frame and a signal frame as ordinary ones, each with one row.
    constexpr int falsely_written = 2 * (20 + 3);
    for (const std::string arch : {"x86_64", "aarch64"}) {
        const json totals = totals_of({text("tests/samples/v2-{}.so", arch)});
        EXPECT_EQ(totals["sframe_v2"]["bytes"],
                  totals["sframe"]["bytes"].get<int>() - falsely_written)
            << arch;
    }
}

TEST_F(Census, NamesWhatEachVersionCannotExpress) {
    struct Case {
        std::string arch;
        std::string directives;
        // Empty where the version can.
        std::string v2;
        std::string v3;
    };
    const auto both = [](const char *arch, const char *directives, const char *reason) {
        return Case{arch, directives, reason, reason};
    };
    for (const Case &one : {
             Case{"x86_64", ".cfi_def_cfa 6,16; .cfi_offset 6,-16"},
             Case{"x86_64", ".cfi_def_cfa 10,0", "CFA based on neither SP nor FP"},
             Case{"x86_64", ".cfi_escape 0xf,3,0x76,0x78,6", "CFA loaded from memory"},
             Case{"x86_64", ".cfi_escape 0x10,6,2,0x76,0", "FP saved relative to a register"},
             Case{"x86_64", ".cfi_register 16,5", "RA in another register"},
             Case{"x86_64", ".cfi_offset 16,-24", "RA not at its fixed offset"},
             Case{"x86_64", ".cfi_undefined 16", "outermost frame"},
             Case{"x86_64", ".cfi_signal_frame", "signal frame"},
             both("x86_64", ".cfi_escape 0xf,5,0x77,8,6,0x23,8",
                  "CFA loaded from memory, plus an offset"),
             both("x86_64", ".cfi_escape 0xf,4,0x77,8,0x31,0x22", "CFA is an expression"),
             both("x86_64", ".cfi_register 7,8", "SP does not follow from the CFA"),
             both("x86_64", ".cfi_undefined 6", "FP is computed or undefined"),
             Case{"s390x", ".cfi_register 11,16"},
             Case{"s390x", ".cfi_offset 11,-72"},
             Case{"s390x", ".cfi_def_cfa 1,160", "CFA based on neither SP nor FP"},
             both("aarch64", ".cfi_offset 29,-16", "FP saved without RA"),
             both("aarch64", ".cfi_register 30,15", "RA in another register"),
             both("aarch64", ".cfi_def_cfa 12,0", "CFA based on neither SP nor FP"),
         }) {
        SCOPED_TRACE(one.arch + ' ' + one.directives);
        const std::string source = function("plain", ".skip 4") +
                                   function("odd", ".skip 4\n" + one.directives + "\n.skip 8");
        const std::string path = build(one.arch, source, library_flags + "-Wa,--gsframe");
        const json figures = totals_of({path})["architectures"][one.arch];
        for (const auto &[version, reason] :
             {std::pair{"sframe_v2", one.v2}, {"sframe_v3", one.v3}}) {
            const json &list = figures[version]["inexpressible"];
            EXPECT_EQ(figures[version]["text_bytes"], reason.empty() ? 16 : 4) << version;
            if (reason.empty()) {
                EXPECT_THAT(list, IsEmpty()) << version;
                continue;
            }
            ASSERT_THAT(reasons_in(list), ElementsAre(reason)) << version;
            EXPECT_EQ(list[0]["text_bytes"], 12);
            EXPECT_EQ(list[0]["examples"][0]["symbol"], "odd");
        }
        // The assembler drops the same functions, and writes the others in as many bytes.
        for (const char *field : {"functions", "bytes"})
            EXPECT_EQ(figures["sframe_v3"][field], figures["sframe"][field]) << field;
    }
}

TEST_F(Census, V3CountsUpTo65535Rows) {
    for (const int rows : {65535, 65536}) {
        // Each row takes two bytes of .eh_frame, so that the FDE stays within the core's limit.
        const std::string body =
            text(".rept {}; .skip 4; .cfi_negate_ra_state; .endr; .skip 4", rows - 1);
        const json totals = totals_of({build("aarch64", function("f", body), library_flags)});
        EXPECT_EQ(totals["rows"], rows);
        EXPECT_EQ(totals["sframe_v2"]["functions"], 1);
        EXPECT_EQ(totals["sframe_v3"]["functions"], rows == 65535 ? 1 : 0);
    }
}

TEST_F(Census, SharesCountCodeThatNoTableCovers) {
    must(write_file(folder / "both.s", function("both", ".skip 10")));
    sh("gcc -c -Wa,--gsframe both.s");
    const std::string source =
        function("cfi", "push %rbp; .cfi_def_cfa_offset 16; .cfi_offset 6,-16; .skip 9\n"
                        ".cfi_def_cfa_offset 99; .skip 10") +
        ".type bare,@function; bare: .skip 70; .size bare,70\n";
    const std::string path = build("x86_64", source, library_flags + "both.o");
    const json totals = totals_of({path});
    EXPECT_EQ(totals["functions"], 3);
    EXPECT_EQ(totals["text_bytes"], 100);
    EXPECT_EQ(totals["eh_frame"], (json{{"functions", 2},
                                        {"text_bytes", 30},
                                        {"bytes", section_of(path, ".eh_frame").size}}));
    EXPECT_EQ(totals["sframe"]["functions"], 1);
    EXPECT_EQ(totals["sframe"]["text_bytes"], 10);
    EXPECT_EQ(totals["flat"]["bytes"],
              run_ustack({"table", "--stats", "--json", path}).json_lines().at(0)["flat_bytes"]);
    EXPECT_EQ(totals["architectures"]["x86_64"]["shapes"], json::parse(R"([
        {"shape": "cfa=sp+n ra=[cfa+n]", "rows": 2, "functions": 2},
        {"shape": "cfa=sp+n ra=[cfa+n] fp=[cfa+n]", "rows": 2, "functions": 1}])"));
    EXPECT_THAT(run_ustack({"census", path}).out,
                testing::ContainsRegex("\n.eh_frame +66.66% +30.00% "));
}

TEST_F(Census, CountsEachFileOnceAndOpensNothingSpecial) {
    sh(text(
        "mkdir sub; cp '{0}/v3-s390x.so' a; cp '{0}/v3-aarch64.so' sub/b; ln a hard; ln -s a soft;"
        "ln -s . loop; ln -s nowhere dangling; mkfifo fifo; echo text >notes; : >empty;"
        "gcc -c -x c /dev/null -o empty.o",
        in_checkout("tests/samples")));
    const json totals = totals_of({folder.path()});
    for (const auto &[field, count] : {std::pair{"files", 2},
                                       {"links", 4},
                                       {"special", 1},
                                       {"not_elf", 2},
                                       {"other_elf", 1},
                                       {"unreadable", 0}})
        EXPECT_EQ(totals[field], count) << field;

    const json again = totals_of({folder / "sub", folder / "sub/b", folder / "soft", folder.path(),
                                  folder / "fifo", "/dev/zero"});
    EXPECT_EQ(again["files"], 2);
    EXPECT_EQ(again["functions"], totals["functions"]);
}

TEST_F(Census, CountsWhatItCannotReadByReason) {
    const std::string sample = in_checkout("tests/samples/v3-x86_64.so");
    sh(text("cp '{0}' sound; head -c 900 '{0}' >cut; cp cut 'cut\033too'; cp '{0}' future; cp "
            "'{0}' secret;"
            "head -c 9 '{0}' >stump; mkdir closed; chmod 0 secret closed",
            sample));
    overwrite(folder / "future", section_of(sample, ".sframe").offset + 2, "\x09");
    // Root could read anything.
    const std::string census =
        text("{} '{}' census ", geteuid() == 0 ? "unshare --user" : "", staged("bin/ustack"));
    const json totals = json::parse(sh(census + "--json . | tail -n 1"));
    const std::string words = sh(census + ".; chmod 700 closed");
    EXPECT_EQ(totals["files"], 2);
    EXPECT_EQ(totals["unreadable"], 5);
    EXPECT_THAT(
        reasons_in(totals["unreadable_reasons"]),
        ElementsAre("Permission denied", HasSubstr("truncated"), HasSubstr("damaged ELF file")));
    EXPECT_THAT(reasons_in(totals["damaged_reasons"]),
                ElementsAre(".sframe: unknown version or flags"));
    EXPECT_THAT(words, HasSubstr("2 unreadable: Permission denied (first: ./closed)"));
    EXPECT_THAT(words, HasSubstr("1 counted in part: .sframe: unknown version"));
}

TEST_F(Census, FailsForANamedPathOrForWantOfFiles) {
    EXPECT_EQ(totals_of({folder.path()}, 2)["files"], 0);
    const json totals = totals_of({folder / "missing", "tests/samples/v3-s390x.so"}, 2);
    EXPECT_EQ(totals["files"], 1);
    EXPECT_THAT(reasons_in(totals["unreadable_reasons"]), ElementsAre("No such file or directory"));
}

TEST_F(Census, ShowsProgressOnlyOnATerminal) {
    const std::string census = "ustack census tests/samples >/dev/null";
    EXPECT_EQ(run_shell(census).err, "");
    EXPECT_THAT(run_on_terminal(census).out,
                testing::MatchesRegex("(\rustack: [0-9]+ files seen[^\r]*\r)+\r\033\\[K"));
}

} // namespace
} // namespace ustack::test
