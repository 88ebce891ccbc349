// SPDX-License-Identifier: GPL-2.0-only
// Reaches a running process's files through /proc.
#include "symbols/live.hpp"

#include "base/text.hpp"
#include "symbols/perf_map.hpp"

#include <charconv>
#include <ctime>
#include <sys/stat.h>

namespace ustack::symbols {
namespace {

std::int64_t nanoseconds(const timespec &time) {
    return time.tv_sec * std::int64_t{1'000'000'000} + time.tv_nsec;
}

std::int64_t now(clockid_t clock) {
    timespec time{};
    clock_gettime(clock, &time);
    return nanoseconds(time);
}

bool unchanged_since(const std::string &path, std::uint64_t monotonic_time) {
    const std::int64_t age = now(CLOCK_MONOTONIC) - static_cast<std::int64_t>(monotonic_time);
    struct stat status;
    return stat(path.c_str(), &status) == 0 &&
           nanoseconds(status.st_ctim) <= now(CLOCK_REALTIME) - age;
}

bool has_segments(const elf::File &file, const Object &object) {
    const auto in_file = [&](const CodeSegment &code) {
        return std::ranges::any_of(file.segments(), [&](const elf::Segment &segment) {
            return code == CodeSegment{segment.offset, segment.address, segment.file_size};
        });
    };
    return !object.segments.empty() && std::ranges::all_of(object.segments, in_file);
}

// Without a build ID, a file must have the same layout and be older than the stack.
std::optional<elf::File> open_same(const std::string &path, const Object &object,
                                   std::uint64_t time) {
    Result<elf::File> file = elf::File::open_watched(path);
    if (!file || file->truncated() || !same_build(file->build_id(), object.build_id))
        return std::nullopt;
    if (object.build_id.empty() && !(has_segments(*file, object) && unchanged_since(path, time)))
        return std::nullopt;
    return std::move(*file);
}

std::string map_files_path(std::uint32_t pid, RuntimeAddress address) {
    const std::string maps = read_file(text("/proc/{}/maps", pid)).value_or("");
    for (std::string_view rest = maps; rest.contains('\n');
         rest.remove_prefix(rest.find('\n') + 1)) {
        std::uint64_t start = 0, end = 0;
        const char *dash = std::from_chars(rest.begin(), rest.end(), start, 16).ptr;
        std::from_chars(dash + 1, rest.end(), end, 16);
        if (std::to_underlying(address) - start < end - start)
            return text("/proc/{}/map_files/{:x}-{:x}", pid, start, end);
    }
    return {};
}

// The last field of NSpid is the id that the process sees.
std::string own_pid(std::uint32_t pid) {
    const std::string status = read_file(text("/proc/{}/status", pid)).value_or("");
    const std::size_t line = status.find("\nNSpid:");
    if (line == std::string::npos)
        return std::to_string(pid);
    const std::size_t end = status.find('\n', line + 1);
    const std::size_t start = status.rfind('\t', end) + 1;
    return status.substr(start, end - start);
}

} // namespace

Object describe(const client::Object &object) {
    Object described{.kind = object.kind == USTACK_OBJECT_FILE   ? ObjectKind::file
                             : object.kind == USTACK_OBJECT_VDSO ? ObjectKind::vdso
                                                                 : ObjectKind::special,
                     .path = object.path,
                     .build_id = to_hex(object.build_id)};
    for (const ustack_segment &segment : object.segments)
        described.segments.push_back({segment.offset, segment.address, segment.size});
    return described;
}

std::optional<MappedFile> open_mapped_file(const Object &object, const client::Stack &stack,
                                           RuntimeAddress address) {
    if (object.kind != ObjectKind::file)
        return std::nullopt;
    const std::string path = path_on_disk(object);
    const bool identified = !object.build_id.empty();
    if (auto file = identified ? open_same(path, object, stack.time) : std::nullopt)
        return MappedFile{std::move(*file), true};
    std::vector<std::string> ways{map_files_path(stack.tid, address),
                                  text("/proc/{}/root{}", stack.tid, object.path)};
    if (!identified)
        ways.push_back(object.path);
    for (const std::string &way : ways)
        if (auto file = open_same(way, object, stack.time))
            return MappedFile{std::move(*file), false};
    return std::nullopt;
}

Result<Fd> open_live_perf_map(std::uint32_t pid) {
    const std::string root = text("/proc/{}/root", pid);
    if (struct stat status; stat(root.c_str(), &status) == 0)
        return open_perf_map(text("{}/tmp/perf-{}.map", root, own_pid(pid)));
    return open_perf_map(text("/tmp/perf-{}.map", pid));
}

struct LiveNames::JitNames {
    PerfMap map;
    off_t size;
};

// The map grows while the process runs, so a miss rereads it if it has.
Name LiveNames::jit_name(std::uint32_t pid, const client::Frame &frame) {
    std::shared_ptr<JitNames> &known = jit_names_[pid];
    const std::uint64_t address = std::to_underlying(frame.address);
    if (Name name = known ? known->map.name(address, frame.exact) : Name{})
        return name;
    const Result<Fd> fd = open_live_perf_map(pid);
    struct stat status;
    if (!fd || fstat(fd->get(), &status) != 0 || (known && known->size == status.st_size))
        return {};
    Result<PerfMap> map = PerfMap::read(*fd, text("perf-{}.map", pid));
    if (!map) {
        finder_.warn(map.error().message);
        return {};
    }
    if (!map->damage().empty())
        finder_.warn(text("perf-{}.map: {}", pid, map->damage()));
    known = std::make_shared<JitNames>(std::move(*map), status.st_size);
    return known->map.name(address, frame.exact);
}

NamedFrame LiveNames::name(const client::Stack &stack, const client::Frame &frame) {
    NamedFrame named{
        .address = frame.address, .offset = frame.offset, .rule_source = frame.rule_source};
    if (frame.object == nullptr) {
        last_jit_name_ = jit_name(stack.pid, frame);
        named.name = &last_jit_name_;
        return named;
    }

    auto found = objects_.find(frame.object->id);
    if (found == objects_.end()) {
        const Object object = describe(*frame.object);
        auto file =
            open_mapped_file(object, stack, frame.address).transform([](MappedFile &&mapped) {
                return std::move(mapped.file);
            });
        found =
            objects_.emplace(frame.object->id, Known{{finder_, object, std::move(file)}, {}}).first;
    }
    Known &known = found->second;
    const auto [entry, is_new] = known.names.try_emplace({frame.offset, frame.exact});
    if (is_new)
        entry->second = known.symbols.name(frame.offset, frame.exact);
    named.object = &known.symbols.object();
    named.name = &entry->second;
    return named;
}

} // namespace ustack::symbols
