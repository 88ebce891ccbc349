// SPDX-License-Identifier: GPL-2.0-only
// Builds and asks about small programs.
#include "workshop.hpp"

#include "recording/writer.hpp"

#include <chrono>

namespace ustack::test {
namespace {

std::string program(const std::string &name) {
    return text("static __attribute__((noipa)) int {0}(int x) {{ return x * 3 + 1; }}\n"
                "__attribute__((noipa)) int shown(int x) {{ return {0}(x) + 2; }}\n"
                "int main(int count, char **words) {{ return shown(count) + !words; }}\n",
                name);
}

} // namespace

Workshop::Workshop() {
    write("program.c", program("hidden"));
    write("other.c", program("impostor") + "int differs = 1;\n");
}

std::string Workshop::sh(const std::string &script) {
    Outcome outcome = run_shell(text("cd '{}'\n{}", folder.path(), script));
    if (outcome.status != 0)
        throw std::runtime_error(script + ": " + testing::PrintToString(outcome));
    warnings = outcome.err;
    if (outcome.out.ends_with('\n'))
        outcome.out.pop_back();
    return outcome.out;
}

void Workshop::write(const std::string &name, std::string_view contents) {
    must(write_file(folder / name, contents));
}

std::string Workshop::build_id_of(const std::string &file) {
    return sh(text("eu-readelf -n {} | sed -n 's/.*Build ID: //p'", file));
}

std::uint64_t Workshop::offset_of(const std::string &file, const std::string &function,
                                  const std::string &tools) {
    return std::stoull(
        sh(text("{}objdump -dF {} | grep -F ' <{}> (File' | sed -n 's/.*Offset: \\(.*\\)):$/\\1/p'",
                tools, file, function)),
        nullptr, 16);
}

std::string Workshop::in_tree(const std::string &root, const std::string &file) {
    const std::string id = build_id_of(file);
    const std::string place = text("{}/.build-id/{}", root, id.substr(0, 2));
    sh("mkdir -p " + place);
    return text("{}/{}.debug", place, id.substr(2));
}

nlohmann::json Workshop::symbolize(const std::string &file, std::uint64_t offset,
                                   const std::string &options) {
    return nlohmann::json::parse(sh(text("{} '{}' symbolize --json {} {} {:#x}", environment,
                                         staged("bin/ustack"), options, file, offset)));
}

symbols::Object Workshop::object_of(const std::string &file) {
    const elf::File elf = must(elf::File::open(folder / file));
    symbols::Object object{
        .path = folder / file, .build_id = build_id_of(file), .debug_link = elf.debug_link()};
    for (const elf::Segment &segment : elf.segments()) {
        if (segment.type == PT_LOAD && (segment.flags & PF_X) != 0)
            object.segments.push_back({segment.offset, segment.address, segment.file_size});
    }
    return object;
}

void Workshop::record(const symbols::Object &object, std::uint64_t offset, bool exact) {
    recording::Writer writer(must(open_file(folder / "ustack.data", O_WRONLY | O_CREAT | O_TRUNC)),
                             "ustack.data");
    recording::Builder &tables = writer.tables();
    tables.profile().info.start_wall_time =
        std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
    const std::uint64_t base = object.kind == symbols::ObjectKind::anonymous ? 0 : 0x7f0000000000;
    const recording::Id frame =
        tables.frame({base + offset, offset, tables.object(object), RuleSource::none, exact});
    writer.add({.period = 1,
                .event = tables.add_event({"page-faults"}),
                .thread = tables.thread(7, 7, "program"),
                .user_stack = tables.stack(recording::empty_stack, frame)});
    must(writer.finish());
}

nlohmann::json Workshop::report(const std::string &options) {
    return nlohmann::json::parse(sh(text("{} '{}' report --format json {}", environment,
                                         staged("bin/ustack"), options)))["frames"][0];
}

} // namespace ustack::test
