// SPDX-License-Identifier: GPL-2.0-only
// Enters frames of generated code into a recording, each with the name that its process's perf map
// held at the time. One address gets a frame for each name that it has had. With a jitdump it gets
// one, with a name for each time, since the dump may be flushed long after the samples.
#pragma once

#include "recording/writer.hpp"
#include "symbols/live_map.hpp"

#include <unordered_set>

namespace ustack::record {

using recording::Id;

class JitFrames {
public:
    // `finder` must outlive this.
    JitFrames(recording::Writer &writer, symbols::Finder &finder)
        : writer_(writer), tables_(writer.tables()), maps_(finder) {}

    // Of a frame in an ELF file that the process's map does not name.
    static constexpr Id unlisted = ~Id{0};

    // `frame` is one of the stack's, which has just been read from the ring.
    [[nodiscard]] Id frame(const client::Stack &stack, const client::Frame &frame);
    // Names the frames whose lines were written after their samples, and forgets ended processes.
    void resolve_pending(bool last);
    // The writer has begun a new file, in which no earlier id means anything.
    void forget_ids();

private:
    // These are shared between processes.
    struct Named {
        recording::Frame frame;
        const std::string *name;
        std::uint64_t start;
        Id id;
    };
    using Key = std::tuple<std::uint64_t, Id, RuleSource, bool>;
    struct Pending {
        Id id;
        std::uint64_t first_sample;
    };
    // The frames of one process whose names may be yet to come.
    struct Unnamed {
        std::uint64_t process_start = 0;
        std::uint64_t exec_id = 0;
        std::optional<Id> anonymous_memory;
        std::map<Key, Pending> frames;
        // How many of the dump's functions all of those have been given.
        std::size_t dumped = 0;
    };

    [[nodiscard]] Id named(const recording::Frame &frame, const symbols::JitFunction &function);
    [[nodiscard]] Id file_object(const client::Object &object);
    void add_name(Id frame, const symbols::JitFunction &function, std::uint64_t since = 0);
    void add_history(Id frame, const symbols::JitDump &dump, std::uint64_t time);
    void add_dumped(Unnamed &unnamed, const symbols::JitDump &dump);

    recording::Writer &writer_;
    recording::Builder &tables_;
    symbols::LiveMaps maps_;
    std::unordered_set<std::string> names_;
    std::vector<Named> named_;
    recording::HashIndex named_index_;
    // By process.
    std::map<std::uint32_t, Unnamed> unnamed_;
};

} // namespace ustack::record
