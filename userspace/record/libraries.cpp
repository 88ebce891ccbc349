// SPDX-License-Identifier: GPL-2.0-only
// Searches as the dynamic loader does, but runs nothing of the target's.
#include "record/libraries.hpp"

#include "base/ranges.hpp"
#include "elf/elf_file.hpp"

#include <algorithm>
#include <climits>
#include <cstring>
#include <dlfcn.h>
#include <filesystem>
#include <glob.h>
#include <ranges>
#include <set>
#include <unistd.h>

// The linker's name for this program's own header.
extern "C" const Elf64_Ehdr __ehdr_start;

namespace ustack::record {
namespace {

using Strings = std::vector<std::string>;

// Far more than any program links to.
constexpr std::size_t max_linked_files = 4096;

Strings split(std::string_view list, char separator) {
    Strings parts;
    for (const auto part : std::views::split(list, separator)) {
        if (!part.empty())
            parts.emplace_back(std::string_view(part));
    }
    return parts;
}

Strings variable_list(const char *name, char separator = ':') {
    const char *value = std::getenv(name);
    return split(value != nullptr ? value : "", separator);
}

std::string last_part(const std::string &path) {
    return path.substr(path.rfind('/') + 1);
}

std::optional<elf::File> open_native(const std::string &path) {
    Result<elf::File> file = elf::File::open(path);
    if (!file || file->machine() != __ehdr_start.e_machine || file->bytes()[EI_CLASS] != ELFCLASS64)
        return std::nullopt;
    return std::move(*file);
}

// The folders that the loader's cache is made from.
Strings configured_folders() {
    Strings folders;
    glob_t found{};
    glob("/etc/ld.so.conf", 0, nullptr, &found);
    glob("/etc/ld.so.conf.d/*.conf", GLOB_APPEND, nullptr, &found);
    for (const char *path : std::span(found.gl_pathv, found.gl_pathc)) {
        for (std::string &line : split(read_file(path).value_or(""), '\n')) {
            if (line.starts_with('/'))
                folders.push_back(std::move(line));
        }
    }
    globfree(&found);
    return folders;
}

Strings system_folders() {
    Strings folders = configured_folders();
    // Our own C library lies in the loader's first built-in folder.
    if (Dl_info libc{}; dladdr(reinterpret_cast<void *>(&glob), &libc) != 0)
        folders.push_back(std::filesystem::path(libc.dli_fname).parent_path());
    append_range(folders, Strings{"/usr/lib64", "/usr/lib"});
    return folders;
}

// `run_path` has the folders that the file which needs the library names.
std::optional<std::string> search(const std::string &name, const Strings &run_path) {
    if (name.contains('/'))
        return name;
    static const Strings system = system_folders();
    for (const Strings &folders : {variable_list("LD_LIBRARY_PATH"), run_path, system}) {
        for (const std::string &folder : folders) {
            if (std::string path = text("{}/{}", folder, name); open_native(path))
                return path;
        }
    }
    return std::nullopt;
}

// The strings of the file's dynamic entries that have this tag.
Strings dynamic_strings(const elf::File &file, Elf64_Sxword tag) {
    const elf::Section *dynamic = file.section(".dynamic");
    if (dynamic == nullptr || dynamic->link >= file.sections().size())
        return {};
    const elf::Bytes entries = file.contents(*dynamic);
    const elf::Bytes table = file.contents(file.sections()[dynamic->link]);
    Strings strings;
    for (std::size_t at = 0; at + sizeof(Elf64_Dyn) <= entries.size(); at += sizeof(Elf64_Dyn)) {
        Elf64_Dyn entry;
        std::memcpy(&entry, &entries[at], sizeof entry);
        if (entry.d_tag != tag || entry.d_un.d_val >= table.size() ||
            strings.size() == max_linked_files)
            continue;
        const auto *start = reinterpret_cast<const char *>(&table[entry.d_un.d_val]);
        strings.emplace_back(start, strnlen(start, std::min<std::size_t>(
                                                       table.size() - entry.d_un.d_val, PATH_MAX)));
    }
    return strings;
}

Strings run_path_of(const elf::File &file) {
    std::error_code ignored;
    const std::string origin = std::filesystem::canonical(file.path(), ignored).parent_path();
    Strings folders;
    for (const Elf64_Sxword tag : {DT_RUNPATH, DT_RPATH}) {
        for (const std::string &list : dynamic_strings(file, tag))
            append_range(folders, split(list, ':'));
    }
    for (std::string &folder : folders) {
        for (const std::string_view variable : {"$ORIGIN", "${ORIGIN}"}) {
            if (folder.starts_with(variable))
                folder.replace(0, variable.size(), origin);
        }
    }
    return folders;
}

// musl's loader is also its C library.
std::optional<std::string> musl_of(const elf::File &file) {
    const auto found = std::ranges::find(file.segments(), PT_INTERP, &elf::Segment::type);
    const elf::Bytes bytes = found == file.segments().end() ? elf::Bytes() : file.contents(*found);
    const std::string path(bytes.begin(), std::ranges::find(bytes, 0));
    return last_part(path).starts_with("ld-musl") ? std::optional(path) : std::nullopt;
}

std::string find_program(const std::string &name) {
    for (const std::string &folder : name.contains('/') ? Strings() : variable_list("PATH")) {
        if (std::string path = text("{}/{}", folder, name); access(path.c_str(), X_OK) == 0)
            return path;
    }
    return name;
}

std::vector<CodeFile> linked_files(const std::string &program) {
    std::vector<CodeFile> files;
    const auto add = [&](const std::string &name, const Strings &run_path) {
        if (files.size() == max_linked_files ||
            std::ranges::contains(files, last_part(name), &CodeFile::name))
            return;
        if (const auto path = search(name, run_path); path && open_native(*path))
            files.push_back({last_part(name), *path});
    };
    add(find_program(program), {});
    for (const std::string &words : variable_list("LD_PRELOAD", ' ')) {
        for (const std::string &name : split(words, ':'))
            add(name, {});
    }
    for (std::size_t next = 0; next < files.size();) {
        const std::optional<elf::File> file = open_native(files[next++].path);
        if (!file)
            continue;
        if (const std::optional<std::string> musl = musl_of(*file))
            add(*musl, {});
        const Strings run_path = run_path_of(*file);
        for (const std::string &name : dynamic_strings(*file, DT_NEEDED))
            add(name, run_path);
    }
    return files;
}

void add_mapped_files(std::vector<CodeFile> &files, int pid) {
    constexpr std::string_view deleted = " (deleted)";
    std::set<std::string> seen;
    // START-END PERMISSIONS OFFSET DEVICE INODE PATH
    for (const std::string &line :
         split(read_file(text("/proc/{}/maps", pid)).value_or(""), '\n')) {
        const Strings fields = split(line, ' ');
        if (!line.contains('/') || fields.size() < 2 || !fields[1].contains('x'))
            continue;
        std::string path = line.substr(line.find('/'));
        if (!seen.insert(path).second)
            continue;
        // map_files has no leading zeroes.
        Strings range = split(fields[0], '-');
        for (std::string &address : range)
            address.erase(0, address.find_first_not_of('0'));
        std::string way = text("/proc/{}/map_files/{}-{}", pid, range.front(), range.back());
        if (access(way.c_str(), R_OK) != 0)
            way = text("/proc/{}/root{}", pid, path);
        if (path.ends_with(deleted))
            path.resize(path.size() - deleted.size());
        if (open_native(way))
            files.push_back({last_part(path), std::move(way)});
    }
}

} // namespace

std::vector<CodeFile> code_files(const Options &options) {
    std::vector<CodeFile> files;
    for (const int pid : options.pids)
        add_mapped_files(files, pid);
    if (options.pids.empty() && !options.command.empty())
        return linked_files(options.command.front());
    return files;
}

std::optional<std::string> find_system_library(const std::string &name) {
    return search(name, {});
}

std::optional<std::string> find_code_file(const Options &options, const std::string &name) {
    for (const CodeFile &file : code_files(options)) {
        if (file.name == name || (file.name.starts_with(name + '.') && file.name.contains(".so")))
            return file.path;
    }
    return find_system_library(name);
}

} // namespace ustack::record
