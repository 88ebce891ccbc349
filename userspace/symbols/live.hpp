// SPDX-License-Identifier: GPL-2.0-only
// Names frames of processes that are running now, whose files may be deleted or in a container.
#pragma once

#include "base/file.hpp"
#include "client/records.hpp"
#include "symbols/frame_text.hpp"
#include "symbols/object_symbols.hpp"

#include <map>

namespace ustack::symbols {

[[nodiscard]] Object describe(const client::Object &object);

struct MappedFile {
    elf::File file;
    // Whether a later reader can find it again by its path and build ID.
    bool findable;
};

// The file behind a frame: by its path, through /proc/PID/root, or through /proc/PID/map_files.
[[nodiscard]] std::optional<MappedFile>
open_mapped_file(const Object &object, const client::Stack &stack, RuntimeAddress address);

// The process's perf-PID.map, as its own namespaces place and number it.
[[nodiscard]] Result<Fd> open_live_perf_map(std::uint32_t pid);

// For commands that print stacks as they come. Each distinct frame of a file is named once.
class LiveNames {
public:
    explicit LiveNames(Options options = {}) : finder_(std::move(options)) {}

    // `frame` is one of the stack's. The result lasts as long as this, or for anonymous memory
    // until the next call.
    [[nodiscard]] NamedFrame name(const client::Stack &stack, const client::Frame &frame);

private:
    struct Known {
        ObjectSymbols symbols;
        std::map<std::pair<FileOffset, bool>, Name> names;
    };
    struct JitNames;

    [[nodiscard]] Name jit_name(std::uint32_t pid, const client::Frame &frame);

    Finder finder_;
    std::map<std::uint32_t, Known> objects_;
    std::map<std::uint32_t, std::shared_ptr<JitNames>> jit_names_;
    Name last_jit_name_;
};

} // namespace ustack::symbols
