// SPDX-License-Identifier: GPL-2.0-only
// Any bytes as a recording and, to get past its checksums, as the messages inside one.
#include "recording/decoder.hpp"
#include "recording/reader.hpp"

#include <cstdlib>
#include <sys/mman.h>

namespace {

using namespace ustack;
using namespace ustack::recording;

constexpr std::size_t max_table_bytes = 1 << 20;

void require(bool promise) {
    if (!promise)
        std::abort();
}

// Reports index the tables without checking, and rely on every walk ending.
void check(const Profile &profile) {
    for (const Frame &frame : profile.frames)
        require(frame.object < profile.objects.size());
    for (Id id = empty_stack + 1; id < profile.stacks.size(); ++id)
        require(profile.stacks[id].callers < id &&
                profile.stacks[id].frame < profile.frames.size());
    for (Id id = empty_layout + 1; id < profile.layouts.size(); ++id)
        require(profile.layouts[id].rest < id &&
                profile.layouts[id].object < profile.objects.size());
}

void check(const Profile &profile, const Sample &sample) {
    require(sample.event < profile.events.size() && sample.thread < profile.threads.size() &&
            sample.user_stack < profile.stacks.size() &&
            sample.kernel_stack < profile.stacks.size() && sample.layout < profile.layouts.size());
}

void read_as_file(std::string_view bytes) {
    Fd file(memfd_create("recording", 0));
    require(write_all(file.get(), bytes, "recording").has_value());
    const auto source = open_recording(std::move(file), "recording", max_table_bytes);
    if (!source)
        return;
    check((*source)->profile());
    std::ignore = (*source)->for_each_sample([&](const Sample &sample) {
        check((*source)->profile(), sample);
        return Result<>{};
    });
}

void read_as_messages(std::string_view bytes) {
    Decoder decoder(max_table_bytes);
    std::ignore = decoder.decode_tables(bytes);
    check(decoder.profile());
    std::vector<Sample> samples;
    std::ignore = decoder.decode_samples(bytes, samples);
    for (const Sample &sample : samples)
        check(decoder.profile(), sample);
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t *data, std::size_t size) {
    const std::string_view bytes(reinterpret_cast<const char *>(data), size);
    read_as_file(bytes);
    read_as_messages(bytes);
    return 0;
}
