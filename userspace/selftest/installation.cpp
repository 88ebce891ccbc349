// SPDX-License-Identifier: GPL-2.0-only
// Everything is found from the executable, so the tree may be moved.
#include "selftest/installation.hpp"

#include "base/ranges.hpp"

#include <sys/auxv.h>

namespace ustack::selftest {

namespace fs = std::filesystem;

Result<Installation> Installation::find() {
    std::error_code error;
    const fs::path started = fs::read_symlink("/proc/self/exe", error);
    if (error)
        return fail("cannot read /proc/self/exe: {}; is /proc mounted?", error.message());

    Installation found;
    found.executable_ = started;
    // The kernel loaded no interpreter, so the loader was itself the command.
    if (getauxval(AT_BASE) == 0) {
        found.loader_ = {started, "--library-path", started.parent_path()};
        found.executable_ = fs::weakly_canonical(program_invocation_name);
    }
    found.scenarios_ = found.executable_.parent_path().parent_path() / "libexec/ustack";
    if (!found.has(Build::libc))
        return fail("the scenario programs are not in {}", found.scenarios_.string());
    return found;
}

bool Installation::has(Build build) const {
    return fs::is_directory(scenarios_ / name(build));
}

Words Installation::ustack() const {
    Words words = loader_;
    words.push_back(executable_);
    return words;
}

Words Installation::command_of(const Test &test) const {
    Words words;
    for (const std::string &word : test.command) {
        if (!word.starts_with("./")) {
            words.push_back(word);
            continue;
        }
        if (test.build == Build::libc && !word.ends_with(".so"))
            append_range(words, loader_);
        words.push_back(scenarios_ / name(test.build) / word.substr(2));
    }
    return words;
}

} // namespace ustack::selftest
