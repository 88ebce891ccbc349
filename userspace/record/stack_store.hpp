// SPDX-License-Identifier: GPL-2.0-only
// Enters the module's stacks into a recording, with the names that could not be found later.
#pragma once

#include "client/session.hpp"
#include "recording/writer.hpp"
#include "symbols/live.hpp"

#include <unordered_map>

namespace ustack::record {

using recording::Id;

class StackStore {
public:
    StackStore(recording::Writer &writer, const client::Session &session)
        : writer_(writer), tables_(writer.tables()), session_(session) {}

    [[nodiscard]] Id user_stack(const client::Stack &stack);
    // `addresses` are innermost first.
    [[nodiscard]] Id kernel_stack(std::span<const std::uint64_t> addresses);

    // Names the frames of JIT code, of the vDSO and of files that no path and build ID lead to.
    // This is left to the end, when a JIT's map is complete and the ring can no longer overflow.
    void record_names();

private:
    [[nodiscard]] Id object_of(const client::Stack &stack, const client::Frame &frame);
    [[nodiscard]] Id add_object(const client::Stack &stack, const client::Frame &frame);
    [[nodiscard]] Id anonymous_memory(std::uint32_t pid);
    [[nodiscard]] Id kernel_frame(std::uint64_t address, bool exact);
    void record_name(Id frame, const symbols::Name &name);
    void record_jit_names(Id object, std::span<const Id> frames);

    recording::Writer &writer_;
    recording::Builder &tables_;
    const client::Session &session_;

    // The last user stack, outermost first: the next one usually starts the same way.
    struct Level {
        client::Frame frame;
        Id stack;
    };
    std::vector<Level> last_;
    std::uint32_t last_pid_ = 0;

    std::unordered_map<const client::Object *, Id> objects_;
    std::pair<const client::Object *, Id> last_object_{};
    // By process.
    std::unordered_map<std::uint32_t, Id> anonymous_;
    // By address, for return addresses and for exact ones.
    std::unordered_map<std::uint64_t, Id> kernel_frames_[2];
    // By object. Opened while their process was there to lead to them.
    std::map<Id, elf::File> held_files_;
    std::map<Id, Fd> held_maps_;
};

} // namespace ustack::record
