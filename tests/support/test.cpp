// SPDX-License-Identifier: GPL-2.0-only
// Finding files and running commands for tests.
#include "support/test.hpp"

#include <spawn.h>
#include <sstream>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

namespace ustack::test {

namespace fs = std::filesystem;

std::string staged(const std::string &relative) {
    // What runs in a guest lies in a folder of the stage, and what runs on the host beside it.
    const fs::path folder = fs::read_symlink("/proc/self/exe").parent_path();
    const fs::path above = folder.parent_path();
    return (fs::exists(above / "stage") ? above / "stage" : above) / relative;
}

std::string in_checkout(const std::string &relative) {
    static const fs::path root = testing::UnitTest::GetInstance()->original_working_dir();
    return root / relative;
}

std::vector<nlohmann::json> Outcome::json_lines() const {
    std::vector<nlohmann::json> values;
    std::istringstream lines(out);
    for (std::string line; std::getline(lines, line);)
        values.push_back(nlohmann::json::parse(line));
    return values;
}

std::ostream &operator<<(std::ostream &stream, const Outcome &outcome) {
    constexpr size_t shown = 8000;
    return stream << "status " << outcome.status << "\nstdout:\n"
                  << outcome.out.substr(0, shown) << "\nstderr:\n"
                  << outcome.err.substr(0, shown);
}

Outcome run(const std::vector<std::string> &command) {
    const Fd out(memfd_create("stdout", MFD_CLOEXEC));
    const Fd err(memfd_create("stderr", MFD_CLOEXEC));
    std::vector<char *> argv;
    argv.reserve(command.size() + 1);
    for (const std::string &word : command)
        argv.push_back(const_cast<char *>(word.c_str()));
    argv.push_back(nullptr);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    for (const auto &[from, to] :
         {std::pair{out.get(), STDOUT_FILENO}, {err.get(), STDERR_FILENO}}) {
        // Children that write at once must not overwrite each other.
        fcntl(from, F_SETFL, O_APPEND);
        posix_spawn_file_actions_adddup2(&actions, from, to);
    }
    pid_t pid = 0;
    const int code = posix_spawnp(&pid, argv[0], &actions, nullptr, argv.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    if (code != 0)
        throw std::system_error(code, std::generic_category(), command[0]);

    int status = 0;
    TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
    const auto contents = [](const Fd &fd) {
        lseek(fd.get(), 0, SEEK_SET);
        return must(read_all(fd.get(), "captured output"));
    };
    return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), contents(out),
            contents(err)};
}

Outcome run_ustack(std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), staged("bin/ustack"));
    return run(arguments);
}

Outcome run_shell(const std::string &script) {
    return run({"sh", "-ec", script});
}

bool is_blocked_in(int tid, long system_call) {
    return must(read_file(text("/proc/{}/syscall", tid))).starts_with(text("{} ", system_call));
}

TemporaryFolder::TemporaryFolder() : path_(fs::temp_directory_path() / "ustack-test-XXXXXX") {
    if (mkdtemp(path_.data()) == nullptr)
        throw std::system_error(errno, std::generic_category(), path_);
}

TemporaryFolder::~TemporaryFolder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
}

} // namespace ustack::test
