// SPDX-License-Identifier: GPL-2.0-only
// Adds figures up. No sum depends on the order, which differs from run to run.
#include "census/figures.hpp"

#include "base/ranges.hpp"

#include <algorithm>

namespace ustack::census {

Amount &Amount::operator+=(const Amount &other) {
    functions += other.functions;
    text_bytes += other.text_bytes;
    return *this;
}

Table &Table::operator+=(const Table &other) {
    covers += other.covers;
    bytes += other.bytes;
    return *this;
}

ShapeCount &ShapeCount::operator+=(const ShapeCount &other) {
    rows += other.rows;
    functions += other.functions;
    return *this;
}

Omission &Omission::operator+=(const Omission &other) {
    constexpr std::size_t max_examples = 3;
    amount += other.amount;
    append_range(examples, other.examples);
    std::ranges::sort(examples, {}, &Example::path);
    examples.resize(std::min(examples.size(), max_examples));
    return *this;
}

Estimate &Estimate::operator+=(const Estimate &other) {
    table += other.table;
    for (const auto &[reason, omission] : other.omissions)
        omissions[reason] += omission;
    return *this;
}

Figures &Figures::operator+=(const Figures &other) {
    files += other.files;
    all += other.all;
    rows += other.rows;
    eh_frame += other.eh_frame;
    eh_frame_hdr_bytes += other.eh_frame_hdr_bytes;
    sframe += other.sframe;
    flat += other.flat;
    for (std::size_t index = 0; index < sframe_versions.size(); ++index)
        sframe_by_version[index] += other.sframe_by_version[index];
    for (const auto &[shape, count] : other.shapes)
        shapes[shape] += count;
    return *this;
}

void count_fault(Faults &faults, const std::string &reason, const std::string &path) {
    FaultCount &count = faults[reason];
    if (count.files++ == 0 || path < count.example)
        count.example = path;
}

std::uint64_t count_files(const Faults &faults) {
    std::uint64_t files = 0;
    for (const auto &[reason, count] : faults)
        files += count.files;
    return files;
}

} // namespace ustack::census
