// SPDX-License-Identifier: GPL-2.0-only
// Which PMUs a hardware event is opened on, for processors that a made-up sysfs describes.
#include "client/core_pmus.hpp"
#include "support/test.hpp"

namespace ustack::test {
namespace {

using testing::ElementsAre;

class CorePmus : public testing::Test {
protected:
    CorePmus() {
        add("software", "1\n");
        add("kprobe", "8\n");
        add("uncore_imc_0", "12\n", "cpumask", "0\n");
    }

    void add(const std::string &name, const std::string &type, const std::string &list = "",
             const std::string &cpus = "") const {
        std::filesystem::create_directory(devices / name);
        must(write_file(devices / name + "/type", type));
        if (!list.empty())
            must(write_file(devices / name + "/" + list, cpus));
    }

    [[nodiscard]] std::vector<std::uint32_t> types_for(int cpu) const {
        std::vector<std::uint32_t> types;
        for (const auto &pmu :
             client::pmus_covering(must(client::find_core_pmus(devices.path())), cpu))
            types.push_back(pmu.type);
        return types;
    }

    const TemporaryFolder devices;
};

TEST_F(CorePmus, AreLeftToTheKernelWhereAllCoresAreAlike) {
    add("cpu", "4\n");
    EXPECT_THAT(types_for(-1), ElementsAre());
    EXPECT_THAT(types_for(0), ElementsAre());
}

TEST_F(CorePmus, AllCoverATaskAndOneCoversACpu) {
    add("cpu_core", "4\n", "cpus", "0-3,6\n");
    add("cpu_atom", "10\n", "cpus", "7-14\n");
    EXPECT_THAT(types_for(-1), ElementsAre(10, 4));
    for (const int cpu : {0, 3, 6})
        EXPECT_THAT(types_for(cpu), ElementsAre(4)) << cpu;
    for (const int cpu : {7, 14})
        EXPECT_THAT(types_for(cpu), ElementsAre(10)) << cpu;
}

TEST_F(CorePmus, AllCoverACpuThatIsOffline) {
    add("cpu_core", "4\n", "cpus", "0-3\n");
    add("cpu_atom", "10\n", "cpus", "\n");
    EXPECT_THAT(types_for(4), ElementsAre(10, 4));
}

TEST_F(CorePmus, ThatCannotBeReadAreNamed) {
    add("cpu_core", "4\n", "cpus", "0-x\n");
    EXPECT_THAT(client::find_core_pmus(devices.path()).error().message,
                testing::HasSubstr("cpu_core/cpus: 'x' is not a number"));
    EXPECT_EQ(client::find_core_pmus(devices / "absent").error().code, ENOENT);
}

} // namespace
} // namespace ustack::test
