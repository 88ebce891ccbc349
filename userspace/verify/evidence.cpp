// SPDX-License-Identifier: GPL-2.0-only
// Hands a mismatch to the replay library while its task is standing still.
#include "verify/evidence.hpp"

#include "elf/elf_file.hpp"
#include "replay/player.hpp"

namespace ustack::verify {
namespace {

// Keeps the files that a capture reads open.
class Files {
public:
    elf::Bytes contents(const oracle::Mapping &mapping) {
        if (!mapping.image)
            return {};
        if (mapping.reached_by.empty()) {
            const std::string &bytes = mapping.image->bytes();
            return {reinterpret_cast<const std::uint8_t *>(bytes.data()), bytes.size()};
        }
        auto found = files_.find(mapping.reached_by);
        if (found == files_.end())
            found = files_.emplace(mapping.reached_by, elf::File::open(mapping.reached_by)).first;
        return found->second ? found->second->bytes() : elf::Bytes();
    }

private:
    std::map<std::string, Result<elf::File>> files_;
};

replay::Start start_of(const Start &start, oracle::Limits limits) {
    replay::Start copy{.machine = static_cast<std::uint16_t>(oracle::machine.elf_machine),
                       .pc = start.record.pc,
                       .start_stack = start.record.start_stack,
                       .signature_mask = start.record.signature_mask,
                       .return_trampoline = start.record.return_trampoline,
                       .displaced_returns = start.thread.displaced_returns,
                       .sources = limits.sources,
                       .max_depth = limits.max_depth};
    std::ranges::copy(start.record.registers, copy.registers.begin());
    return copy;
}

// A stack record says which table gave a rule but not what it was, so the walk is repeated here.
std::vector<std::string> rules_of(replay::Scene scene) {
    const std::vector<replay::Frame> &frames = scene.kernel.frames;
    std::vector<std::string> rules(frames.size());
    for (const replay::Step &step : replay::Player(scene).play(scene.start.sources).steps) {
        if (!step.rule.empty() && step.frame < frames.size() &&
            step.pc == frames[step.frame].address)
            rules[step.frame] = step.rule;
    }
    return rules;
}

} // namespace

Result<> keep_evidence(Finding &finding, const Start &start, oracle::AddressSpace &space,
                       const Options &options) {
    replay::Stack kernel{.end = finding.kernel.end};
    for (const client::Frame &frame : finding.kernel.frames)
        kernel.frames.push_back({std::to_underlying(frame.address)});
    replay::Stack reference{.end = finding.reference.end};
    for (const oracle::Frame &frame : finding.reference.frames)
        reference.frames.push_back({std::to_underlying(frame.address), frame.allowed_ends.bits()});

    Files files;
    const replay::LiveProcess process{
        .read = [&](std::uint64_t address,
                    std::span<std::byte> into) { return space.read(address, into); },
        .code_at = [&](std::uint64_t address) -> std::optional<replay::LiveMapping> {
            const auto mapping = space.code_at(address);
            if (!mapping)
                return std::nullopt;
            return {{mapping->start, mapping->end, mapping->offset, mapping->path,
                     files.contents(*mapping)}};
        }};
    const replay::Scene scene =
        replay::capture(start_of(start, options.limits), kernel, reference, process);
    finding.kernel_rules = rules_of(scene);
    if (options.replay_folder.empty())
        return {};

    std::string path = text("{}/ustack-{}-{:x}.replay", options.replay_folder, finding.kernel.tid,
                            finding.kernel.cookie);
    USTACK_TRY(replay::save(path, scene));
    finding.replay_path = std::move(path);
    return {};
}

} // namespace ustack::verify
