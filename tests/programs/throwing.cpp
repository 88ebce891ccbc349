// SPDX-License-Identifier: GPL-2.0-only
// Threads that work, throw and catch, with the stock libstdc++ and libgcc; for sampling.
#include "chain.h"

#include <ctime>
#include <map>
#include <stdexcept>
#include <string>
#include <thread>

namespace {

REAL std::size_t descend(int depth) {
    const std::string needs_cleanup(100, 'x');
    if (depth == 0)
        throw std::runtime_error(needs_cleanup);
    return descend(depth - 1) + needs_cleanup.size();
}

// Long enough that start-up and exit are a small part of the run on any machine.
constexpr std::clock_t processor_time = 10 * CLOCKS_PER_SEC;

void work() {
    for (int round = 0; std::clock() < processor_time; ++round) {
        std::map<std::string, int> counts;
        for (int i = 0; i < 2000; ++i)
            ++counts[std::to_string(i * round % 500)];
        try {
            descend(round % 8);
        } catch (const std::runtime_error &error) {
            KEEP(error.what());
        }
    }
}

} // namespace

int main() {
    const std::jthread threads[] = {std::jthread(work), std::jthread(work), std::jthread(work)};
}
