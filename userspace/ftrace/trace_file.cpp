// SPDX-License-Identifier: GPL-2.0-only
// Finds the event formats and the pages in a trace.dat, as trace-cmd.dat.v6(5) and v7(5) lay it
// out.
//
// trace-cmd's own library would be loaded by every run of ustack, and ends the process on some
// faults in a file.
#include "ftrace/trace_file.hpp"

#include <charconv>
#include <zlib.h>
#include <zstd.h>

namespace ustack::ftrace {
namespace {

namespace option {
enum : std::uint64_t { done = 0, statistics = 2, buffer = 3, event_formats = 18, latency = 22 };
}

constexpr std::uint64_t section_is_compressed = 1;
// The formats of all a kernel's events take 3 MB, and a chunk is ten pages.
constexpr std::uint64_t max_unpacked_size = 64 << 20;
// trace-cmd writes two or three.
constexpr int max_option_sections = 1024;
constexpr std::uint32_t min_page_size = 4096;

std::unexpected<Error> cut_short() {
    return fail("it is cut short or damaged");
}

std::unexpected<Error> only_text() {
    return fail("it holds a latency tracer's text, not events");
}

} // namespace

std::uint64_t number_after(std::string_view lines, std::string_view label) {
    std::uint64_t value = 0;
    if (const std::size_t at = lines.find(label); at != std::string_view::npos)
        std::from_chars(lines.begin() + at + label.size(), lines.end(), value);
    return value;
}

Result<std::string> TraceFile::decompress(Cursor &from) const {
    const std::uint64_t packed_size = from.number(4);
    const std::uint64_t size = from.number(4);
    const std::string_view packed = from.bytes(packed_size);
    if (!from.ok())
        return cut_short();
    if (size > max_unpacked_size)
        return fail("a part of it claims {} bytes, and the limit is {}", size, max_unpacked_size);

    std::string bytes(size, '\0');
    uLongf made = size;
    if (compression_ == "zstd")
        made = ZSTD_decompress(bytes.data(), size, packed.data(), packed.size());
    else if (compression_ != "zlib")
        return fail("it is compressed with '{}'; 'trace-cmd convert' can change that",
                    compression_);
    else if (uncompress(reinterpret_cast<Bytef *>(bytes.data()), &made,
                        reinterpret_cast<const Bytef *>(packed.data()), packed.size()) != Z_OK)
        return cut_short();
    if (made != size)
        return cut_short();
    return bytes;
}

Result<std::string> TraceFile::section(std::uint64_t offset) const {
    Cursor header = at(offset);
    const std::uint64_t flags = header.skip(2).number(2);
    Cursor contents = header.over(header.skip(4).counted(8));
    if (!header.ok())
        return cut_short();
    if ((flags & section_is_compressed) != 0)
        return decompress(contents);
    return std::string(contents.rest());
}

void TraceFile::read_formats(Cursor &from) {
    formats.clear();
    for (std::uint64_t systems = from.number(4); systems > 0 && from.ok(); --systems) {
        const bool ours = from.terminated() == "ustack";
        for (std::uint64_t events = from.number(4); events > 0 && from.ok(); --events) {
            if (const std::string_view format = from.counted(8); ours)
                formats.emplace_back(format);
        }
    }
}

// The text of one CPU's stats file.
void TraceFile::read_statistics(std::string_view statistics) {
    overwritten += number_after(statistics, "\noverrun: ");
    dropped += number_after(statistics, "\ncommit overrun: ") +
               number_after(statistics, "\ndropped events: ");
}

Result<> TraceFile::read_version_6(Cursor from, std::uint32_t page_size) {
    // The layouts of a page and of a record, then ftrace's own events.
    for (int header = 0; header < 2; ++header) {
        from.terminated();
        from.counted(8);
    }
    for (std::uint64_t events = from.number(4); events > 0 && from.ok(); --events)
        from.counted(8);
    read_formats(from);
    // Kernel symbols, printk formats and command names.
    for (const std::size_t width : {4, 4, 8})
        from.counted(width);
    const std::uint64_t cpus = from.number(4);

    std::vector<Cursor> tables;
    if (from.rest().starts_with("options")) {
        from.terminated();
        while (const std::uint64_t id = from.number(2)) {
            Cursor value = from.over(from.counted(4));
            if (id == option::statistics)
                read_statistics(value.rest());
            else if (id == option::buffer)
                tables.push_back(at(value.number(8)));
        }
    }
    tables.insert(tables.begin(), from);

    // Tables lie apart, so together they are smaller than the file.
    if (cpus > whole_.rest().size() / 16 / tables.size())
        return cut_short();
    for (Cursor &table : tables) {
        if (const std::string_view kind = table.terminated(); kind != "flyrecord")
            return kind.starts_with("latency") ? only_text() : cut_short();
        Buffer &buffer = buffers.emplace_back(page_size, false);
        for (std::uint32_t cpu = 0; cpu < cpus; ++cpu)
            buffer.cpus.push_back({cpu, table.number(8), table.number(8)});
        if (!table.ok())
            return cut_short();
    }
    return {};
}

Result<> TraceFile::read_option(std::uint64_t id, Cursor value) {
    if (id == option::statistics) {
        read_statistics(value.rest());
    } else if (id == option::latency) {
        return only_text();
    } else if (id == option::event_formats) {
        const std::string contents = USTACK_TRY(section(value.number(8)));
        Cursor from = value.over(contents);
        read_formats(from);
        if (!from.ok())
            return cut_short();
    } else if (id == option::buffer) {
        Buffer &buffer = buffers.emplace_back();
        buffer.compressed = (at(value.number(8)).skip(2).number(2) & section_is_compressed) != 0;
        // The instance's name, and its clock's.
        value.terminated();
        value.terminated();
        buffer.page_size = value.number(4);
        for (std::uint64_t cpus = value.number(4); cpus > 0 && value.ok(); --cpus)
            buffer.cpus.push_back(
                {static_cast<std::uint32_t>(value.number(4)), value.number(8), value.number(8)});
    }
    return value.ok() ? Result<>() : cut_short();
}

Result<> TraceFile::read_version_7(Cursor from) {
    compression_ = from.terminated();
    from.terminated();
    std::uint64_t next = from.number(8);
    std::uint64_t option_bytes = 0;
    for (int sections = 0; next != 0; ++sections) {
        const std::string contents = USTACK_TRY(section(next));
        option_bytes += contents.size();
        if (sections == max_option_sections || option_bytes > max_unpacked_size)
            return cut_short();
        Cursor options = from.over(contents);
        while (const std::uint64_t id = options.number(2))
            USTACK_TRY(read_option(id, options.over(options.counted(4))));
        next = options.skip(4).number(8);
        if (!options.ok())
            return cut_short();
    }
    // trace-cmd links the options in last.
    return from.ok() && !buffers.empty() ? Result<>() : cut_short();
}

Result<TraceFile> TraceFile::parse(std::string_view bytes) {
    Cursor start(bytes, false);
    const std::string_view version = start.skip(magic.size()).terminated();
    const bool big_endian = start.number(1) != 0;
    Cursor from(start.rest(), big_endian);
    // The size of trace-cmd's own long does not matter: ustack runs only on 64-bit kernels.
    const std::uint32_t page_size = from.skip(1).number(4);
    if (!from.ok())
        return cut_short();

    TraceFile file(from.over(bytes));
    if (version == "6")
        USTACK_TRY(file.read_version_6(from, page_size));
    else if (version == "7")
        USTACK_TRY(file.read_version_7(from));
    else
        return fail("its version is '{}', not 6 or 7; 'trace-cmd convert' can change that",
                    version.substr(0, 16));

    // Each CPU's data lies apart. Were it shared, a small file could hold any number of samples.
    std::uint64_t room = bytes.size();
    for (const Buffer &buffer : file.buffers) {
        for (const Buffer::Cpu &cpu : buffer.cpus) {
            if (cpu.size > room)
                return cut_short();
            room -= cpu.size;
        }
    }
    return file;
}

Result<> TraceFile::for_each_page(const Buffer &buffer, const Buffer::Cpu &cpu,
                                  const std::function<Result<>(Cursor)> &visit) const {
    const auto visit_pages = [&](Cursor pages, std::uint64_t size) -> Result<> {
        for (std::uint64_t left = size; left > 0;) {
            const std::string_view page =
                pages.bytes(std::min<std::uint64_t>(left, buffer.page_size));
            if (!pages.ok())
                return cut_short();
            USTACK_TRY(visit(pages.over(page)));
            left -= page.size();
        }
        return {};
    };

    if (cpu.size == 0)
        return {};
    if (buffer.page_size < min_page_size)
        return cut_short();
    Cursor from = at(cpu.offset);
    if (!buffer.compressed)
        return visit_pages(from, cpu.size);
    std::uint64_t chunks = from.number(4);
    for (from = from.over(from.rest().substr(0, cpu.size)); chunks > 0; --chunks) {
        const std::string pages = USTACK_TRY(decompress(from));
        USTACK_TRY(visit_pages(from.over(pages), pages.size()));
    }
    return from.ok() ? Result<>() : cut_short();
}

} // namespace ustack::ftrace
