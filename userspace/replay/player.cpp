// SPDX-License-Identifier: GPL-2.0-only
// The walk's callbacks, answered from a scene. Each notes what it was asked.
#include "replay/player.hpp"

#include "tables/rule_text.hpp"

#include <algorithm>
#include <bit>

namespace ustack::replay {
namespace {

// Gives the block that starts at a position, or nothing.
using FetchBlock = std::function<std::span<const std::uint8_t>(std::uint64_t)>;

struct BlockWindow : ustack_window {
    explicit BlockWindow(FetchBlock from)
        : ustack_window{.refill = &BlockWindow::move}, fetch(std::move(from)) {}

    static bool move(ustack_window *window, u64 position) noexcept {
        window->start = position - position % block_size;
        const std::span block = static_cast<BlockWindow *>(window)->fetch(window->start);
        window->data = block.data();
        window->size = block.size();
        return !block.empty();
    }

    FetchBlock fetch;
};

std::span<const std::uint8_t> find_block(const Blocks &blocks, std::uint64_t position) {
    const auto found = blocks.find(position);
    return found == blocks.end() ? std::span<const std::uint8_t>() : found->second;
}

struct Object {
    std::span<const std::uint8_t> live_file;
    std::unique_ptr<BlockWindow> window;
    std::unique_ptr<BlockWindow> prologues;
    tables::Tables::Parsed tables;
};

} // namespace

class Player::State : ustack_walk {
public:
    State(Scene &scene, const LiveProcess *process)
        : ustack_walk{.arch = ustack_arch_find(scene.start.machine),
                      .ops = &callbacks,
                      .stack = &stack_,
                      .max_depth = scene.start.max_depth,
                      .start_stack = scene.start.start_stack,
                      .signature_mask = scene.start.signature_mask,
                      .return_trampoline = scene.start.return_trampoline},
          scene_(scene), process_(process) {}

    Played play(std::uint32_t wanted) {
        ustack_registers registers{.pc = scene_.start.pc, .known = ~0U};
        std::ranges::copy(scene_.start.registers, registers.value);
        Played played{.frames = std::vector<ustack_walk_frame>(max_depth)};
        frames = played.frames.data();
        sources = wanted;
        played.end = static_cast<End>(ustack_unwind(this, &registers));
        played.frames.resize(nr_frames);
        played.steps = std::exchange(steps_, {});
        return played;
    }

    void touch_code(std::uint64_t address) {
        const std::optional index = mapping_at(address);
        if (!index)
            return;
        (void)memory_block(address - address % block_size);
        const Mapping &mapping = scene_.mappings[*index];
        const std::uint64_t offset = address - mapping.start + mapping.offset;
        if (const Object &object = object_of(*index); object.tables)
            (void)(*object.tables)->direct(USTACK_TABLES_SFRAME_FIRST, offset);
    }

    void touch_stack(std::uint64_t size) {
        const std::uint64_t sp = scene_.start.registers.at(arch->sp);
        for (std::uint64_t at = 0; at < size; at += block_size) {
            if (memory_block(sp - sp % block_size + at).empty())
                break;
        }
    }

private:
    std::span<const std::uint8_t> memory_block(std::uint64_t address) {
        if (process_ != nullptr && !scene_.memory.contains(address)) {
            std::vector<std::uint8_t> block(block_size);
            if (process_->read(address, std::as_writable_bytes(std::span(block))))
                scene_.memory[address] = std::move(block);
        }
        return find_block(scene_.memory, address);
    }

    std::span<const std::uint8_t> file_block(std::size_t index, std::uint64_t offset) {
        Blocks &blocks = scene_.mappings[index].file;
        if (const std::span file = objects_[index].live_file;
            offset < file.size() && !blocks.contains(offset)) {
            const std::span block =
                file.subspan(offset, std::min(block_size, file.size() - offset));
            blocks[offset].assign(block.begin(), block.end());
        }
        return find_block(blocks, offset);
    }

