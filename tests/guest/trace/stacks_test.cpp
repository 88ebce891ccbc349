// SPDX-License-Identifier: GPL-2.0-only
// The stacks of -k, against the chains that the programs announce.
#include "support/chains.hpp"
#include "trace.hpp"

namespace ustack::test {
namespace {

using testing::HasSubstr;

// The chains belong to the last calls: before them may come the execve that launched the program.
void expect_chains(const Traced &traced, std::size_t at_least) {
    const std::vector<Announcement> chains = announced_chains(traced.output);
    const std::vector<Json> calls = traced.calls();
    ASSERT_GE(chains.size(), at_least) << traced.output;
    ASSERT_GE(calls.size(), chains.size()) << traced.trace;
    for (std::size_t i = 0; i < chains.size(); ++i) {
        const Json &call = calls[calls.size() - chains.size() + i];
        Words addresses;
        for (const Json &frame : call.at("frames"))
            addresses.push_back(frame.at("address"));
        EXPECT_EQ(call["tid"], chains[i].tid);
        EXPECT_EQ(call["end"], "complete");
        EXPECT_TRUE(match_chain(chains[i].pattern, addresses, false))
            << testing::PrintToString(chains[i].pattern) << '\n'
            << call;
    }
}

void expect_departure(const std::string &name, const std::string &call) {
    expect_chains(launch({"--json", "-k", "-f", "-e", call}, {staged("programs/departures"), name}),
                  1);
}

TEST(TraceStacks, AreTheKnownChains) {
    expect_chains(
        launch({"--json", "-k", "-f", "-e", "getsid"}, {staged("programs/calls_c_O2_nofp_pie")}),
        5);
}

TEST(TraceStacks, OfExecve) {
    for (const char *name : {"execve", "failed_execve", "thread_execve", "vfork"}) {
        SCOPED_TRACE(name);
        expect_departure(name, "execve");
    }
}

TEST(TraceStacks, OfExits) {
    expect_departure("exit_group", "exit_group");
    expect_departure("thread_exit", "exit");
}

TEST(TraceStacks, AndArgumentsOfEveryThreadAreTheSameAttachedAsLaunched) {
    const Words options{"--json", "-k", "-e", "chdir"};
    const auto without_addresses = [](const Traced &traced) {
        expect_chains(traced, 3);
        std::map<std::string, Words> stacks;
        for (const Json &call : traced.calls())
            for (const Json &frame : call["frames"])
                stacks[call["args"]["filename"]].push_back(
                    Json{frame["path"], frame["offset"], frame["symbol"]}.dump());
        return stacks;
    };
    const auto launched = without_addresses(launch(options, scenario("threads")));
    EXPECT_EQ(launched.size(), 3U);
    EXPECT_EQ(without_addresses(Attachment(options, "threads").finish()), launched);
}

TEST(TraceStacks, AreNamedInTextAndSayWhereTheyAreCut) {
    const Words whole = launch({"-k", "-e", "chdir"}, scenario("threads")).lines();
    EXPECT_THAT(whole, Contains(HasSubstr(" > in_thread")).Times(3));
    EXPECT_THAT(whole, Each(Not(HasSubstr("stack ends"))));

    EXPECT_THAT(launch({"-k", "--max-depth", "1", "-e", "chdir"}, scenario("threads")).lines(),
                testing::Contains(" > [stack ends: depth-limit]").Times(3));
}

} // namespace
} // namespace ustack::test
