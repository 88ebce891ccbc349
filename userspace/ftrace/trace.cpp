// SPDX-License-Identifier: GPL-2.0-only
// Joins a saved trace's requests to their stacks.
#include "ftrace/trace.hpp"

#include "ftrace/events.hpp"
#include "ftrace/frames.hpp"
#include "ftrace/page.hpp"
#include "ftrace/trace_file.hpp"

#include <array>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <unordered_map>

namespace ustack::ftrace {
namespace {

using recording::Id;
using recording::Missing;
using recording::Sample;

class Trace final : public recording::SampleSource {
public:
    [[nodiscard]] Result<> read(const TraceFile &file);

    [[nodiscard]] const recording::Profile &profile() const override { return profile_; }
    [[nodiscard]] std::string damage() const override { return damage_; }
    [[nodiscard]] Result<>
    for_each_sample(const std::function<Result<>(const Sample &)> &visit) override {
        for (const Sample &sample : samples_)
            USTACK_TRY(visit(sample));
        return {};
    }

private:
    struct Answer {
        // Stands in if the trace has no request for it.
        Sample sample;
        bool requested = false;
        std::uint64_t parts = 0;
        std::string lines;
    };

    Sample sample_of(const Event &event, std::uint64_t time, std::uint32_t cpu);
    Id event_named(std::string_view name);
    void add(const Event &event, std::uint64_t time, std::uint32_t cpu);
    void read_buffer(const TraceFile &file, const Buffer &buffer);
    void join();
    void note(std::string_view caveat) { damage_.append(damage_.empty() ? "" : "; ") += caveat; }

    recording::Builder tables_;
    recording::Profile profile_;
    std::map<std::string, Id, std::less<>> events_;
    std::unordered_map<std::uint64_t, Answer> answers_;
    std::vector<Sample> samples_;
    std::uint64_t overwritten_ = 0;
    Result<> first_fault_;
    std::string damage_;
};

Id Trace::event_named(std::string_view name) {
    auto entry = events_.find(name);
    if (entry == events_.end())
        entry = events_.emplace(name, tables_.add_event({std::string(name)})).first;
    return entry->second;
}

Sample Trace::sample_of(const Event &event, std::uint64_t time, std::uint32_t cpu) {
    return {.time = time,
            .cookie = event.cookie,
            .period = 1,
            .cpu = cpu,
            .thread = tables_.thread(event.pid, event.tid, event.comm),
            .missing = event.cookie == 0 ? Missing::refused : Missing::lost};
}

void Trace::add(const Event &event, std::uint64_t time, std::uint32_t cpu) {
    if (!event.is_stack) {
        samples_.emplace_back(sample_of(event, time, cpu)).event = event_named(event.trigger);
        return;
    }

    const auto [entry, is_new] = answers_.try_emplace(event.cookie);
    Answer &answer = entry->second;
    if (is_new)
        answer.sample = sample_of(event, time, cpu);
    // A stack that lacks a part stays lost.
    if (event.part != answer.parts + 1)
        return;
    answer.parts = event.part;
    answer.lines += event.frames;
    if (event.more)
        return;
    if (const auto stack =
            add_stack(tables_, std::exchange(answer.lines, {}), event.nr_frames, event.pid)) {
        answer.sample.user_stack = *stack;
        answer.sample.end = static_cast<End>(std::min<std::uint64_t>(event.end, UINT8_MAX));
        answer.sample.missing = Missing::nothing;
    } else if (first_fault_) {
        first_fault_ = fail("the frames of cookie {:#x} are damaged", event.cookie);
    }
}

void Trace::read_buffer(const TraceFile &file, const Buffer &buffer) {
    const EventDecoder decoder(file.formats);
    for (const Buffer::Cpu &cpu : buffer.cpus) {
        const auto read_record = [&](std::uint64_t time, Cursor record) -> Result<> {
            if (const auto event = USTACK_TRY(decoder.decode(record)))
                add(*event, time, cpu.number);
            return {};
        };
        const Result<> read = file.for_each_page(buffer, cpu, [&](Cursor page) -> Result<> {
            overwritten_ += USTACK_TRY(for_each_record(page, read_record));
            return {};
        });
        if (first_fault_)
            first_fault_ = read;
    }
}

void Trace::join() {
    for (Sample &sample : samples_) {
        if (const auto entry = answers_.find(sample.cookie); entry != answers_.end()) {
            const Sample &answer = entry->second.sample;
            sample.user_stack = answer.user_stack;
            sample.end = answer.end;
            sample.missing = answer.missing;
            entry->second.requested = true;
        }
    }
    for (const auto &[cookie, answer] : std::exchange(answers_, {})) {
        if (!answer.requested)
            samples_.emplace_back(answer.sample).event = event_named("ustack:ustack_stack");
    }
    std::ranges::stable_sort(samples_, {}, &Sample::time);
}

Result<> Trace::read(const TraceFile &file) {
    // Instances that have the events enabled all get the same ones, so one is enough.
    for (const Buffer &buffer : file.buffers) {
        if (samples_.empty() && answers_.empty())
            read_buffer(file, buffer);
    }
    join();
    if (samples_.empty()) {
        USTACK_TRY(Result<>(first_fault_));
        return fail("it has no ustack events; write an event to /sys/kernel/ustack/triggers, and "
                    "record with 'trace-cmd record -e ustack'");
    }

    profile_ = std::move(tables_.profile());
    profile_.info.start_time = samples_.front().time;
    profile_.progress = {.time = samples_.back().time, .finished = true};
    if (!first_fault_)
        note(text("some of the trace is left out: {}", first_fault_.error().message));
    // Pages and statistics tell of the same overwritten events, and either may be absent.
    if (const std::uint64_t lost = file.dropped + std::max(file.overwritten, overwritten_))
        note(text("the trace buffer was full, and {} events were lost", lost));
    return {};
}

} // namespace

bool is_trace(int fd) {
    std::array<char, magic.size()> start{};
    return pread(fd, start.data(), start.size(), 0) > 0 && std::string_view(start) == magic;
}

Result<std::unique_ptr<recording::SampleSource>> open_trace(int fd, const std::string &name) {
    struct stat status{};
    if (fstat(fd, &status) != 0)
        return fail_errno("{}", name);
    const std::size_t size = status.st_size;
    void *const start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (start == MAP_FAILED)
        return fail_errno("cannot map {}", name);
    const auto unmap = [size](void *address) { munmap(address, size); };
    const std::unique_ptr<void, decltype(unmap)> mapping(start, unmap);

    auto trace = std::make_unique<Trace>();
    const Result<> read = TraceFile::parse({static_cast<const char *>(start), size})
                              .and_then([&](const TraceFile &file) { return trace->read(file); });
    if (!read)
        return fail("{}: cannot use this trace: {}", name, read.error().message);
    return trace;
}

} // namespace ustack::ftrace
