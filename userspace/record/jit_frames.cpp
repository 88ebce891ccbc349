// SPDX-License-Identifier: GPL-2.0-only
// Looks generated code up as its stacks arrive, and again for as long as it has no name.
#include "record/jit_frames.hpp"

#include "process/self.hpp"
#include "symbols/live.hpp"

namespace ustack::record {
namespace {

// Parsing this much of a map keeps the ring waiting for about 10 ms.
constexpr std::size_t map_bytes_per_read = std::size_t{1} << 20;

} // namespace

Id JitFrames::frame(const client::Stack &stack, const client::Frame &frame) {
    symbols::LiveMap &map = maps_.of(stack);
    map.update(stack.time, map_bytes_per_read);
    const std::uint64_t address = std::to_underlying(frame.address);
    recording::Frame entry{address, address, 0, frame.rule_source, frame.exact};
    if (frame.object != nullptr)
        entry.offset = std::to_underlying(frame.offset);
    if (!symbols::holds_generated_code(frame.object)) {
        const symbols::JitFunction *function = map.find(address, frame.exact, stack.time);
        if (function == nullptr)
            return unlisted;
        entry.object = tables_.object(symbols::describe(*frame.object));
        return named(entry, *function);
    }
    if (frame.object != nullptr)
        entry.object = file_object(*frame.object);
    auto earlier = unnamed_.find(stack.pid);
    if (earlier != unnamed_.end() && (earlier->second.process_start != stack.process_start ||
                                      earlier->second.exec_id != stack.exec_id))
        unnamed_.erase(earlier);

    const symbols::JitFunction *function = map.find(address, frame.exact, stack.time);
    if (function == nullptr && map.names() != nullptr)
        function = maps_.inherited(stack, frame, map_bytes_per_read);
    else if (function != nullptr && function->origin == symbols::Origin::jitdump)
        function = nullptr;
    if (function != nullptr) {
        if (frame.object == nullptr)
            entry.object = tables_.object({.kind = symbols::ObjectKind::anonymous});
        return named(entry, *function);
    }

    Unnamed &unnamed =
        unnamed_.try_emplace(stack.pid, stack.process_start, stack.exec_id).first->second;
    if (frame.object == nullptr) {
        if (!unnamed.anonymous_memory) {
            unnamed.anonymous_memory =
                tables_.add_object({.kind = symbols::ObjectKind::anonymous, .pid = stack.pid});
            writer_.add_note(*unnamed.anonymous_memory, {.uid = map.uid()});
        }
        entry.object = *unnamed.anonymous_memory;
    }
    const auto [found, is_new] =
        unnamed.frames.try_emplace({address, entry.object, entry.rule_source, entry.exact});
    if (is_new)
        found->second = {tables_.add_frame(entry), stack.time};
    if (is_new && map.dump() != nullptr)
        add_history(found->second.id, *map.dump(), stack.time);
    return found->second.id;
}

Id JitFrames::file_object(const client::Object &object) {
    const std::size_t known = tables_.profile().objects.size();
    const Id id = tables_.object(symbols::describe(object));
    if (id == known)
        writer_.add_note(id, {"it has no ELF header that could be read, and no perf-PID.map lists "
                              "the code in it, nor any jit-PID.dump"});
    return id;
}

Id JitFrames::named(const recording::Frame &frame, const symbols::JitFunction &function) {
    const std::string *name = &*names_.insert(function.name).first;
    const Id at = named_index_.find_or_add(
        recording::hash_of(frame.address, reinterpret_cast<std::uintptr_t>(name)), named_.size(),
        [&](Id other) {
            const Named &known = named_[other];
            return known.frame == frame && known.name == name && known.start == function.start;
        });
    if (at == named_.size()) {
        named_.push_back({frame, name, function.start, tables_.add_frame(frame)});
        add_name(named_.back().id, function);
    }
    return named_[at].id;
}

void JitFrames::add_name(Id frame, const symbols::JitFunction &function, std::uint64_t since) {
    writer_.add_name(frame, {function.name, function.origin,
                             tables_.profile().frames[frame].address - function.start, since});
}

// For a frame whose first sample was at `time`.
void JitFrames::add_history(Id frame, const symbols::JitDump &dump, std::uint64_t time) {
    const recording::Frame &entry = tables_.profile().frames[frame];
    const std::uint64_t address = symbols::lookup_address(entry.address, entry.exact);
    if (const symbols::JitFunction *first = dump.find(address, time))
        add_name(frame, *first);
    for (const symbols::JitFunction *later : dump.history(address)) {
        if (later->since > time)
            add_name(frame, *later, later->since);
    }
}

void JitFrames::add_dumped(Unnamed &unnamed, const symbols::JitDump &dump) {
    for (; unnamed.dumped < dump.functions().size(); ++unnamed.dumped) {
        const symbols::JitFunction &function = dump.functions()[unnamed.dumped];
        for (auto next = unnamed.frames.lower_bound({function.start, 0, RuleSource::none, false});
             next != unnamed.frames.end() && std::get<0>(next->first) <= function.end; ++next) {
            const std::uint64_t address =
                symbols::lookup_address(std::get<0>(next->first), std::get<bool>(next->first));
            if (address >= function.start && address < function.end)
                add_name(next->second.id, function, function.since);
        }
    }
}

void JitFrames::resolve_pending(bool last) {
    std::erase_if(unnamed_, [this](const auto &entry) { return maps_.of(entry.first) == nullptr; });
    for (auto &[pid, unnamed] : unnamed_) {
        symbols::LiveMap &map = *maps_.of(pid);
        if (unnamed.frames.empty())
            continue;
        if (last || map.has_ended())
            map.finish();
        else
            map.update(process::monotonic_time(), map_bytes_per_read);
        if (map.dump() != nullptr)
            add_dumped(unnamed, *map.dump());
        if (map.names() == nullptr)
            continue;
        std::erase_if(unnamed.frames, [&](const auto &entry) {
            const auto [id, first_sample] = entry.second;
            const recording::Frame &frame = tables_.profile().frames[id];
            const std::uint64_t address = symbols::lookup_address(frame.address, frame.exact);
            if (map.dump() != nullptr && map.dump()->find(address, UINT64_MAX) != nullptr)
                return false;
            const symbols::JitFunction *function =
                map.names()->find(frame.address, frame.exact, first_sample);
            if (function != nullptr)
                add_name(id, *function);
            return function != nullptr;
        });
    }
    maps_.sweep();
}

void JitFrames::forget_ids() {
    named_.clear();
    named_index_ = {};
    names_.clear();
    unnamed_.clear();
}

} // namespace ustack::record
