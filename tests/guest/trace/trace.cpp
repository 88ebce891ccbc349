// SPDX-License-Identifier: GPL-2.0-only
// Runs tracers, and reads what they wrote.
#include "trace.hpp"

#include <sstream>

namespace ustack::test {

Words scenario(const std::string &name) {
    return {staged("programs/trace/scenarios"), name};
}

Words lines_of(const std::string &text) {
    Words lines;
    std::istringstream stream(text);
    for (std::string line; std::getline(stream, line);)
        lines.push_back(line);
    return lines;
}

std::vector<Json> Traced::calls() const {
    std::vector<Json> values;
    for (const std::string &line : lines_of(trace))
        values.push_back(Json::parse(line));
    return values;
}

Words Traced::lines() const {
    Words lines = lines_of(trace);
    for (std::string &line : lines) {
        const std::size_t equals = line.rfind(" = ");
        if (equals == std::string::npos)
            continue;
        if (const std::size_t duration = line.find(" <0.", equals); duration != std::string::npos)
            line.resize(duration);
        const std::size_t padding = line.find_last_not_of(' ', equals) + 1;
        line.erase(padding, equals - padding);
    }
    return lines;
}

Traced launch(const Words &options, const Words &command) {
    const TemporaryFolder folder;
    Words arguments{"trace", "-o", folder / "trace"};
    arguments.append_range(options);
    arguments.emplace_back("--");
    arguments.append_range(command);
    const Outcome outcome = run_ustack(arguments);
    return {outcome.status, read_file(folder / "trace").value_or(""), outcome.out + outcome.err};
}

Attachment::Attachment(const Words &options, const std::string &name) : program(scenario(name)) {
    program.expect("ready");
    program.wait_until_asleep();
    Words command{staged("bin/ustack"), "trace", "-o",
                  folder_ / "trace",    "-p",    std::to_string(program.pid())};
    command.append_range(options);
    tracer.emplace(command).expect("attached");
}

std::string Attachment::trace_so_far() const {
    return must(read_file(folder_ / "trace"));
}

Traced Attachment::result() {
    std::string output = tracer->rest();
    return {tracer->wait(), trace_so_far(), std::move(output)};
}

Traced Attachment::finish() {
    program.type("\n");
    const std::string output = program.rest();
    EXPECT_EQ(program.wait(), 0) << output;
    Traced traced = result();
    traced.output += output;
    return traced;
}

} // namespace ustack::test
