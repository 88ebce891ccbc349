// SPDX-License-Identifier: GPL-2.0-only
// A profile: tables that describe each thing once, and samples that refer to them by position.
#pragma once

#include "base/names.hpp"
#include "symbols/object.hpp"
#include "symbols/origin.hpp"

#include <functional>
#include <map>

namespace ustack::recording {

using Id = std::uint32_t;

// What an event's period counts. Recordings store these values.
enum class Unit : std::uint8_t { occurrences = 0, cpu_nanoseconds = 1, blocked_nanoseconds = 2 };

struct Event {
    std::string name;
    Unit unit = Unit::occurrences;
};

// A thread under one name.
struct Thread {
    std::uint32_t pid = 0;
    std::uint32_t tid = 0;
    std::string comm;
};

struct Frame {
    std::uint64_t address = 0;
    // In the object's file. Equal to `address` in anonymous memory and in the kernel.
    std::uint64_t offset = 0;
    Id object = 0;
    RuleSource rule_source = RuleSource::none;
    // An interrupted PC, not a return address.
    bool exact = false;

    bool operator==(const Frame &) const = default;
};

// An innermost frame on top of its callers' stack, so stacks share their outer parts.
struct Stack {
    Id callers = 0;
    Id frame = 0;

    bool operator==(const Stack &) const = default;
};

constexpr Id empty_stack = 0;

// A name that was only to be had while recording: from the kernel, a JIT or a container's file.
struct RecordedName {
    std::string linkage_name;
    symbols::Origin origin = symbols::Origin::none;
    std::uint64_t offset = 0;
};

struct Info {
    std::string command;
    // As uname gives them.
    std::string machine;
    std::string kernel;
    // CLOCK_MONOTONIC, and the same moment in nanoseconds since 1970.
    std::uint64_t start_time = 0;
    std::uint64_t start_wall_time = 0;
};

struct Progress {
    std::uint64_t time = 0;
    // Events that left no sample, because the ring was full.
    std::uint64_t lost_events = 0;
    // Times that the kernel paused a trigger for firing too often.
    std::uint64_t throttled = 0;
    bool finished = false;
};

struct Profile {
    Info info;
    Progress progress;
    std::vector<Event> events;
    std::vector<Thread> threads;
    std::vector<symbols::Object> objects;
    std::vector<Frame> frames;
    // Callers always come before their callees.
    std::vector<Stack> stacks{Stack{}};
    // By frame.
    std::map<Id, RecordedName> names;

    // Calls `visit` with each frame's id, innermost first.
    void walk(Id stack, auto &&visit) const {
        for (; stack != empty_stack; stack = stacks[stack].callers)
            visit(stacks[stack].frame);
    }
};

// Why a sample has no user stack, and so no end reason. Recordings store these values.
enum class Missing : std::uint8_t { nothing = 0, lost = 1, refused = 2, kernel_thread = 3 };

[[nodiscard]] std::string_view name(Missing missing);

struct Sample {
    std::uint64_t time = 0;
    std::uint64_t cookie = 0;
    std::uint64_t period = 0;
    std::uint32_t cpu = 0;
    Id event = 0;
    Id thread = 0;
    Id user_stack = empty_stack;
    Id kernel_stack = empty_stack;
    End end = End::complete;
    Missing missing = Missing::nothing;
    // Whether the outermost kernel frames are absent.
    bool kernel_cut = false;

    bool operator==(const Sample &) const = default;

    // Whether user frames are absent that should be there.
    [[nodiscard]] bool is_cut() const {
        return missing == Missing::nothing ? end != End::complete
                                           : missing != Missing::kernel_thread;
    }
    // The end reason, or else why there is none.
    [[nodiscard]] std::string_view outcome() const {
        return missing == Missing::nothing ? name(end) : name(missing);
    }
};

// All that a report needs of its input. Every id that a source hands out is valid.
class SampleSource {
public:
    virtual ~SampleSource() = default;

    // Whole before any sample is read.
    [[nodiscard]] virtual const Profile &profile() const = 0;
    // Stops at the first error that `visit` returns.
    [[nodiscard]] virtual Result<>
    for_each_sample(const std::function<Result<>(const Sample &)> &visit) = 0;
    // After for_each_sample(), says which part of the input could not be read, if any.
    [[nodiscard]] virtual std::string damage() const = 0;
};

} // namespace ustack::recording
