// SPDX-License-Identifier: GPL-2.0-only
// Address spaces read through /proc, and ones that the module describes.
#include "oracle/address_space.hpp"

#include "oracle/maps.hpp"

#include <sys/auxv.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

namespace ustack::oracle {
namespace {

constexpr std::string_view vdso_name = "[vdso]";

// /proc also puts labels on some anonymous memory.
bool is_label(std::string_view name) {
    return name == "[heap]" || name == "[stack]" || name.starts_with("[anon:");
}

void reach(Mapping &mapping, std::string path, ImageCache &images) {
    mapping.image = images.file(path, mapping.offset);
    mapping.reached_by = std::move(path);
}

class LiveSpace final : public AddressSpace {
public:
    LiveSpace(std::string folder, Maps maps, Fd memory, ImageCache &images)
        : folder_(std::move(folder)), maps_(std::move(maps)), memory_(std::move(memory)),
          root_(read_link(folder_ + "/root")), images_(images) {}

    std::uint64_t auxiliary_value(std::uint64_t type) override {
        const std::string vector = read_file(folder_ + "/auxv").value_or("");
        Elf64_auxv_t item{};
        for (std::size_t at = 0; at + sizeof item <= vector.size(); at += sizeof item) {
            std::memcpy(&item, &vector[at], sizeof item);
            if (item.a_type == type)
                return item.a_un.a_val;
        }
        return 0;
    }

private:
    void forget_mappings() override { maps_.forget(); }

    std::optional<Mapping> find_code(std::uint64_t address, bool or_next) override {
        std::optional<Area> area = maps_.find(address, Maps::Access::execute, or_next);
        if (!area)
            return std::nullopt;
        Mapping mapping{area->start, area->end, area->offset};
        if (is_label(area->name))
            return mapping;

        mapping.path = std::move(area->name);
        if (mapping.path == vdso_name) {
            mapping.image = images_.vdso(*this, mapping.start, mapping.end);
        } else if (area->has_file) {
            // This reaches the very file, though it be deleted or in another namespace.
            reach(mapping, text("{}/map_files/{:x}-{:x}", folder_, mapping.start, mapping.end),
                  images_);
            if (root_ != "/" && mapping.path.starts_with(root_ + "/"))
                mapping.path.erase(0, root_.size());
        }
        return mapping;
    }

    bool read_block(std::uint64_t address, Block &block) override {
        // mem would also read guard pages, and grow the stack.
        if (address - readable_.start >= readable_.end - readable_.start) {
            const auto area = maps_.find(address, Maps::Access::read, false);
            if (!area)
                return false;
            readable_ = *area;
        }
        return pread(memory_.get(), block.data(), block.size(), static_cast<off_t>(address)) ==
               std::ssize(block);
    }

    std::string folder_;
    Maps maps_;
    Fd memory_;
    // The process's root, as we see it.
    std::string root_;
    Area readable_;
    ImageCache &images_;
};

class DescribedSpace final : public AddressSpace {
public:
    DescribedSpace(int tid, std::vector<Mapping> mappings, ReadMemory reader, ImageCache &images)
        : tid_(tid), mappings_(std::move(mappings)), reader_(std::move(reader)), images_(images) {}

    std::uint64_t auxiliary_value(std::uint64_t /*type*/) override { return 0; }

private:
    std::optional<Mapping> find_code(std::uint64_t address, bool or_next) override {
        const auto found = std::ranges::find_if(mappings_, [&](const Mapping &mapping) {
            return (or_next || address >= mapping.start) && address < mapping.end;
        });
        if (found == mappings_.end())
            return std::nullopt;
        Mapping mapping = *found;
        if (mapping.path == vdso_name) {
            mapping.image = images_.vdso(*this, mapping.start, mapping.end);
        } else if (mapping.path.starts_with('/')) {
            // A thread that is exiting has given up its root.
            reach(mapping, text("/proc/{}/root{}", tid_, mapping.path), images_);
            if (!mapping.image)
                reach(mapping, mapping.path, images_);
        }
        return mapping;
    }

    bool read_block(std::uint64_t address, Block &block) override {
        return reader_(address, block);
    }

    int tid_;
    std::vector<Mapping> mappings_;
    ReadMemory reader_;
    ImageCache &images_;
};

} // namespace

bool AddressSpace::was_executed(std::uint64_t entry_point, std::uint64_t bias) {
    // Without the auxiliary vector, any file may have been.
    const std::uint64_t entry = auxiliary_value(AT_ENTRY);
    return entry == 0 || entry == bias + entry_point ||
           (bias != 0 && auxiliary_value(AT_BASE) == bias);
}

std::shared_ptr<const Mapping> AddressSpace::code_at(std::uint64_t address) {
    for (const auto &mapping : code_) {
        if (address >= mapping->start && address < mapping->end)
            return mapping;
    }
    std::optional<Mapping> mapping = find_code(address, false);
    if (!mapping)
        return nullptr;
    return code_.emplace_back(std::make_shared<Mapping>(std::move(*mapping)));
}

std::shared_ptr<const Mapping> AddressSpace::code_from(std::uint64_t address) {
    std::optional<Mapping> mapping = find_code(address, true);
    return mapping ? std::make_shared<Mapping>(std::move(*mapping)) : nullptr;
}

bool AddressSpace::read(std::uint64_t address, std::span<std::byte> into) {
    while (!into.empty()) {
        const std::uint64_t within = address % block_size;
        auto [entry, is_new] = blocks_.try_emplace(address - within);
        std::unique_ptr<Block> &block = entry->second;
        if (is_new) {
            block = std::make_unique_for_overwrite<Block>();
            if (!read_block(address - within, *block))
                block.reset();
        }
        if (!block)
            return false;
        const std::size_t size = std::min(into.size(), block_size - within);
        std::copy_n(block->begin() + within, size, into.begin());
        into = into.subspan(size);
        address += size;
    }
    return true;
}

Result<std::unique_ptr<AddressSpace>> open_address_space(int tid, ImageCache &images) {
    std::string folder = text("/proc/{}", tid);
    Maps maps = USTACK_TRY(Maps::open(folder));
    Fd memory = USTACK_TRY(open_file(folder + "/mem"));
    return std::make_unique<LiveSpace>(std::move(folder), std::move(maps), std::move(memory),
                                       images);
}

std::unique_ptr<AddressSpace> describe_address_space(int tid, std::vector<Mapping> mappings,
                                                     ReadMemory read, ImageCache &images) {
    return std::make_unique<DescribedSpace>(tid, std::move(mappings), std::move(read), images);
}

} // namespace ustack::oracle
