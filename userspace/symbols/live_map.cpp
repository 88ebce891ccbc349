// SPDX-License-Identifier: GPL-2.0-only
// Finds a process's perf map through /proc, tells it from an earlier process's, and reads what is
// new.
#include "symbols/live_map.hpp"

#include "base/number.hpp"

#include <csignal>
#include <ctime>
#include <unistd.h>

namespace ustack::symbols {
namespace {

constexpr std::int64_t one_second = 1'000'000'000;
// File times come from the last timer tick, which can be this late on a busy virtual machine.
constexpr std::int64_t file_clock_lag = 60'000'000;
// How many bytes before the position must be the same for a map to count as only having grown.
constexpr std::uint64_t tail_size = 256;
constexpr std::size_t max_ended_processes = 1024;

std::int64_t now(clockid_t clock) {
    timespec time{};
    clock_gettime(clock, &time);
    return time.tv_sec * one_second + time.tv_nsec;
}

// What turns a time of `from` into one of `to`. It errs a little on the high side.
std::int64_t clock_offset(clockid_t from, clockid_t to) {
    const std::int64_t before = now(from);
    return now(to) - before;
}

std::int64_t wall_time(std::uint64_t monotonic) {
    return static_cast<std::int64_t>(monotonic) + clock_offset(CLOCK_MONOTONIC, CLOCK_REALTIME);
}

std::string read_at(const Fd &folder, const char *name) {
    const Fd file(openat(folder.get(), name, O_RDONLY | O_CLOEXEC));
    return file ? read_all(file.get(), name).value_or("") : "";
}

// The numbers in the rest of the line after the last `label`; 0 for any other word.
std::vector<std::uint64_t> numbers_after(std::string_view contents, std::string_view label) {
    std::vector<std::uint64_t> numbers;
    const std::size_t at = contents.rfind(label);
    if (at == std::string_view::npos)
        return numbers;
    contents.remove_prefix(at + label.size());
    for (contents = contents.substr(0, contents.find('\n')); !contents.empty();) {
        const std::string_view word = contents.substr(0, contents.find_first_of(" \t"));
        numbers.push_back(parse_number(word, 10).value_or(0));
        contents.remove_prefix(std::min(contents.size(), word.size() + 1));
    }
    return numbers;
}

Fd open_folder(int parent, const std::string &path) {
    return Fd(openat(parent, path.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
}

Result<std::size_t> hash_before(const JitFile &file, std::uint64_t offset) {
    const std::uint64_t size = std::min(offset, tail_size);
    return file.read(offset - size, size).transform(std::hash<std::string>{});
}

} // namespace

LiveMap::LiveMap(Finder &finder, const client::Stack &stack, const LiveMap *previous)
    : finder_(&finder), pid_(stack.pid), tid_(stack.tid), start_(stack.process_start),
      exec_id_(stack.exec_id), not_before_(wall_time(start_)), own_pid_(stack.pid), uid_(stack.uid),
      dump_(stack.process_start) {
    identify(open_folder(AT_FDCWD, text("/proc/{}", pid_)));
    if (previous == nullptr || previous->is_of(stack))
        return;
    position_ = previous->position_;
    not_before_ = std::max(not_before_, wall_time(previous->last_stack_));
}

void LiveMap::identify(const Fd &process) {
    // In /proc/PID/stat, counted from the state. It is in ticks of CLOCK_BOOTTIME.
    constexpr std::size_t start_field = 19;
    const std::vector<std::uint64_t> fields = numbers_after(read_at(process, "stat"), ") ");
    if (fields.size() <= start_field)
        return;
    const std::int64_t tick = one_second / sysconf(_SC_CLK_TCK);
    const std::int64_t start = static_cast<std::int64_t>(fields[start_field]) * tick;
    superseded_ =
        start > static_cast<std::int64_t>(start_) + clock_offset(CLOCK_MONOTONIC, CLOCK_BOOTTIME);
    if (superseded_)
        return;
    // Unlike the module's time, this one stays right if the machine has been suspended since.
    if (last_read_ == 0)
        not_before_ =
            std::min(not_before_, start + tick + clock_offset(CLOCK_BOOTTIME, CLOCK_REALTIME));

    const std::string status = read_at(process, "status");
    if (const auto uids = numbers_after(status, "\nUid:\t"); uids.size() > 1)
        uid_ = static_cast<std::uint32_t>(uids[1]);
    if (const auto pids = numbers_after(status, "\nNSpid:\t"); !pids.empty() && pids.back() != 0)
        own_pid_ = static_cast<std::uint32_t>(pids.back());
}

Result<JitFile> LiveMap::open(const Fd &process) const {
    // The first thread may end before the others, and then shows no root.
    for (const std::string &way : {std::string("root"), text("task/{}/root", tid_)}) {
        if (const Fd root = open_folder(process.get(), way))
            return open_perf_map(root, "", own_pid_, uid_);
    }
    return open_perf_map(open_folder(AT_FDCWD, "/"), "", pid_, uid_);
}

Result<> LiveMap::read(std::size_t most, bool last) {
    if (superseded_)
        return {};
    const Fd process = open_folder(AT_FDCWD, text("/proc/{}", pid_));
    report(dump_.update({process, own_pid_, uid_}, now(CLOCK_MONOTONIC), most, last));
    const Result<JitFile> seen = open(process);
    const bool unread = behind_ || (last && position_.offset < position_.size);
    behind_ = false;
    if (!seen && seen.error().code == ENOENT)
        return {};
    if (seen && !unread && seen->status.st_ino == position_.inode &&
        seen->written() == position_.written &&
        std::cmp_equal(seen->status.st_size, position_.size))
        return {};

    // The pid may have been reused, or the user changed. /proc is read only if the map has changed.
    identify(process);
    return superseded_ ? Result<>{} : read_lines(USTACK_TRY(open(process)), most, last);
}

Result<> LiveMap::read_lines(const JitFile &file, std::size_t most, bool last) {
    Position next{file.status.st_ino, static_cast<std::uint64_t>(file.status.st_size),
                  file.written()};
    if (next.written + file_clock_lag < not_before_) {
        next.offset = next.size;
    } else {
        const bool grown = next.inode == position_.inode && next.size > position_.offset &&
                           USTACK_TRY(hash_before(file, position_.offset)) == position_.tail_hash;
        next.offset = grown ? position_.offset : 0;
        std::string lines = USTACK_TRY(
            file.read(next.offset, std::min<std::uint64_t>(most, next.size - next.offset)));
        behind_ = lines.size() == most && next.offset + most < next.size;
        // A line that fills a whole read is taken in parts, as damage.
        if (!last && (!behind_ || lines.contains('\n')))
            lines.resize(lines.rfind('\n') + 1);
        next.offset += lines.size();
        const std::int64_t written = next.written - clock_offset(CLOCK_MONOTONIC, CLOCK_REALTIME);
        const std::int64_t read = now(CLOCK_MONOTONIC);
        const bool dated = written > 0 && written < read;
        names_.add(lines, dated ? written : read, dated && next.offset == next.size);
    }
    next.tail_hash = USTACK_TRY(hash_before(file, next.offset));
    position_ = next;
    if (const std::string damage = names_.damage();
        !damage.empty() && !std::exchange(damage_reported_, true))
        return fail("{}: {}", file.path, damage);
    return {};
}

void LiveMap::report(const Result<> &outcome) {
    if (!outcome && outcome.error().code != ENOENT)
        finder_->warn(outcome.error().message);
}

void LiveMap::update(std::uint64_t time, std::size_t most) {
    if (time < last_read_)
        return;
    last_read_ = now(CLOCK_MONOTONIC);
    report(read(most, false));
}

void LiveMap::finish() {
    report(read(max_jit_file_size, true));
}

const JitFunction *LiveMap::find(std::uint64_t address, bool exact, std::uint64_t time) const {
    const JitFunction *dumped =
        dump() ? dump()->find(lookup_address(address, exact), time) : nullptr;
    return dumped != nullptr || behind_ ? dumped : names_.find(address, exact, time);
}

const JitFunction *LiveMaps::inherited(const client::Stack &stack, const client::Frame &frame,
                                       std::size_t most) {
    if (stack.parent_pid == 0)
        return nullptr;
    LiveMap &parent = of({.time = stack.time,
                          .pid = stack.parent_pid,
                          .tid = stack.parent_pid,
                          .process_start = stack.parent_start,
                          .exec_id = stack.exec_id,
                          .uid = stack.uid});
    parent.update(stack.time, most);
    return parent.find(std::to_underlying(frame.address), frame.exact, stack.process_start);
}

LiveMap &LiveMaps::of(const client::Stack &stack) {
    LiveMap *map = of(stack.pid);
    if (map == nullptr || !map->is_of(stack)) {
        const auto ended = ended_.extract(stack.pid);
        LiveMap next(finder_, stack, ended ? &ended.mapped() : map);
        map = &running_.insert_or_assign(stack.pid, std::move(next)).first->second;
    }
    map->tid_ = stack.tid;
    map->last_stack_ = stack.time;
    return *map;
}

LiveMap *LiveMaps::of(std::uint32_t pid) {
    const auto found = running_.find(pid);
    return found == running_.end() ? nullptr : &found->second;
}

void LiveMaps::sweep() {
    if (ended_.size() > max_ended_processes)
        ended_.clear();
    for (auto next = running_.begin(); next != running_.end();) {
        const auto entry = next++;
        LiveMap &map = entry->second;
        if (map.ended_) {
            map.names_ = PerfMap();
            map.dump_ = LiveDump(0);
            ended_.insert(running_.extract(entry));
        } else {
            map.ended_ =
                map.superseded_ || (kill(static_cast<pid_t>(map.pid_), 0) != 0 && errno == ESRCH);
        }
    }
}

} // namespace ustack::symbols
