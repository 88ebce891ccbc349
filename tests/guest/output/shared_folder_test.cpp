// SPDX-License-Identifier: GPL-2.0-only
// Root's -o, in a folder such as /tmp where another user came first.
#include "support/background.hpp"

namespace ustack::test {
namespace {

using testing::HasSubstr;

class Sysctl {
public:
    Sysctl(const std::string &name, std::string_view value)
        : path_("/proc/sys/fs/" + name), earlier_(must(read_file(path_))) {
        must(write_file(path_, value));
    }
    Sysctl(const Sysctl &) = delete;
    Sysctl &operator=(const Sysctl &) = delete;
    ~Sysctl() { EXPECT_TRUE(write_file(path_, earlier_)); }

private:
    std::string path_;
    std::string earlier_;
};

// The parameter is a command line that writes the file `out`.
class SharedFolder : public testing::TestWithParam<std::string> {
protected:
    SharedFolder() {
        sh("chmod 1777 .; echo untouched >bystander");
        if (GetParam().starts_with("report"))
            sh("ustack record -o data -- true");
    }

    [[nodiscard]] Outcome attempt(const std::string &script) const {
        return run_shell(text("cd {}; {}", folder.path(), script));
    }

    std::string sh(const std::string &script) {
        const Outcome outcome = attempt(script);
        EXPECT_EQ(outcome.status, 0) << script << outcome;
        return outcome.out;
    }

    void expect_refusal(const std::string &cause) {
        const std::string list = "find . -mindepth 1 -printf '%p %y %i %s %m %U %T@\n' | sort";
        const std::string before = sh(list);
        const Outcome outcome = attempt("ustack " + GetParam());
        EXPECT_EQ(outcome.status, 2) << outcome;
        EXPECT_THAT(outcome.err, HasSubstr("out: " + cause));
        EXPECT_EQ(sh(list), before);
    }

    TemporaryFolder folder;
};

TEST_P(SharedFolder, FollowsOnlyTheLinksThatTheKernelAllows) {
    const Sysctl protection("protected_symlinks", "1");
    for (const char *target : {"bystander", "absent"}) {
        sh(text("ln -s -f -n {} out; chown -h user out", target));
        expect_refusal("Permission denied");
    }
    EXPECT_EQ(sh(text("chown -h root out; ustack {}; stat -c '%F %a' out absent", GetParam())),
              "symbolic link 777\nregular file 600\n");
}

TEST_P(SharedFolder, RefusesOrReplacesAUsersFile) {
    sh("echo theirs >out; chown user out; chmod 600 out");
    {
        const Sysctl protection("protected_regular", "1");
        expect_refusal("Permission denied");
    }
    const Sysctl protection("protected_regular", "0");
    EXPECT_EQ(sh(text("exec 3<out; ustack {}; stat -c '%U %a' out; cat <&3", GetParam())),
              "root 600\ntheirs\n");
}

TEST_P(SharedFolder, RefusesAUsersFifo) {
    sh("mkfifo out; chown user out");
    {
        const Sysctl protection("protected_fifos", "1");
        expect_refusal("Permission denied");
    }
    const Sysctl protection("protected_fifos", "0");
    const Fd reader = must(open_file(folder / "out", O_RDONLY | O_NONBLOCK));
    expect_refusal("refused: the FIFO belongs to another user");
}

INSTANTIATE_TEST_SUITE_P(Commands, SharedFolder,
                         testing::Values("record -o out -- true", "report -i data -o out",
                                         "trace -e getppid -o out -- true"),
                         [](const auto &test) {
                             return test.param.substr(0, test.param.find(' '));
                         });

TEST(TwoRecorders, TheSecondRefusesAndChangesNothing) {
    const TemporaryFolder folder;
    const std::string path = folder / "data";
    Background first({staged("bin/ustack"), "record", "-o", path, "--", "sh", "-c", "read go"});
    wait_until([&] { return !read_file(path).value_or("").empty(); });

    const Outcome second = run_ustack({"record", "-o", path, "--", "touch", folder / "ran"});
    EXPECT_EQ(second.status, 2) << second;
    EXPECT_THAT(second.err, HasSubstr("another process is writing it"));
    EXPECT_EQ(run({"ls", "-A", folder.path()}).out, "data\n");

    first.type("\n");
    first.rest();
    EXPECT_EQ(first.wait(), 0);
    EXPECT_THAT(run_ustack({"report", "-i", path}).out, HasSubstr("read go"));
}

} // namespace
} // namespace ustack::test
