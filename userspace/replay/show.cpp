// SPDX-License-Identifier: GPL-2.0-only
// ustack replay
#include "replay/show.hpp"

#include "base/text.hpp"
#include "replay/format.hpp"
#include "replay/player.hpp"

namespace ustack::replay {
namespace {

std::string place(const Scene &scene, std::uint64_t address) {
    for (const Mapping &mapping : scene.mappings) {
        if (address < mapping.start || address >= mapping.end)
            continue;
        if (mapping.path.empty())
            return text("{:#x} in anonymous memory", address);
        return text("{:#x} {}+{:#x}", address, printable(mapping.path),
                    address - mapping.start + mapping.offset);
    }
    return text("{:#x}", address);
}

void print_steps(const Scene &scene, const Played &played) {
    const Step *last = nullptr;
    for (const Step &step : played.steps) {
        if (last != nullptr && step.frame < last->frame)
            print("SFrame lost a register that this frame needs: again, with .eh_frame first\n");
        if (last == nullptr || step.frame != last->frame)
            print("frame {}: pc {}, sp {:#x}\n", step.frame, place(scene, step.pc), step.sp);
        print("    {}\n", step.what);
        last = &step;
    }
}

void print_verdict(const Scene &scene, const Played &played, std::string_view whose,
                   const Stack &stack) {
    const std::optional index = difference(played, stack);
    if (!index)
        print("{}: the same frames\n", whose);
    else if (*index < stack.frames.size())
        print("{}: differs at #{}, where it has {}\n", whose, *index,
              place(scene, stack.frames[*index].address));
    else
        print("{}: differs: it ends after {} frames with {}\n", whose, *index, name(stack.end));
}

} // namespace

Result<> show(const ShowRequest &request) {
    Scene scene = USTACK_TRY(load(request.path));
    const std::uint32_t sources =
        request.sources.empty() ? scene.start.sources : USTACK_TRY(parse_sources(request.sources));
    const Played played = Player(scene).play(sources);

    print("{}: {}\n", printable(request.path), ustack_arch_find(scene.start.machine)->name);
    print_steps(scene, played);
    print("\n");
    for (std::size_t index = 0; const ustack_walk_frame &frame : played.frames) {
        print("#{:<3} {}{}\n", index++, place(scene, frame.address),
              frame.rule_source == USTACK_FROM_NONE
                  ? ""
                  : text(" ({})", name(RuleSource{frame.rule_source})));
    }
    print("end: {}\n", name(played.end));
    print_verdict(scene, played, "kernel", scene.kernel);
    print_verdict(scene, played, "oracle", scene.oracle);
    return {};
}

} // namespace ustack::replay
