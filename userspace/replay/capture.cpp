// SPDX-License-Identifier: GPL-2.0-only
// Fills a scene by playing it with the live process behind it.
#include "replay/capture.hpp"

#include "base/file.hpp"
#include "replay/format.hpp"
#include "replay/player.hpp"

namespace ustack::replay {
namespace {

// Of the stack above SP, whether or not a walk reads it.
constexpr std::uint64_t spare_stack = 64 << 10;

} // namespace

Scene capture(const Start &start, const Stack &kernel, const Stack &oracle,
              const LiveProcess &process) {
    Scene scene{.start = start, .kernel = kernel, .oracle = oracle};
    Player player(scene, &process);
    for (std::uint32_t sources = 1; sources <= USTACK_SOURCE_ALL; ++sources)
        (void)player.play(sources);
    for (const Stack *stack : {&kernel, &oracle}) {
        for (const Frame &frame : stack->frames) {
            player.touch_code(frame.address - 1);
            player.touch_code(frame.address);
        }
    }
    player.touch_stack(spare_stack);
    return scene;
}

Result<> save(const std::string &path, const Scene &scene) {
    const std::string bytes = USTACK_TRY(encode(scene));
    const Fd file = USTACK_TRY(open_file(path, O_WRONLY | O_CREAT | O_EXCL, 0600));
    return write_all(file.get(), bytes, path);
}

} // namespace ustack::replay
