// SPDX-License-Identifier: GPL-2.0-only
// Unpacks .gnu_debugdata, within a cap.
#include "symbols/mini_debug_info.hpp"

#include <lzma.h>

namespace ustack::symbols {

Result<elf::File> read_mini_debug_info(const elf::File &file, const elf::Section &section) {
    const std::string name = text("{}: .gnu_debugdata", file.path());
    const elf::Bytes packed = file.contents(section);
    lzma_stream stream = LZMA_STREAM_INIT;
    const std::unique_ptr<lzma_stream, decltype(&lzma_end)> cleanup(&stream, lzma_end);
    lzma_ret status = lzma_stream_decoder(&stream, max_mini_debug_info_size, 0);
    stream.next_in = packed.data();
    stream.avail_in = packed.size();

    std::vector<std::uint8_t> bytes;
    while (status == LZMA_OK && stream.total_out < max_mini_debug_info_size) {
        bytes.resize(std::min(max_mini_debug_info_size, 2 * stream.total_out + 8 * packed.size()));
        stream.next_out = bytes.data() + stream.total_out;
        stream.avail_out = bytes.size() - stream.total_out;
        status = lzma_code(&stream, LZMA_FINISH);
    }
    if (status == LZMA_OK || status == LZMA_MEMLIMIT_ERROR)
        return fail("{}: unpacks to more than the limit of {} MiB", name,
                    max_mini_debug_info_size >> 20);
    if (status != LZMA_STREAM_END)
        return fail("{}: damaged xz data", name);
    bytes.resize(stream.total_out);
    return elf::File::from_bytes(std::move(bytes), name);
}

} // namespace ustack::symbols
