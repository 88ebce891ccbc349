// SPDX-License-Identifier: GPL-2.0-only
// Chooses between the names that files give and those that the recording holds.
#include "report/frame_names.hpp"

#include "base/text.hpp"
#include "symbols/demangle.hpp"

#include <set>

namespace ustack::report {

using symbols::ObjectKind;

FrameNames::FrameNames(const recording::Profile &profile, symbols::Options options)
    : profile_(profile), finder_(std::move(options)), by_frame_(profile.frames.size()) {}

symbols::ObjectSymbols &FrameNames::symbols_of(Id object) {
    return objects_.try_emplace(object, finder_, profile_.objects[object]).first->second;
}

symbols::Name FrameNames::look_up(Id id) {
    const recording::Frame &frame = profile_.frames[id];
    const auto recorded = profile_.names.find(id);
    const bool has_recorded = recorded != profile_.names.end();
    symbols::ObjectSymbols &symbols = symbols_of(frame.object);

    // A file also gives source lines. But by now perf-PID.map may be another process's.
    symbols::Name name;
    if (!has_recorded || symbols.object().kind != ObjectKind::anonymous)
        name = symbols.name(FileOffset{frame.offset}, frame.exact);
    if (!name && has_recorded) {
        symbols::set_symbol(name, recorded->second.linkage_name);
        name.origin = recorded->second.origin;
        name.offset = recorded->second.offset;
    }
    return name;
}

symbols::NamedFrame FrameNames::get(Id id) {
    const recording::Frame &frame = profile_.frames[id];
    if (by_frame_[id] == nullptr) {
        const Id place = place_index_.find_or_add(
            recording::hash_of(frame.object, frame.offset), places_.size(), [&](Id at) {
                const recording::Frame &other = profile_.frames[places_[at].frame];
                return other.object == frame.object && other.offset == frame.offset &&
                       other.exact == frame.exact;
            });
        if (place == places_.size())
            places_.push_back({id, look_up(id)});
        by_frame_[id] = &places_[place].name;
    }
    return {RuntimeAddress{frame.address}, &profile_.objects[frame.object],
            FileOffset{frame.offset}, frame.rule_source, by_frame_[id]};
}

std::optional<FileOffset> FrameNames::function_start(Id id) {
    const recording::Frame &frame = profile_.frames[id];
    return symbols_of(frame.object).function_start(FileOffset{frame.offset}, frame.exact);
}

void FrameNames::warn_of_missing_files() {
    std::vector<bool> has_names(profile_.objects.size());
    for (const Place &place : places_) {
        if (place.name)
            has_names[profile_.frames[place.frame].object] = true;
    }
    for (const auto &[id, symbols] : objects_) {
        const symbols::Object &object = symbols.object();
        if (object.kind != ObjectKind::file || has_names[id] || !symbols.files().empty())
            continue;
        if (object.build_id.empty())
            finder_.warn(text("{}: no names: it has no build ID to find it by; link it with "
                              "--build-id",
                              object.path));
        else
            finder_.warn(text("{}: no names: found no file with build ID {}; try --symfs or "
                              "--debug-dir",
                              object.path, object.build_id));
    }
}

std::string FrameNames::describe_objects() const {
    std::map<Id, std::set<std::pair<std::string_view, symbols::Origin>>> names;
    for (const Place &place : places_) {
        if (place.name)
            names[profile_.frames[place.frame].object].emplace(place.name.symbol,
                                                               place.name.origin);
    }
    std::string out = "Objects, and where their names came from:\n";
    for (const auto &[id, symbols] : objects_) {
        const symbols::Object &object = symbols.object();
        if (object.kind == ObjectKind::anonymous)
            out += text("anonymous memory of process {}\n", object.pid);
        else
            out += text("{}  build ID {}\n", printable(object.path),
                        object.build_id.empty() ? "unknown" : object.build_id);
        for (const std::string &file : symbols.files()) {
            if (file != object.path)
                out += text("    read from {}\n", printable(file));
        }
        for (const auto &[symbol, origin] : names[id])
            out += text("    {:<14} {}\n", name(origin), printable(symbol));
    }
    return out;
}

} // namespace ustack::report