    std::optional<std::size_t> mapping_at(std::uint64_t address) {
        std::vector<Mapping> &mappings = scene_.mappings;
        const auto found = std::ranges::find_if(mappings, [&](const Mapping &mapping) {
            return address >= mapping.start && address < mapping.end;
        });
        if (found != mappings.end())
            return found - mappings.begin();
        const std::optional live = process_ != nullptr ? process_->code_at(address) : std::nullopt;
        if (!live)
            return std::nullopt;
        objects_[mappings.size()].live_file = live->file;
        mappings.push_back({live->start, live->end, live->offset, live->path, live->file.size()});
        return mappings.size() - 1;
    }

    const Object &object_of(std::size_t index) {
        Object &object = objects_[index];
        if (!object.window) {
            object.window = std::make_unique<BlockWindow>(
                [this, index](std::uint64_t offset) { return file_block(index, offset); });
            object.tables = tables::Tables::parse(*object.window, scene_.mappings[index].file_size);
            if (object.tables && &(*object.tables)->arch() != arch)
                object.tables = std::unexpected(USTACK_FAULT_FOREIGN);
            // A saved scene may lack a function's first bytes. Its row then stands as it is.
            object.prologues = std::make_unique<BlockWindow>([this, index](std::uint64_t offset) {
                static constexpr std::array<std::uint8_t, block_size> zeroes{};
                const std::span block = file_block(index, offset);
                return block.empty() ? std::span<const std::uint8_t>(zeroes) : block;
            });
            if (object.tables)
                (*object.tables)->reader().windows[USTACK_STREAM_CODE] = object.prologues.get();
        }
        return object;
    }

    ustack_mapping_kind kind_of(std::size_t index) {
        const Mapping &mapping = scene_.mappings[index];
        if (mapping.path == "[uprobes]")
            return USTACK_MAPPING_OPAQUE;
        if (mapping.file_size == 0)
            return mapping.path.starts_with('/') ? USTACK_MAPPING_UNAVAILABLE
                                                 : USTACK_MAPPING_NO_TABLES;
        const tables::Tables::Parsed &parsed = object_of(index).tables;
        if (parsed)
            return ustack_elf_has_tables(&(*parsed)->elf()) ? USTACK_MAPPING_TABLES
                                                            : USTACK_MAPPING_NO_TABLES;
        if (parsed.error() == USTACK_FAULT_UNAVAILABLE)
            return USTACK_MAPPING_UNAVAILABLE;
        return parsed.error() == USTACK_FAULT_NOT_ELF ? USTACK_MAPPING_NO_TABLES
                                                      : USTACK_MAPPING_DAMAGED;
    }

    // The frame in hand is the last one emitted.
    void note(std::string what) {
        steps_.push_back({nr_frames - 1, frames[nr_frames - 1].address,
                          state.registers.value[arch->sp], std::move(what)});
    }

    void describe_mapping(std::uint64_t address, ustack_mapping &found) {
        const std::optional index = mapping_at(address);
        if (!index)
            return;
        const Mapping &mapping = scene_.mappings[*index];
        found = {.start = mapping.start,
                 .end = mapping.end,
                 .bias = mapping.offset - mapping.start,
                 .object = mapping.path.empty() ? 0 : static_cast<u32>(*index + 1),
                 .kind = static_cast<u8>(mapping.path.empty() ? USTACK_MAPPING_NO_TABLES
                                                              : kind_of(*index)),
                 .vdso = mapping.path == "[vdso]"};
        // No other object's stub runs with the stack as the kernel left it.
        if (const tables::Tables::Parsed &parsed = object_of(*index).tables)
            found.entry_stub = (*parsed)->elf().entry_stub;
    }

    void look_up(const ustack_mapping &mapping, std::uint64_t offset, ustack_tables choice,
                 ustack_rule &rule) {
        constexpr std::array choices{"no table", ".sframe", ".eh_frame", ".sframe, then .eh_frame",
                                     ".eh_frame, then .sframe"};
        rule = (*object_of(mapping.object - 1).tables)->direct(choice, offset).rule;
        note(text("lookup  offset {:#x} in {}", offset, choices.at(choice)));
        note(text("rule    {}{}{}", tables::describe(*arch, rule),
                  rule.origin == USTACK_FROM_NONE ? "" : " from ", tables::origin_name(rule)));
        steps_.back().rule = tables::describe(*arch, rule);
    }

