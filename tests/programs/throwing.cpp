// SPDX-License-Identifier: GPL-2.0-only
// Threads that throw and catch, with the stock libstdc++ and libgcc; for sampling.
#include "chain.h"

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

void throw_many() {
    for (int i = 0; i < 2000; ++i) {
        try {
            descend(i % 8);
        } catch (const std::runtime_error &error) {
            KEEP(error.what());
        }
    }
}

} // namespace

int main() {
    const std::jthread threads[] = {std::jthread(throw_many), std::jthread(throw_many),
                                    std::jthread(throw_many)};
}
