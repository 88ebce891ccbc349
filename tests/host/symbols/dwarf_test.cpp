// SPDX-License-Identifier: GPL-2.0-only
// Lines and inlined functions, where the linker discarded, folded or left out some of the DWARF.
#include "workshop.hpp"

#include "symbols/object_symbols.hpp"

#include <sstream>

namespace ustack::test {
namespace {

using testing::AnyOf;
using testing::HasSubstr;

class DebugInfo : public Workshop {
protected:
    DebugInfo() { sh(text("cp '{}'/* .", in_checkout("tests/host/symbols/samples"))); }

    // "FUNCTION FILE:LINE" at the program's system call, innermost first.
    std::string at_mark(const std::string &options = "") {
        const std::string offset =
            sh(R"(LC_ALL=C grep -a -b -o -P '\x0f\x05\x90' program | cut -d: -f1)");
        if (offset.contains('\n'))
            throw std::runtime_error("the program has its system call twice");
        const nlohmann::json frame = symbolize("program", std::stoull(offset), options);
        nlohmann::json functions = frame.value("inlined", nlohmann::json::array());
        functions.push_back(frame);
        std::string found;
        for (const nlohmann::json &function : functions) {
            const std::string symbol = function["symbol"];
            found += (found.empty() ? "" : ", ") + symbol.substr(0, symbol.find('('));
            if (function.contains("line"))
                found += text(" {}:{}", std::filesystem::path(function["file"]).filename().string(),
                              function["line"].get<int>());
        }
        return found;
    }

    // What each byte of a program's code is named, without the folders of source files.
    std::vector<std::string> all_lines(const std::string &file) {
        symbols::Finder finder({.debuginfod = false});
        symbols::ObjectSymbols symbols = must(symbols::ObjectSymbols::open(finder, folder / file));
        const elf::File elf = must(elf::File::open(folder / file));
        const elf::Section &code = *elf.section(".text");
        std::vector<std::string> lines;
        for (std::uint64_t at = code.address; at < code.address + code.size; ++at) {
            symbols::Name name = symbols.name(ElfAddress{at});
            name.inlined.push_back(name);
            std::string &line = lines.emplace_back(text("{:#x}", at));
            for (const symbols::Function &function : name.inlined)
                line +=
                    text(" {}:{}", std::filesystem::path(function.source.file).filename().string(),
                         function.source.line);
        }
        return lines;
    }

    // llvm-dwp never ends on GCC's DWARF 5, which therefore stays in its .dwo files.
    void pack(const std::string &compiler, const std::string &binary) {
        if (compiler.contains("clang") || compiler.contains("-gdwarf-4"))
            sh(text("timeout 60 llvm-dwp *.dwo -o {}.dwp; rm *.dwo", binary));
    }

