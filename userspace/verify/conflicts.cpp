// SPDX-License-Identifier: GPL-2.0-only
// Reads the file with the core, which is why this only explains what the module or the oracle
// found.
#include "verify/conflicts.hpp"

#include "tables/compare.hpp"

namespace ustack::verify {
namespace {

std::optional<Conflict> read_conflict(const oracle::Frame &frame,
                                      std::optional<ElfAddress> address) {
    const Result<tables::Binary> binary = tables::Binary::open(frame.mapping->reached_by);
    if (!address) {
        const auto damage =
            binary ? binary->list(tables::Format::sframe).damage : std::vector<std::string>();
        return Conflict{{frame.mapping->path}, damage.empty() ? ".sframe is damaged" : damage[0]};
    }
    const auto fault =
        binary ? tables::fault_at(*binary, std::to_underlying(*address)) : std::nullopt;
    if (!fault)
        return std::nullopt;
    return Conflict{site_of(frame), fault->cause, std::string(fault->known)};
}

} // namespace

tables::Site site_of(const oracle::Frame &frame) {
    return {frame.mapping ? frame.mapping->path : "", frame.function(), frame.code_address()};
}

const Conflict *ConflictFinder::at(const oracle::Frame &frame) {
    std::optional<ElfAddress> address = frame.code_address();
    if (!address)
        return nullptr;
    if (frame.mapping->image->has_damaged_sframe())
        address.reset();
    const auto [entry, is_new] = found_.try_emplace({frame.mapping->image, address});
    if (is_new)
        entry->second = read_conflict(frame, address);
    if (!entry->second)
        return nullptr;
    // The same file may have several names.
    entry->second->site.path = frame.mapping->path;
    return &*entry->second;
}

} // namespace ustack::verify
