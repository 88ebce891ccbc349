// SPDX-License-Identifier: GPL-2.0-only
// Judging stacks by their claims, and sessions by their counters.
#include "observer.hpp"

#include <charconv>
#include <ranges>
#include <sys/mman.h>
#include <unistd.h>

namespace ustack::test {
namespace {

using namespace std::chrono_literals;

constexpr std::uint64_t clock_frequency = 251;

std::uint64_t address_of(const client::Frame &frame) {
    return std::to_underlying(frame.address);
}

std::optional<claim> claim_for(const client::Stack &stack) {
    std::uint32_t serial = 0;
    if (!stack.comm.starts_with('#') || stack.frames.empty())
        return {};
    std::from_chars(stack.comm.data() + 1, stack.comm.data() + stack.comm.size(), serial);
    const claim found = shared_claims().slots[serial % CLAIM_SLOTS];
    const bool overwritten = std::atomic_ref(shared_claims().next_serial) - serial >= CLAIM_SLOTS;
    if (overwritten || address_of(stack.frames[0]) - found.marker >= MARKER_SIZE)
        return {};
    return found;
}

enum class Match : std::uint8_t { all, as_far_as_it_goes, wrong };

Match compare(const client::Stack &stack, const claim &claimed) {
    auto frame = stack.frames.begin() + 1;
    bool skipping = false;
    for (const std::uint64_t expected : std::span(claimed.frames, claimed.count)) {
        if (expected == ANY_FRAMES) {
            skipping = true;
            continue;
        }
        while (skipping && frame != stack.frames.end() && address_of(*frame) != expected)
            ++frame;
        skipping = false;
        // What a frame pointer found is marked as a guess.
        if (frame == stack.frames.end() || frame[-1].rule_source == RuleSource::fp)
            return Match::as_far_as_it_goes;
        if (expected != ANY_FRAME && address_of(*frame) != expected)
            return Match::wrong;
        ++frame;
    }
    return Match::all;
}

std::string describe(const client::Stack &stack, const claim &claimed = {}) {
    std::string lines = text("{} of thread {}: {}", stack.comm, stack.tid, name(stack.end));
    for (const client::Frame &frame : stack.frames | std::views::take(CLAIM_FRAMES))
        lines +=
            text("\n  {:#x} {}+{:#x} {}", address_of(frame), frame.object ? frame.object->path : "",
                 std::to_underlying(frame.offset), name(frame.rule_source));
    for (const std::uint64_t address : std::span(claimed.frames, claimed.count))
        lines += text("\n  claimed {:#x}", address);
    return lines;
}

} // namespace

claims &shared_claims() {
    static claims *const shared = [] {
        const Fd file = must(open_file(CLAIMS_PATH, O_RDWR | O_CREAT | O_TRUNC));
        EXPECT_EQ(ftruncate(file.get(), sizeof(claims)), 0);
        return static_cast<claims *>(
            mmap(nullptr, sizeof(claims), PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0));
    }();
    return *shared;
}

bool eventually(const std::function<bool()> &condition) {
    const auto deadline = std::chrono::steady_clock::now() + 180s;
    while (!condition()) {
        if (std::chrono::steady_clock::now() > deadline)
            return false;
        std::this_thread::sleep_for(5ms);
    }
    return true;
}

void Tally::add(const client::Stack &stack) {
    stacks++;
    if (std::cmp_not_equal(stack.pid, getpid()))
        ends[stack.end]++;
    if (testing::Test::HasFailure())
        return;
    if (stack.end > End::bad_return_address || (stack.end == End::complete && stack.frames.empty()))
        ADD_FAILURE() << describe(stack);

    const std::optional<claim> claimed = claim_for(stack);
    if (!claimed)
        return;
    const Match match = compare(stack, *claimed);
    if (match == Match::all && stack.end == End::complete)
        proved++;
    else if (match != Match::wrong && stack.end == End::table_unavailable)
        unavailable += claimed->whole;
    else if (match == Match::wrong || claimed->whole)
        ADD_FAILURE() << describe(stack, *claimed);
}

Observer::Observer(std::vector<std::string> triggers, Scope scope,
                   const client::SessionOptions &options)
    : session(must(client::Session::open(options))), scope_(scope) {
    triggers.emplace_back(marker_event);
    for (const std::string &spelling : triggers) {
        client::Trigger trigger = must(client::parse_trigger(spelling));
        if (trigger.is_clock())
            trigger.at_frequency(clock_frequency);
        if (scope == Scope::programs) {
            follow_programs(session, trigger);
            continue;
        }
        trigger.tid = -1;
        for (trigger.cpu = 0; trigger.cpu < sysconf(_SC_NPROCESSORS_ONLN); trigger.cpu++)
            must(session.add(trigger));
    }
    reader_ = std::jthread([this](const std::stop_token &stop) {
        while (!stop.stop_requested()) {
            must(session.wait(20));
            read();
        }
    });
}

void Observer::read() {
    must(session.read({.event =
                           [&](const client::Event &event) {
                               tally_.events++;
                               if (event.cookie != 0)
                                   promised_.insert(event.cookie);
                           },
                       .stack =
                           [&](const client::Stack &stack) {
                               EXPECT_TRUE(answered_.insert(stack.cookie).second);
                               tally_.add(stack);
                           },
                       .lost =
                           [&](const client::Lost &lost) {
                               tally_.lost.events += lost.events;
                               tally_.lost.stacks += lost.stacks;
                           }}));
    has_proof_ = tally_.proved > 0;
}

void Observer::await_proof() const {
    EXPECT_TRUE(eventually([&] { return has_proof_.load(); }));
}

// Losses reach the ring only with a later record, for which a snapshot serves.
bool Observer::adds_up() {
    read();
    if (control(session.fd(), USTACK_IOC_SNAPSHOT, ustack_snapshot{}) != 0)
        return false;
    read();
    const ustack_session_status &status = tally_.status = must(session.status());
    return tally_.events == status.events && tally_.stacks == status.stacks &&
           tally_.lost.events == status.lost_events && tally_.lost.stacks == status.lost_stacks;
}

Tally Observer::finish() {
    must(session.disable());
    reader_ = {};
    EXPECT_TRUE(eventually([&] { return adds_up(); })) << "records and counters differ";

    const ustack_session_status &status = tally_.status;
    const std::uint64_t unanswered = std::ranges::count_if(
        promised_, [&](std::uint64_t cookie) { return !answered_.contains(cookie); });
    EXPECT_EQ(status.owed, tally_.stacks + tally_.lost.stacks + status.pending);
    if (status.lost_events == 0)
        EXPECT_EQ(unanswered, status.lost_stacks + status.pending);
    else
        EXPECT_LE(unanswered, status.lost_stacks + status.pending);
    if (scope_ == Scope::programs) {
        EXPECT_EQ(status.pending, 0U);
    }
    return tally_;
}

} // namespace ustack::test