    const std::string split_sources = " -O2 -g split-dwarf.cpp split-dwarf-other.cpp -o program";
    const std::string split_lines =
        "shop::deep split-dwarf.cpp:5, shop::shallow split-dwarf.cpp:6, "
        "real_function split-dwarf.cpp:7";
};

TEST_F(DebugInfo, OfDiscardedCodeNamesNothing) {
    const auto link = [&](const std::string &objects, const std::string &linker) {
        sh(text("gcc -Wl,--gc-sections {} -o program -fuse-ld={}", objects, linker));
        return at_mark();
    };
    for (const std::string compiler : {"gcc", "gcc -gdwarf-4", "clang"}) {
        sh(text("{0} -c dead.c gc-sections.c; {0} -c -DSAME gc-sections.c -o same.o",
                compiler + " -O2 -g -ffunction-sections"));
        for (const std::string linker :
             {"bfd", "lld", "mold",
              "lld -Wl,-z,dead-reloc-in-nonalloc=.debug_*=0xfffffffffffffffe"}) {
            for (const std::string objects : {"dead.o gc-sections.o", "same.o"})
                EXPECT_EQ(link(objects, linker),
                          "live_inline gc-sections.c:8, live gc-sections.c:9")
                    << compiler << ' ' << linker << ' ' << objects;
        }
    }
}

TEST_F(DebugInfo, OfFoldedFunctionsIsOneTwins) {
    const auto one_twin = [](const std::string &zebra, const std::string &apple) {
        return AnyOf(text("zebra_inline {0}:5, zebra {0}:6", zebra),
                     text("apple_inline {0}:7, apple {0}:8", apple));
    };
    sh("sed '7,$s/.*//' folded-twins.c >zebra.c; "
       "sed '5s/.*/void zebra(void);/; 6s/.*//' folded-twins.c >apple.c; "
       "sed 's/^KEEP/static KEEP/' folded-twins.c >local.cpp");
    for (const std::string compiler : {"clang", "gcc -fno-ipa-icf"}) {
        for (const std::string linker : {"lld", "mold"}) {
            SCOPED_TRACE(text("{} {}", compiler, linker));
            const auto build = [&](const std::string &sources) {
                sh(text("{} -O2 -g -ffunction-sections -fuse-ld={} -Wl,--icf=all {} -o program",
                        compiler, linker, sources));
                return at_mark();
            };
            EXPECT_THAT(build("folded-twins.c"), one_twin("folded-twins.c", "folded-twins.c"));
            // mold leaves these two apart.
            if (linker == "lld") {
                EXPECT_THAT(build("zebra.c apple.c"), one_twin("zebra.c", "apple.c"));
            }
            EXPECT_THAT(build("local.cpp"), one_twin("local.cpp", "local.cpp"));
        }
    }
}

TEST_F(DebugInfo, LeavesAnAliasItsPublicName) {
    write("alias.c", "int __libc_work(int x) { return x + 1; }\n"
                     "int work(int) __attribute__((weak, alias(\"__libc_work\")));\n");
    sh("gcc -O2 -g -shared alias.c -o alias; objcopy -N work alias plain");
    const auto frame = symbolize("alias", offset_of("plain", "__libc_work"));
    EXPECT_EQ(frame["symbol"], "work");
    EXPECT_EQ(frame["line"], 1);
}

TEST_F(DebugInfo, MaySplitIntoDwoFilesOrAPackage) {
    for (const std::string compiler : {"g++", "g++ -gdwarf-4", "clang++", "clang++ -gdwarf-4"}) {
        sh(text("rm -f *.dwo *.dwp; {} -gsplit-dwarf {}", compiler, split_sources));
        EXPECT_EQ(at_mark(), split_lines) << compiler;
        pack(compiler, "program");
        EXPECT_EQ(at_mark(), split_lines) << compiler;
        EXPECT_EQ(warnings, "");
    }
}

// The standard library's inlined code has range lists of every kind.
TEST_F(DebugInfo, GivesEachByteTheSameLinesWhenSplit) {
    write("sorts.cpp", "#include <algorithm>\n"
                       "void SORT(ITEM *a, int n) { std::sort(a, a + n); if (n == 7) throw n; }\n");
    for (const std::string compiler :
         {"g++", "g++ -gdwarf-4", "clang++ -ffunction-sections", "s390x-linux-gnu-g++"}) {
        for (const std::string kind : {"whole", "split"})
            sh(text("{0} -DSORT=a -DITEM=long -o a.o; {0} -DSORT=b -DITEM=int -o b.o; {1} -shared "
                    "a.o b.o -o {2}",
                    text("{} -O2 -g -fPIC -c sorts.cpp {}", compiler,
                         kind == "split" ? "-gsplit-dwarf" : ""),
                    compiler, kind));
        const std::vector<std::string> whole = all_lines("whole");
        ASSERT_THAT(whole, testing::Contains(testing::ContainsRegex("stl_algo.h.*sorts.cpp:2")));
        EXPECT_EQ(all_lines("split"), whole) << compiler;
        pack(compiler, "split");
        EXPECT_EQ(all_lines("split"), whole) << compiler;
        sh("rm -f *.dwo *.dwp");
    }
}

TEST_F(DebugInfo, HasTheLinesThatLlvmFinds) {
    write("sorts.cpp",
          "#include <algorithm>\nvoid sort(long *a, int n) { std::sort(a, a + n); }\n");
    for (const std::string compiler : {"g++ -gz=zlib-gnu -gdwarf-3", "clang++ -gdwarf64",
                                       "s390x-linux-gnu-g++", "aarch64-linux-gnu-g++ -gz"}) {
        sh(compiler + " -O2 -g -fPIC -shared -nostdlib sorts.cpp -o sorts");
        std::string addresses;
        std::vector<std::string> ours;
        for (const std::string &line : all_lines("sorts")) {
            std::string address, innermost;
            std::istringstream(line) >> address >> innermost;
            addresses += address + '\n';
            ours.push_back(innermost == ":0" ? "??:0" : innermost);
        }
        write("addresses", addresses);
        std::istringstream theirs(sh("eu-elfcompress -q -f -t none sorts -o plain; "
                                     "llvm-addr2line -s -e plain <addresses | cut -d' ' -f1"));
        EXPECT_EQ(ours, std::vector(std::istream_iterator<std::string>(theirs), {})) << compiler;
    }
}

TEST_F(DebugInfo, ThatIsSplitOffMustBeThisBuildsAndARegularFile) {
    sh("g++ -gsplit-dwarf" + split_sources + "; mkdir moved; mv *.dwo moved");
    EXPECT_EQ(at_mark("--debug-dir moved"), split_lines);

    sh("cp moved/*-other.dwo program-split-dwarf.dwo");
    EXPECT_EQ(at_mark(), "real_function");
    EXPECT_THAT(warnings, HasSubstr("found no program-split-dwarf.dwo or .dwp file of this build"));

    sh("rm *.dwo; mkfifo program-split-dwarf.dwo program.dwp");
    EXPECT_EQ(at_mark(), "real_function");
    EXPECT_THAT(warnings, HasSubstr("program-split-dwarf.dwo: not a regular file"));
    EXPECT_THAT(warnings, HasSubstr("program.dwp: not a regular file"));
}

TEST_F(DebugInfo, ThatUnpacksTooFarIsRefused) {
    sh("g++ -gz=zstd" + split_sources);
    EXPECT_EQ(at_mark(), split_lines);
    std::string bytes = must(read_file(folder / "program"));
    const std::uint64_t claimed = (256 << 20) + 1;
    const std::uint64_t header =
        must(elf::File::open(folder / "program")).section(".debug_info")->offset;
    std::memcpy(&bytes.at(header + offsetof(Elf64_Chdr, ch_size)), &claimed, sizeof claimed);
    write("program", bytes);
    EXPECT_EQ(at_mark(), "real_function");
    EXPECT_THAT(warnings, HasSubstr("unpacks to more than 256 MiB"));
}

TEST_F(DebugInfo, SurvivesAnyDamagedByteOfALineTable) {
    sh("gcc -O2 -g -shared -nostdlib program.c -o program");
    const std::string sound = must(read_file(folder / "program"));
    const elf::File file = must(elf::File::open(folder / "program"));
    const elf::Section &table = *file.section(".debug_line");
    const FileOffset hidden{offset_of("program", "hidden")};
    symbols::Finder finder({.debuginfod = false});
    for (std::uint64_t at = table.offset; at < table.offset + table.size; ++at) {
        for (const char byte : {'\0', '\xff'}) {
            std::string bytes = sound;
            bytes[at] = byte;
            write("damaged", bytes);
            EXPECT_EQ(must(symbols::ObjectSymbols::open(finder, folder / "damaged"))
                          .name(hidden, true)
                          .symbol,
                      "hidden");
        }
    }
}

} // namespace
} // namespace ustack::test
