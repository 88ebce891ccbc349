// SPDX-License-Identifier: GPL-2.0-only
// Interns objects, frames and stacks, and records names.
#include "record/stack_store.hpp"

#include "base/text.hpp"
#include "symbols/perf_map.hpp"

#include <charconv>
#include <sys/ioctl.h>

namespace ustack::record {
namespace {

using symbols::ObjectKind;

struct KernelSymbol {
    std::string name;
    std::uint64_t offset = 0;
    std::string object = "[kernel.kallsyms]";
};

// Asking for the few addresses that were sampled is far cheaper than reading /proc/kallsyms.
KernelSymbol kernel_symbol(const client::Session &session, std::uint64_t address) {
    ustack_kernel_symbol request{.address = address};
    KernelSymbol symbol;
    if (ioctl(session.fd(), USTACK_IOC_KERNEL_SYMBOL, &request) != 0)
        return symbol;
    // "name+0x1/0x2 [module]"
    const std::string_view answer = request.name;
    const std::size_t plus = answer.rfind("+0x");
    if (plus == std::string_view::npos)
        return symbol;
    symbol.name = answer.substr(0, plus);
    std::from_chars(answer.begin() + plus + 3, answer.end(), symbol.offset, 16);
    if (const std::size_t module = answer.find('[', plus); module != std::string_view::npos)
        symbol.object = answer.substr(module);
    return symbol;
}

} // namespace

Id StackStore::user_stack(const client::Stack &stack) {
    if (std::exchange(last_pid_, stack.pid) != stack.pid)
        last_.clear();
    auto frame = stack.frames.rbegin();
    auto shared = last_.begin();
    while (frame != stack.frames.rend() && shared != last_.end() && *frame == shared->frame) {
        ++frame;
        ++shared;
    }
    last_.erase(shared, last_.end());

    Id id = last_.empty() ? recording::empty_stack : last_.back().stack;
    for (; frame != stack.frames.rend(); ++frame) {
        const std::uint64_t address = std::to_underlying(frame->address);
        id = tables_.stack(
            id, tables_.frame({address, frame->object ? std::to_underlying(frame->offset) : address,
                               object_of(stack, *frame), frame->rule_source, frame->exact}));
        last_.push_back({*frame, id});
    }
    return id;
}

Id StackStore::object_of(const client::Stack &stack, const client::Frame &frame) {
    if (frame.object == nullptr)
        return anonymous_memory(stack.pid);
    if (last_object_.first != frame.object) {
        const auto [entry, is_new] = objects_.try_emplace(frame.object);
        if (is_new)
            entry->second = add_object(stack, frame);
        last_object_ = *entry;
    }
    return last_object_.second;
}

Id StackStore::add_object(const client::Stack &stack, const client::Frame &frame) {
    symbols::Object object = symbols::describe(*frame.object);
    std::optional<symbols::MappedFile> mapped =
        symbols::open_mapped_file(object, stack, frame.address);
    if (mapped)
        object.debug_link = mapped->file.debug_link();
    // Without a build ID, two builds at one path look alike, and must not share names.
    const bool identified = object.kind != ObjectKind::file || !object.build_id.empty();
    const Id id = identified ? tables_.object(object) : tables_.add_object(object);
    if (mapped && !mapped->findable)
        held_files_.try_emplace(id, std::move(mapped->file));
    return id;
}

Id StackStore::anonymous_memory(std::uint32_t pid) {
    const auto [entry, is_new] = anonymous_.try_emplace(pid);
    if (is_new) {
        entry->second = tables_.add_object({.kind = ObjectKind::anonymous, .pid = pid});
        if (Result<Fd> map = symbols::open_live_perf_map(pid))
            held_maps_.emplace(entry->second, std::move(*map));
    }
    return entry->second;
}

Id StackStore::kernel_stack(std::span<const std::uint64_t> addresses) {
    Id id = recording::empty_stack;
    for (std::size_t i = addresses.size(); i-- > 0;)
        id = tables_.stack(id, kernel_frame(addresses[i], i == 0));
    return id;
}

Id StackStore::kernel_frame(std::uint64_t address, bool exact) {
    const auto [entry, is_new] = kernel_frames_[exact ? 1 : 0].try_emplace(address);
    if (!is_new)
        return entry->second;
    const KernelSymbol symbol = kernel_symbol(session_, symbols::naming_byte(address, exact));
    const Id object = tables_.object({.kind = ObjectKind::kernel, .path = symbol.object});
    entry->second = tables_.frame({address, address, object, RuleSource::none, exact});
    if (!symbol.name.empty())
        writer_.add_name(entry->second,
                         {symbol.name, symbols::Origin::kallsyms, symbol.offset + (exact ? 0 : 1)});
    return entry->second;
}

void StackStore::record_name(Id frame, const symbols::Name &name) {
    if (name)
        writer_.add_name(frame, {name.linkage_name.empty() ? name.symbol : name.linkage_name,
                                 name.origin, name.offset});
}

void StackStore::record_jit_names(Id object, std::span<const Id> frames) {
    const recording::Profile &profile = tables_.profile();
    const std::uint32_t pid = profile.objects[object].pid;
    const std::string path = text("perf-{}.map", pid);
    auto held = held_maps_.extract(object);
    const Result<Fd> fd = held ? std::move(held.mapped()) : symbols::open_live_perf_map(pid);
    if (!fd)
        return;
    const Result<symbols::PerfMap> map = symbols::PerfMap::read(*fd, path);
    if (!map) {
        complain("warning: " + map.error().message);
        return;
    }
    if (!map->damage().empty())
        complain(text("warning: {}: {}", path, map->damage()));
    for (const Id id : frames)
        record_name(id, map->name(profile.frames[id].address, profile.frames[id].exact));
}

void StackStore::record_names() {
    const recording::Profile &profile = tables_.profile();
    std::vector<std::vector<Id>> frames_of(profile.objects.size());
    for (Id frame = 0; frame < profile.frames.size(); ++frame)
        frames_of[profile.frames[frame].object].push_back(frame);

    // Servers are the report's business: Ctrl-C must not wait for one.
    symbols::Finder finder({.source_lines = false, .debuginfod = false});
    for (Id id = 0; id < profile.objects.size(); ++id) {
        const symbols::Object &object = profile.objects[id];
        auto held = held_files_.extract(id);
        if (object.kind == ObjectKind::anonymous)
            record_jit_names(id, frames_of[id]);
        if (!held && object.kind != ObjectKind::vdso)
            continue;
        symbols::ObjectSymbols symbols(
            finder, object, held ? std::optional(std::move(held.mapped())) : std::nullopt);
        for (const Id frame : frames_of[id])
            record_name(frame, symbols.name(FileOffset{profile.frames[frame].offset},
                                            profile.frames[frame].exact));
    }
}

} // namespace ustack::record
