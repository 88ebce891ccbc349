// SPDX-License-Identifier: GPL-2.0-only
// Debian's own programs, unchanged, under the clock.
#include "verification.hpp"

namespace ustack::test {
namespace {

// The oracle cannot judge these, so they must not be where a fault could hide.
constexpr std::uint64_t max_corrected_percent = 2;

struct Totals {
    std::uint64_t stacks = 0;
    std::uint64_t complete = 0;
    std::uint64_t corrected = 0;
    Json stops = Json::array();

    [[nodiscard]] double share() const {
        return static_cast<double>(complete) / static_cast<double>(stacks);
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
    EXPECT_LE(totals.corrected, totals.stacks * max_corrected_percent / 100);
    return totals;
}

void expect_nearly_all_complete(const Words &command, double target = 0.999) {
    Totals totals = sample(command, 2000);
    // At that size the target allows two stacks, so chance can decide. More samples settle it.
    if (totals.share() < target)
        totals = sample(command, 10000, {}, totals);
    EXPECT_GE(totals.share(), target);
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
#ifdef __aarch64__
    // libgcc overwrites its own return address 1,100 instructions before it jumps to a landing
    // pad, and the 0.2% of the samples that fall there are short.
    expect_nearly_all_complete({program("throwing")}, 0.995);
#else
    expect_nearly_all_complete({program("throwing")});
#endif
}

// That the run is clean means that the oracle confirms each stop: a hole, or an unsupported shape.
TEST(StockPrograms, OpensslStopsOnlyWhereTheTablesDo) {
    const Totals totals = sample({"openssl", "speed", "-seconds", "1", "-bytes", "4096", "-evp",
                                  "aes-128-gcm", "rsa2048", "sha256"},
                                 1000);
    for (const Json &stop : totals.stops) {
        // A routine for RSA has false CFI, which misleads libdw in the same way.
        if (stop.at("end") == "bad-return-address")
            EXPECT_THAT(stop.at("path").get<std::string>(), testing::HasSubstr("libcrypto"));
        else
            EXPECT_THAT(stop.at("end").get<std::string>(),
                        testing::AnyOf("no-rule", "unsupported-rule"));
    }
    EXPECT_GT(totals.complete, 0U);
}

const Words short_processes{"sh", "-c", "for i in $(seq 200); do /bin/true; done"};

TEST(ShortProcesses, UnderTheClock) {
    EXPECT_GE(sample(short_processes, 1000).share(), 0.99);
}

// Page faults stop at the first byte of _init and its kin, and all over the loader.
TEST(ShortProcesses, AtEveryPageFault) {
    const Totals totals =
        sample({"sh", "-c", "for i in $(seq 10); do /bin/true; done"}, 1, {"-e", "page-faults"});
    EXPECT_GE(totals.share(), 0.99);
}

} // namespace
} // namespace ustack::test
