// SPDX-License-Identifier: GPL-2.0-only
// Spells frames.
#include "symbols/frame_text.hpp"

#include "base/text.hpp"

namespace ustack::symbols {
namespace {

// `key` holds the punctuation around it. What is unknown is null.
void string_field(std::string &out, std::string_view key, std::string_view value) {
    out += key;
    if (value.empty())
        out += "null";
    else
        append_json_string(out, value);
}

void hex_field(std::string &out, std::string_view key, bool known, std::uint64_t value) {
    out += key;
    if (!known) {
        out += "null";
        return;
    }
    out += "\"0x";
    append_hex(out, value);
    out += '"';
}

// The fields that only DWARF or a mangled name gives are left out without them.
void function_details(std::string &out, const Function &function) {
    if (!function.linkage_name.empty())
        string_field(out, R"(,"linkage_name":)", function.linkage_name);
    if (function.source.file.empty())
        return;
    string_field(out, R"(,"file":)", function.source.file);
    out += R"(,"line":)";
    if (function.source.line == 0)
        out += "null";
    else
        append_decimal(out, function.source.line);
}

std::string at(const SourceLine &source) {
    if (source.file.empty())
        return {};
    return " at " + source.file + (source.line == 0 ? "" : ':' + std::to_string(source.line));
}

} // namespace

void append_json(std::string &out, const NamedFrame &frame) {
    const Name &named = *frame.name;
    const Object *object = frame.object;
    const std::string_view unknown;
    hex_field(out, R"({"address":)", frame.address.has_value(),
              std::to_underlying(frame.address.value_or(RuntimeAddress{})));
    string_field(out, R"(,"path":)", object ? object->path : unknown);
    hex_field(out, R"(,"offset":)", frame.in_file(), std::to_underlying(frame.offset));
    string_field(out, R"(,"build_id":)", object ? object->build_id : unknown);
    string_field(out, R"(,"symbol":)", named.symbol);
    hex_field(out, R"(,"symbol_offset":)", bool(named), named.offset);
    string_field(out, R"(,"symbol_origin":)", named ? name(named.origin) : unknown);
    string_field(out, R"(,"rule_source":)",
                 frame.rule_source == RuleSource::none ? unknown : name(frame.rule_source));
    function_details(out, named);
    for (const Function &inlined : named.inlined) {
        const bool first = &inlined == &named.inlined.front();
        string_field(out, first ? R"(,"inlined":[{"symbol":)" : R"(},{"symbol":)", inlined.symbol);
        function_details(out, inlined);
    }
    out += named.inlined.empty() ? "}" : "}]}";
}

std::string place(const NamedFrame &frame) {
    std::string out = frame.in_file() ? frame.object->path + "+0x" : "0x";
    append_hex(out, frame.in_file() ? std::to_underlying(frame.offset)
                                    : std::to_underlying(frame.address.value_or(RuntimeAddress{})));
    return out;
}

std::string describe(const NamedFrame &frame, std::string_view indent, bool with_origin) {
    const Name &named = *frame.name;
    std::string out;
    for (const Function &inlined : named.inlined)
        out.append(indent).append(printable(inlined.symbol + " (inlined)" + at(inlined.source))) +=
            '\n';

    std::string line = place(frame);
    if (named) {
        std::string symbol = named.symbol + "+0x";
        append_hex(symbol, named.offset);
        line = symbol + " (" + line + ')';
    }
    line += at(named.source);
    if (named && with_origin)
        line.append(" [").append(name(named.origin)) += ']';
    if (frame.rule_source == RuleSource::fp)
        line += " [fp]";
    return out.append(indent).append(printable(line)) += '\n';
}

} // namespace ustack::symbols
