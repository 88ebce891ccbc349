// SPDX-License-Identifier: GPL-2.0-only
// A file that only its owner may read, since it will hold kernel addresses or a program's memory.
//
// The kernel resolves the path, in an open() with O_CREAT, so fs.protected_symlinks,
// fs.protected_regular and fs.protected_fifos apply. The file is locked while it is open, and a
// second writer is refused. A device or a FIFO is written as it is.
#pragma once

#include "base/file.hpp"

#include <cstdint>
#include <sys/stat.h>

namespace ustack {

// Whether the path stands for a descriptor that we were given, as /dev/stdout does.
[[nodiscard]] bool names_descriptor(std::string_view path);

class OutputFile {
public:
    // What becomes of a file that is already there. One that is kept becomes FILE.old.
    enum class Earlier : std::uint8_t { kept, overwritten };

    explicit OutputFile(Earlier earlier = Earlier::kept) : earlier_(earlier) {}
    OutputFile(const OutputFile &) = delete;
    OutputFile &operator=(const OutputFile &) = delete;
    // Removes what was created and never published.
    ~OutputFile();

    // An earlier file that is to be kept stays as it is until publish().
    [[nodiscard]] Result<Fd> create(const std::string &path);
    // Gives the file its name. Returns where an earlier file went, or nothing.
    [[nodiscard]] Result<std::string> publish();

private:
    [[nodiscard]] Result<> find_folder();
    [[nodiscard]] bool is_in_place() const;

    Earlier earlier_;
    // With a final symbolic link resolved, once the folder is known.
    std::string path_;
    // What the path led to. It holds the lock until the new file has its name.
    Fd found_;
    struct stat status_{};
    bool created_ = false;
    // Names are relative to this, so that nobody can redirect them by changing the path.
    Fd folder_;
    std::string name_;
    std::string temporary_;
};

} // namespace ustack
