// SPDX-License-Identifier: GPL-2.0-only
// A test passes only if enough stacks were compared, none is wrong, and they reach far enough.
#include "selftest/verdict.hpp"

#include "base/json_value.hpp"
#include "base/ranges.hpp"

#include <sstream>

namespace ustack::selftest {
namespace {

// A developer's unwinder may print there too.
std::vector<Json> objects_in(const std::string &output) {
    std::vector<Json> objects;
    std::istringstream lines(output);
    for (std::string line; std::getline(lines, line);) {
        if (Json value = Json::parse(line, nullptr, false); value.is_object())
            objects.push_back(std::move(value));
    }
    return objects;
}

// Less the call chains that programs announce.
Words messages_in(const std::string &output) {
    Words messages;
    std::istringstream lines(output);
    for (std::string line; std::getline(lines, line);) {
        if (!line.empty() && !line.starts_with("chain "))
            messages.push_back(line);
    }
    return messages;
}

Verdict judge_summary(const Test &test, int exit_status, const Json &summary,
                      std::span<const Json> findings) {
    if (summary.contains("unsupported"))
        return {Outcome::unsupported, summary.at("unsupported")};
    const auto count = [&](const char *field) { return summary.at(field).get<std::uint64_t>(); };
    const std::uint64_t stacks = count("stacks");
    const std::uint64_t whole = count("complete");
    const std::uint64_t wrong = count("mismatches");
    const std::string counts =
        text("{} whole, {} short, {} wrong", whole, stacks - whole - wrong, wrong);

    if (wrong > 0)
        return {Outcome::wrong, counts};
    if (const Json failure = summary.value("failure", Json()); !failure.is_null())
        return {Outcome::error, failure};
    if (count("command_status") != 0)
        return {Outcome::error, text("the program ended with status {}", count("command_status"))};
    if (stacks == 0)
        return {Outcome::error, "no stack was compared"};
    if (const std::uint64_t dropped = count("lost") + count("refused"); dropped > 0)
        return {Outcome::error, text("{} stacks were lost", dropped)};
    if (stacks != test.trigger.stacks.value_or(stacks))
        return {Outcome::error,
                text("{} stacks were compared, not {}", stacks, *test.trigger.stacks)};
    if (count("unchecked") > stacks)
        return {Outcome::error, text("{}, but {} unchecked", counts, count("unchecked"))};
    if (exit_status != 0 && count("pc_only") == stacks)
        return {Outcome::stopped_short, counts};
    if (exit_status != 0)
        return {Outcome::error, text("{}, but verify exited with {}", counts, exit_status)};

    if (whole * 100 < stacks * test.expectation.whole_percent)
        return {Outcome::stopped_short, counts};
    for (const Json &finding : findings) {
        const std::size_t frames = finding.at("kernel").at("frames").size();
        if (finding.at("outcome") != "unchecked" && frames < test.expectation.least_frames)
            return {Outcome::stopped_short, text("{}; one has {} frames, and {} are due", counts,
                                                 frames, test.expectation.least_frames)};
    }
    return {Outcome::passed, counts};
}

// Where short stacks end, which verify says only in its summary.
Words stops_in(const Json &summary) {
    Words stops;
    for (const Json &stop : summary.at("stops")) {
        const auto field = [&](const char *key) {
            return stop.at(key).is_null() ? "?" : stop.at(key).get<std::string>();
        };
        stops.push_back(text("{} stop in {} ({}+{})", stop.at("count").get<std::uint64_t>(),
                             field("symbol"), field("path"), field("offset")));
    }
    return stops;
}

} // namespace

std::string_view name(Outcome outcome) {
    constexpr std::array names{"ok", "short", "wrong", "error", "unsupported"};
    return names.at(std::to_underlying(outcome));
}

Verdict judge(const Test &test, const Finished &verify) {
    const std::vector<Json> objects = objects_in(verify.out);
    Verdict verdict{Outcome::error,
                    text("verify exited with {}, and gave no summary", verify.exit_status)};
    try {
        if (!objects.empty())
            verdict = judge_summary(test, verify.exit_status, objects.back(),
                                    std::span(objects).first(objects.size() - 1));
        if (verdict.outcome == Outcome::stopped_short)
            verdict.log = stops_in(objects.back());
    } catch (const Json::exception &error) {
        verdict = {Outcome::error, text("cannot read verify's output: {}", error.what())};
    }
    append_range(verdict.log, messages_in(verify.err));
    return verdict;
}

} // namespace ustack::selftest
