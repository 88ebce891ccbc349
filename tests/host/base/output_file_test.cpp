// SPDX-License-Identifier: GPL-2.0-only
// Files that we write, and files of others that we read. What takes two users is in guest/output.
#include "base/output.hpp"
#include "base/output_file.hpp"
#include "support/test.hpp"

#include <unistd.h>

namespace ustack::test {
namespace {

using testing::HasSubstr;

template <typename T>
std::string error_of(const Result<T> &result) {
    return result ? "no error" : result.error().message;
}

class Files : public testing::Test {
protected:
    [[nodiscard]] std::string listing() const {
        return run_shell("cd " + folder.path() + "; find . -mindepth 1 -printf '%P %y %m\n' | sort")
            .out;
    }

    void make_earlier(mode_t mode) const {
        must(write_file(path, "earlier"));
        ASSERT_EQ(chmod(path.c_str(), mode), 0);
    }

    void write_output(const std::string &name) const {
        Output output = must(Output::open(folder / name, -1));
        output.buffer() = "new";
        must(output.flush());
    }

    TemporaryFolder folder;
    std::string path = folder / "file";
};

TEST_F(Files, AnEarlierOneIsSetAsideOnlyByPublishing) {
    make_earlier(0644);
    must(OutputFile().create(path));
    EXPECT_EQ(listing(), "file f 644\n");

    OutputFile output;
    must(write_all(must(output.create(path)).get(), "new", path));
    EXPECT_EQ(must(read_file(path)), "earlier");
    EXPECT_EQ(must(output.publish()), path + ".old");
    EXPECT_EQ(listing(), "file f 600\nfile.old f 644\n");
    EXPECT_EQ(must(read_file(path)), "new");
}

TEST_F(Files, ALinkStaysAndWhatItLeadsToIsReplaced) {
    std::filesystem::create_symlink("file", folder / "link");
    must(OutputFile().create(folder / "link"));
    EXPECT_EQ(listing(), "link l 777\n");

    make_earlier(0600);
    OutputFile output;
    must(output.create(folder / "link"));
    must(output.publish());
    EXPECT_EQ(listing(), "file f 600\nfile.old f 600\nlink l 777\n");
}

TEST_F(Files, ALinkNamedOldIsNotFollowed) {
    make_earlier(0600);
    must(write_file(folder / "bystander", "untouched"));
    std::filesystem::create_symlink("bystander", path + ".old");
    OutputFile output;
    must(output.create(path));
    must(output.publish());
    EXPECT_EQ(must(read_file(path + ".old")), "earlier");
    EXPECT_EQ(must(read_file(folder / "bystander")), "untouched");
}

TEST_F(Files, AChangedPathDoesNotMoveTheResult) {
    std::filesystem::create_directory(folder / "first");
    std::filesystem::create_directory(folder / "second");
    std::filesystem::create_symlink("first", folder / "link");
    OutputFile output;
    must(write_all(must(output.create(folder / "link/file")).get(), "new", path));
    std::filesystem::remove(folder / "link");
    std::filesystem::create_symlink("second", folder / "link");
    must(output.publish());
    EXPECT_EQ(must(read_file(folder / "first/file")), "new");
    EXPECT_TRUE(std::filesystem::is_empty(folder / "second"));
}

TEST_F(Files, ASecondWriterIsRefusedUntilTheFirstHasClosed) {
    OutputFile first;
    Fd file = must(first.create(path));
    must(write_all(file.get(), "live", path));
    EXPECT_THAT(error_of(OutputFile().create(path)), HasSubstr("another process is writing it"));
    must(first.publish());
    EXPECT_THAT(error_of(OutputFile().create(path)), HasSubstr("another process is writing it"));
    EXPECT_THAT(error_of(Output::open(path, -1)), HasSubstr("another process is writing it"));
    EXPECT_EQ(listing(), "file f 600\n");
    EXPECT_EQ(must(read_file(path)), "live");

    file = Fd();
    must(OutputFile().create(path));
}

TEST_F(Files, OutputNeverReachesAnEarlierReader) {
    make_earlier(0644);
    const Fd reader = must(open_file(path));
    write_output("file");
    write_output("fresh");
    EXPECT_EQ(listing(), "file f 600\nfresh f 600\n");
    EXPECT_EQ(must(read_file(path)), "new");
    EXPECT_EQ(must(read_all(reader.get(), path)), "earlier");
}

TEST_F(Files, APrivateOneOrAGivenDescriptorIsWrittenInPlace) {
    make_earlier(0600);
    const Fd reader = must(open_file(path));
    write_output("file");
    EXPECT_EQ(must(read_all(reader.get(), path)), "new");

    make_earlier(0644);
    must(Output::open(text("/dev/fd/{}", reader.get()), -1));
    EXPECT_EQ(listing(), "file f 644\n");
}

TEST_F(Files, OnlyRegularOnesAreOpenedForReading) {
    ASSERT_EQ(mkfifo(path.c_str(), 0600), 0);
    for (const std::string &other : {path, folder.path(), std::string("/proc/self/status")})
        EXPECT_THAT(error_of(open_regular_file(other)), HasSubstr("not a regular file"));
}

TEST_F(Files, HolesAreLimited) {
    must(write_file(path, "start"));
    std::filesystem::resize_file(path, 256 << 20);
    must(open_regular_file(path));
    std::filesystem::resize_file(path, 260 << 20);
    EXPECT_THAT(error_of(open_regular_file(path)), HasSubstr("more than 256 MiB of holes"));
}

} // namespace
} // namespace ustack::test
