// SPDX-License-Identifier: GPL-2.0-only
// Parses what verify and the test programs print, and matches stacks to chains.
#include "verification.hpp"

#include "elf/elf_file.hpp"
#include "support/chains.hpp"

namespace ustack::test {
namespace {

// Programs announce and trigger in turn, so the two lists are in one order.
std::vector<Chain> pair_chains(const std::string &output, const std::vector<Json> &findings) {
    std::vector<Chain> chains;
    for (const auto &[name, tid, pattern] : announced_chains(output)) {
        Chain chain{name, pattern};
        if (chains.size() == findings.size())
            throw std::runtime_error("no stack came for the chain " + chain.name + "\n" + output);
        chain.finding = findings[chains.size()];
        // An execve gives a thread its leader's id.
        if (chain.name != "thread_execve") {
            EXPECT_EQ(chain.finding.at("tid"), tid) << chain.name;
        }
        chains.push_back(std::move(chain));
    }
    return chains;
}

std::string describe(const Chain &chain) {
    return chain.name + ": announced " + testing::PrintToString(chain.pattern) + "\ngot " +
           chain.finding.dump();
}

} // namespace

Words Chain::column(const std::string &field) const {
    Words values;
    for (const Json &frame : field == "symbol" ? finding.at("oracle").at("frames") : frames())
        values.push_back(frame.at(field).is_null() ? "" : frame.at(field));
    return values;
}

const Chain &Verification::chain(const std::string &name) const {
    const auto found = std::ranges::find(chains, name, &Chain::name);
    if (found == chains.end())
        throw std::runtime_error("no chain named " + name + "\n" + outcome.err);
    return *found;
}

Words Verification::chain_names() const {
    Words names;
    for (const Chain &chain : chains)
        names.push_back(chain.name);
    return names;
}

std::ostream &operator<<(std::ostream &stream, const Verification &run) {
    return stream << run.summary << '\n' << run.outcome.err;
}

std::string program(const std::string &name) {
    return staged("programs/" + name);
}

std::string build_id_of(const std::string &path) {
    return must(elf::File::open(path)).build_id();
}

Verification run_verify(const Words &options, const Words &command, Allowance allowance) {
    Words arguments{"verify", "--json"};
    if (!std::ranges::contains(options, "--replay-dir"))
        arguments.append_range(Words{"--replay-dir", "/out"});
    arguments.append_range(options);
    arguments.emplace_back("--");
    arguments.append_range(command);

    Verification run{.outcome = run_ustack(arguments)};
    run.findings = run.outcome.json_lines();
    if (run.findings.empty())
        throw std::runtime_error("verify printed no summary: " + run.outcome.err);
    run.summary = run.findings.back();
    run.findings.pop_back();
    EXPECT_LE(run.count("unchecked"), allowance.unchecked) << run;
    EXPECT_LE(run.count("refused"), allowance.refused) << run;
    EXPECT_LE(run.count("corrected"), allowance.corrected) << run;
    return run;
}

Verification run_chains(const Words &command, Words options, const std::string &event) {
    options.append_range(Words{"-v", "-e", event});
    Verification run = run_verify(options, command);
    run.chains = pair_chains(run.outcome.err, run.findings);
    return run;
}

void expect_clean(const Verification &run) {
    EXPECT_EQ(run.outcome.status, 0) << run;
    for (const char *field : {"mismatches", "lost", "command_status"})
        EXPECT_EQ(run.count(field), 0U) << field << " in " << run.summary;
}

void expect_conflicts_in(const Verification &run, const std::string &path) {
    EXPECT_EQ(run.outcome.status, 1) << run;
    for (const char *field : {"mismatches", "lost", "command_status"})
        EXPECT_EQ(run.count(field), 0U) << field << " in " << run;
    EXPECT_FALSE(run.summary.at("table_conflicts").empty());
    for (const Json &conflict : run.summary.at("table_conflicts"))
        EXPECT_EQ(conflict.at("path"), path);
}

bool matches(const Chain &chain) {
    return match_chain(chain.pattern, chain.column("address"), false);
}

void expect_whole(const Chain &chain) {
    EXPECT_TRUE(chain.finding.at("outcome") == "agree" && chain.end() == "complete" &&
                matches(chain))
        << describe(chain);
}

void expect_whole(const Verification &run, const Words &names) {
    expect_clean(run);
    EXPECT_EQ(run.chain_names(), names);
    for (const Chain &chain : run.chains)
        expect_whole(chain);
}

void expect_cut(const Chain &chain, std::size_t frames, const std::string &end) {
    EXPECT_EQ(chain.end(), end);
    EXPECT_EQ(chain.frames().size(), frames);
    EXPECT_TRUE(chain.finding.at("outcome") == "agree" &&
                match_chain(chain.pattern, chain.column("address"), true))
        << describe(chain);
}

} // namespace ustack::test
