// SPDX-License-Identifier: GPL-2.0-only
// Debian's own programs, unchanged, under the clock.
#include "verification.hpp"

namespace ustack::test {
namespace {

// The share of stacks that the oracle cannot judge, because the module has corrected a false row.
#ifdef __aarch64__
// Here that is every stack through the lazy resolver.
constexpr double usually_corrected = 0.02;
#else
constexpr double usually_corrected = 0.001;
#endif
// In libgcc's last function of a throw, or in OpenSSL's assembly.
constexpr double often_corrected = usually_corrected + 0.01;

struct Totals {
    std::uint64_t stacks = 0;
    std::uint64_t complete = 0;
    std::uint64_t corrected = 0;
    Json stops = Json::array();

    // Of the stacks that the oracle can judge.
    [[nodiscard]] double share() const {
        return static_cast<double>(complete) / static_cast<double>(stacks - corrected);
    }

    [[nodiscard]] double allowed(double most) const {
        return most * static_cast<double>(stacks) + 2;
    }

    void expect_corrected_at_most(double most) const {
        EXPECT_LE(static_cast<double>(corrected), allowed(most));
    }
};

// How many samples one run gives depends on the machine, so it is repeated until they suffice.
Totals sample(const Words &command, std::uint64_t wanted, const Words &options = {},
              Totals totals = {}) {
    while (totals.stacks < wanted && !testing::Test::HasFailure()) {
        const Verification run =
            run_verify(options, command, {.unchecked = 2, .corrected = UINT64_MAX});
        expect_clean(run);
        EXPECT_EQ(run.count("guessed"), 0U) << run;
        totals.stacks += run.count("stacks");
        totals.corrected += run.count("corrected");
        totals.complete += run.count("complete");
        for (const Json &stop : run.summary.at("stops"))
            totals.stops.push_back(stop);
    }
    std::cout << totals.complete << " of " << totals.stacks << " complete, " << totals.corrected
              << " corrected; the rest: " << totals.stops << '\n';
    return totals;
}

void expect_nearly_all_complete(const Words &command, double corrected = usually_corrected) {
    constexpr double target = 0.999;
    Totals totals = sample(command, 2000);
    // At that size the target allows two stacks, so chance can decide. More samples settle it.
    if (totals.share() < target ||
        static_cast<double>(totals.corrected) > totals.allowed(corrected))
        totals = sample(command, 10000, {}, totals);
    EXPECT_GE(totals.share(), target);
    totals.expect_corrected_at_most(corrected);
}

TEST(StockPrograms, Python) {
    expect_nearly_all_complete({"python3", "-c", R"(
import json, re, zlib
for i in range(150):
    text = json.dumps([{"n": n, "s": str(n) * 3} for n in range(300)])
    zlib.compress(text.encode())
    re.findall(r"\d+,", text)
    json.loads(text)
)"});
}

TEST(StockPrograms, Sqlite) {
    expect_nearly_all_complete({"sqlite3", ":memory:", R"(
create table t as with recursive n(i) as (select 1 union all select i + 1 from n where i < 100000)
    select i, i * 7919 % 1000 as k, hex(i * i) as s from n;
create index by_s on t(s);
select count(*) from (select k, max(s) from t group by k);
)"});
}

TEST(StockPrograms, Xz) {
    const TemporaryFolder folder;
    std::filesystem::copy("/usr/bin/python3", folder / "data");
    std::filesystem::resize_file(folder / "data", 1 << 20);
    expect_nearly_all_complete(
        {"xz", "-1", "-T2", "--block-size=256K", "--keep", "--force", folder / "data"});
}

TEST(StockPrograms, ThreadsThatThrow) {
    expect_nearly_all_complete({program("throwing")}, often_corrected);
}

// That the run is clean means that the oracle confirms each stop: a hole, or an unsupported shape.
TEST(StockPrograms, OpensslStopsOnlyWhereTheTablesDo) {
    // Generating keys takes most of the time. Only x86-64 has special code for the larger size.
#ifdef __x86_64__
    const char *rsa = "rsa2048";
    const Words options;
#else
    const char *rsa = "rsa1024";
    // The oracle cannot find the entries of this assembly, so a stepped test checks its derived
    // rules.
    const Words options{"--sources", "sframe,eh_frame"};
#endif
    const Totals totals = sample({"openssl", "speed", "-seconds", "1", "-bytes", "4096", "-evp",
                                  "aes-128-gcm", rsa, "sha256"},
                                 1000, options);
    for (const Json &stop : totals.stops) {
        // A routine for RSA has false CFI, which misleads libdw in the same way.
        if (stop.at("end") == "bad-return-address")
            EXPECT_THAT(stop.at("path").get<std::string>(), testing::HasSubstr("libcrypto"));
        else
            EXPECT_THAT(stop.at("end").get<std::string>(),
                        testing::AnyOf("no-rule", "unsupported-rule"));
    }
    EXPECT_GT(totals.complete, 0U);
    totals.expect_corrected_at_most(often_corrected);
}

const Words short_processes{"sh", "-c", "for i in $(seq 200); do /bin/true; done"};

TEST(ShortProcesses, UnderTheClock) {
    const Totals totals = sample(short_processes, 1000);
    EXPECT_GE(totals.share(), 0.99);
    totals.expect_corrected_at_most(usually_corrected);
}

// Page faults stop at the first byte of _init and its kin, and all over the loader.
TEST(ShortProcesses, AtEveryPageFault) {
    const Totals totals =
        sample({"sh", "-c", "for i in $(seq 10); do /bin/true; done"}, 1, {"-e", "page-faults"});
    EXPECT_GE(totals.share(), 0.99);
    totals.expect_corrected_at_most(usually_corrected);
}

} // namespace
} // namespace ustack::test
