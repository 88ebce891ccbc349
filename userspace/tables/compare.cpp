// SPDX-License-Identifier: GPL-2.0-only
// Goes through both tables in step, from each row boundary of either to the next.
#include "tables/compare.hpp"

#include <algorithm>

namespace ustack::tables {
namespace {

// The part of a rule that both formats state.
ustack_rule common_part(ustack_rule rule, std::uint64_t address) {
    ustack_rule_settle(&rule, address);
    rule.origin = USTACK_FROM_NONE;
    std::ranges::fill(std::span(rule.saved).subspan(USTACK_TRACK_EXTRA), ustack_place{});
    return rule;
}

bool is_inexpressible(int version, const Difference &difference) {
    ustack_rule cfi = difference.eh_frame;
    if (cfi.kind == USTACK_KIND_UNSUPPORTED)
        return true;
    if (version >= 3)
        return false;
    cfi.marks &= ~USTACK_MARK_SIGNAL;
    return cfi.kind == USTACK_KIND_OUTERMOST || ustack_rule_equal(&cfi, &difference.sframe);
}

void add(std::vector<Difference> &list, const Difference &next) {
    if (!list.empty() && list.back().range.end == next.range.start &&
        ustack_rule_equal(&list.back().sframe, &next.sframe) &&
        ustack_rule_equal(&list.back().eh_frame, &next.eh_frame))
        list.back().range.end = next.range.end;
    else
        list.push_back(next);
}

void add(std::vector<Range> &list, Range next) {
    if (!list.empty() && list.back().end == next.start)
        list.back().end = next.end;
    else
        list.push_back(next);
}

// The end of a span, or of the half of a PLT entry that holds the address.
std::uint64_t end_of_plain_rule(const ustack_span &span, std::uint64_t address) {
    if (span.rule.cfa_kind != USTACK_CFA_PLT)
        return span.end;
    const std::uint64_t entry = address & ~std::uint64_t{15};
    const std::uint64_t threshold = entry + span.rule.cfa_addend;
    return std::min(span.end, address < threshold ? threshold : ustack_end_of(entry, 16));
}

void compare_function(const Binary &binary, Range function, Comparison &result) {
    const int version = binary.tables->reader().sframe.header.version;
    for (std::uint64_t at = function.start; at < function.end;) {
        const ustack_span &sframe = binary.lookup(Format::sframe, at);
        const ustack_span &cfi = binary.lookup(Format::eh_frame, at);
        const std::uint64_t end =
            std::min({function.end, end_of_plain_rule(sframe, at), end_of_plain_rule(cfi, at)});
        const Difference here{{at, end}, common_part(sframe.rule, at), common_part(cfi.rule, at)};
        // A signal FDE without rows is the assembler's way to pass.
        const bool passes =
            sframe.rule.kind == USTACK_KIND_HOLE && binary.tables->reader().sframe.fde.nr_rows == 0;
        at = end;

        if (passes || cfi.rule.kind == USTACK_KIND_BAD_TABLE)
            continue;
        if (cfi.rule.kind == USTACK_KIND_HOLE) {
            add(result.only_sframe, here.range);
            continue;
        }
        result.addresses += here.range.end - here.range.start;
        if (!ustack_rule_equal(&here.sframe, &here.eh_frame))
            add(is_inexpressible(version, here) ? result.inexpressible : result.disagreements,
                here);
    }
}

void find_uncovered(const Binary &binary, Range function, Comparison &result) {
    std::vector<Range> holes;
    for (std::uint64_t at = function.start; at < function.end;) {
        const ustack_span &span = binary.lookup(Format::sframe, at);
        const std::uint64_t end = std::min(span.end, function.end);
        if (span.rule.kind == USTACK_KIND_HOLE)
            add(holes, {at, end});
        at = end;
    }
    result.uncovered.insert(result.uncovered.end(), holes.begin(), holes.end());
}

} // namespace

Comparison compare(const Binary &binary) {
    const Listing sframe = binary.list(Format::sframe);
    const Listing cfi = binary.list(Format::eh_frame);
    Comparison result{.functions = sframe.functions.size(), .malformed = sframe.damage};
    result.malformed.insert(result.malformed.end(), cfi.damage.begin(), cfi.damage.end());
    if (!binary.has(Format::sframe))
        return result;
    for (const Range function : sframe.functions)
        compare_function(binary, function, result);
    for (const Range function : cfi.functions)
        find_uncovered(binary, function, result);
    return result;
}

} // namespace ustack::tables