    bool read_file(const ustack_mapping &mapping, std::uint64_t offset, void *to,
                   std::size_t size) {
        return ustack_window_read(object_of(mapping.object - 1).window.get(), offset, to, size);
    }

    // A saved scene may have a file's code only as memory.
    bool read_code(const ustack_mapping &mapping, std::uint64_t address, void *to, std::size_t size,
                   bool from_file) {
        if (from_file && read_file(mapping, address + mapping.bias, to, size))
            return true;
        return ustack_window_read(&memory_, address, to, size);
    }

    // Serves one word at a time, so that every read shows.
    bool read_word(std::uint64_t address) {
        const bool read = ustack_window_read(&memory_, address, &word_, sizeof word_);
        const std::uint64_t value =
            arch->big_endian == USTACK_NATIVE_BIG_ENDIAN ? word_ : std::byteswap(word_);
        note(read ? text("read    [{:#x}] = {:#x}", address, value)
                  : text("read    [{:#x}] fails", address));
        stack_.data = reinterpret_cast<const u8 *>(&word_);
        stack_.start = address;
        stack_.size = read ? sizeof word_ : 0;
        return read;
    }

    static State &self(ustack_walk *walk) { return *static_cast<State *>(walk); }

    static const ustack_walk_ops callbacks;

    struct StackWindow : ustack_window {
        State *owner;
    };

    Scene &scene_;
    const LiveProcess *process_;
    std::map<std::size_t, Object> objects_;
    BlockWindow memory_{[this](std::uint64_t address) { return memory_block(address); }};
    StackWindow stack_{{.refill =
                            [](ustack_window *window, u64 address) noexcept {
                                return static_cast<StackWindow *>(window)->owner->read_word(
                                    address);
                            }},
                       this};
    std::uint64_t word_ = 0;
    std::vector<Step> steps_;
};

const ustack_walk_ops Player::State::callbacks{
    .find_mapping =
        [](ustack_walk *walk, u64 address, ustack_mapping *mapping) noexcept {
            self(walk).describe_mapping(address, *mapping);
        },
    .find_rule =
        [](ustack_walk *walk, const ustack_mapping *mapping, u64 offset, ustack_tables choice,
           ustack_rule *rule) noexcept { self(walk).look_up(*mapping, offset, choice, *rule); },
    .read_code =
        [](ustack_walk *walk, const ustack_mapping *mapping, u64 address, void *to, size_t size,
           bool from_file) noexcept {
            return self(walk).read_code(*mapping, address, to, size, from_file);
        },
    .read_file =
        [](ustack_walk *walk, const ustack_mapping *mapping, u64 offset, void *to,
           size_t size) noexcept { return self(walk).read_file(*mapping, offset, to, size); },
    .original_return =
        [](ustack_walk *walk, u32 nth, u64, u64 *address) noexcept {
            const std::vector<std::uint64_t> &all = self(walk).scene_.start.displaced_returns;
            if (nth < all.size())
                *address = all[nth];
            return nth < all.size();
        },
};

Player::Player(Scene &scene, const LiveProcess *process)
    : state_(std::make_unique<State>(scene, process)) {}

Player::~Player() = default;

Played Player::play(std::uint32_t sources) {
    return state_->play(sources);
}

void Player::touch_code(std::uint64_t address) {
    state_->touch_code(address);
}

void Player::touch_stack(std::uint64_t size) {
    state_->touch_stack(size);
}

std::optional<std::size_t> difference(const Played &played, const Stack &stack) {
    const auto [ours, theirs] = std::ranges::mismatch(played.frames, stack.frames, {},
                                                      &ustack_walk_frame::address, &Frame::address);
    if (ours == played.frames.end() && theirs == stack.frames.end() && played.end == stack.end)
        return std::nullopt;
    return ours - played.frames.begin();
}

bool agrees(const Played &played, const Stack &oracle) {
    const std::optional same = difference(played, oracle);
    if (!same)
        return true;
    const std::span common = std::span(played.frames).first(*same);
    if (std::ranges::contains(common, USTACK_FROM_FP, &ustack_walk_frame::rule_source))
        return true;
    return *same == played.frames.size() &&
           ((oracle.frames[*same - 1].allowed_ends >> std::to_underlying(played.end)) & 1) != 0;
}

} // namespace ustack::replay
