// SPDX-License-Identifier: GPL-2.0-only
// The mappings and memory of a process that is standing still.
#pragma once

#include "oracle/image.hpp"

#include <functional>

namespace ustack::oracle {

// Executable memory.
struct Mapping {
    std::uint64_t start = 0;
    std::uint64_t end = 0;
    std::uint64_t offset = 0;
    // As the process itself sees it, or a name such as "[vdso]". Empty if anonymous.
    std::string path;
    // Null if there is no file, or none that the oracle can reach.
    std::shared_ptr<Image> image;
    // The path by which the oracle reached the file.
    std::string reached_by;

    [[nodiscard]] bool is_out_of_reach() const { return !image && path.starts_with('/'); }
};

// Remembers what it has read, so make a new one, or forget, once the process has run.
class AddressSpace : public Memory {
public:
    // Null if nothing executable is there.
    [[nodiscard]] std::shared_ptr<const Mapping> code_at(std::uint64_t address);
    // The first executable mapping that ends above the address, or null.
    [[nodiscard]] std::shared_ptr<const Mapping> code_from(std::uint64_t address);
    // An item of the auxiliary vector, or 0 if there is none or it has gone with the process.
    [[nodiscard]] virtual std::uint64_t auxiliary_value(std::uint64_t type) = 0;
    // Whether the file with this entry point, whose addresses lie `bias` higher here, is the
    // program or its interpreter.
    [[nodiscard]] bool was_executed(std::uint64_t entry_point, std::uint64_t bias);
    [[nodiscard]] bool read(std::uint64_t address, std::span<std::byte> into) final;
    void forget_memory() {
        blocks_.clear();
        forget_mappings();
    }

protected:
    // A divisor of every page size.
    static constexpr std::uint64_t block_size = 4096;
    using Block = std::array<std::byte, block_size>;

    virtual void forget_mappings() {}
    [[nodiscard]] virtual std::optional<Mapping> find_code(std::uint64_t address, bool or_next) = 0;
    [[nodiscard]] virtual bool read_block(std::uint64_t address, Block &block) = 0;

private:
    std::vector<std::shared_ptr<const Mapping>> code_;
    std::unordered_map<std::uint64_t, std::unique_ptr<Block>> blocks_;
};

// A thread's address space, read through /proc.
[[nodiscard]] Result<std::unique_ptr<AddressSpace>> open_address_space(int tid, ImageCache &images);

using ReadMemory = std::function<bool(std::uint64_t address, std::span<std::byte> into)>;

// One that /proc no longer shows, after execve or exit. Files are found by the paths in
// `mappings`, whose images are ignored.
[[nodiscard]] std::unique_ptr<AddressSpace>
describe_address_space(int tid, std::vector<Mapping> mappings, ReadMemory read, ImageCache &images);

} // namespace ustack::oracle
