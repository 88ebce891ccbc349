// SPDX-License-Identifier: GPL-2.0-only
#include "strace.hpp"

#include <csignal>

namespace ustack::test {
namespace {

Json signals_other_than(const Json &absent) {
    Json signals = Json::array();
    for (int signal = 1; signal < NSIG; ++signal)
        if (!std::ranges::contains(absent, Json(signal)))
            signals.push_back(signal);
    return signals;
}

class Parser {
public:
    explicit Parser(const std::string &line) : rest_(line) {}

    StraceCall call() {
        StraceCall call{word()};
        expect("(");
        call.arguments = list(")");
        expect("=");
        call.result = take("?") ? Json() : value();
        call.error = word();
        return call;
    }

private:
    void skip_blanks_and_comments() {
        rest_.remove_prefix(std::min(rest_.find_first_not_of(' '), rest_.size()));
        if (rest_.starts_with("/*")) {
            rest_.remove_prefix(rest_.find("*/") + 2);
            skip_blanks_and_comments();
        }
    }

    bool take(std::string_view token) {
        skip_blanks_and_comments();
        const bool found = rest_.starts_with(token);
        rest_.remove_prefix(found ? token.size() : 0);
        return found;
    }

    void expect(std::string_view token) {
        if (!take(token))
            throw std::runtime_error(text("expected {} at: {}", token, rest_));
    }

    std::string word() {
        skip_blanks_and_comments();
        std::string found;
        for (;
             !rest_.empty() && (std::isalnum(rest_[0]) != 0 || rest_[0] == '_' || rest_[0] == '-');
             rest_.remove_prefix(1))
            found += rest_[0];
        return found;
    }

    Json list(std::string_view end) {
        Json items = Json::array();
        for (; !take(end); take(",")) {
            items.push_back(value());
            if (take("=>"))
                value();
        }
        return items;
    }

    std::vector<unsigned> network_bytes() {
        std::vector<unsigned> bytes;
        for (expect("\""); take("\\");)
            bytes.push_back(escape());
        expect("\"");
        return bytes;
    }

    Json port() {
        const std::vector<unsigned> bytes = network_bytes();
        return bytes.at(0) << 8 | bytes.at(1);
    }

    Json address() {
        const std::vector<unsigned> bytes = network_bytes();
        return text("{}.{}.{}.{}", bytes.at(0), bytes.at(1), bytes.at(2), bytes.at(3));
    }

    Json record() {
        if (take("WIFEXITED(s) && WEXITSTATUS(s) =="))
            return list("}").at(0).get<std::uint64_t>() << 8;
        Json members = Json::object();
        for (; !take("}"); take(",")) {
            const std::string name = word();
            expect("=");
            members[name] = name == "sin_port" ? port() : name == "sin_addr" ? address() : value();
            if (take("=>"))
                value();
        }
        return members;
    }

    unsigned escape() {
        constexpr std::string_view letters = "tnvfr\"\\";
        if (const std::size_t found = letters.find(rest_.at(0)); found != std::string_view::npos) {
            rest_.remove_prefix(1);
            return "\t\n\v\f\r\"\\"[found];
        }
        const bool hex = take("x");
        unsigned byte = 0;
        const char *end =
            std::from_chars(rest_.begin(), rest_.begin() + (hex ? 2 : 3), byte, hex ? 16 : 8).ptr;
        rest_ = {end, rest_.end()};
        return byte;
    }

    // As in ustack's JSON, each byte becomes the code point with its number.
    Json string() {
        std::string quoted;
        while (rest_.at(0) != '"') {
            const unsigned char byte = rest_[0];
            rest_.remove_prefix(1);
            quoted += text("\\u{:04x}", byte == '\\' ? escape() : byte);
        }
        expect("\"");
        take("...");
        return Json::parse('"' + quoted + '"');
    }

    Json value() {
        if (take("\""))
            return string();
        if (take("["))
            return list("]");
        if (take("~["))
            return signals_other_than(list("]"));
        if (take("{"))
            return record();
        const std::string name = word();
        if (name == "NULL")
            return 0;
        // Flags that are all clear can print as nothing.
        if (name.empty() && rest_.starts_with(','))
            return 0;
        if (name.empty() || std::isalpha(name[0]) != 0)
            throw std::runtime_error(text("expected a value at: {}{}", name, rest_));
        const std::uint64_t number = std::stoull(name, nullptr, 0);
        if (take("*"))
            return number * value().get<std::uint64_t>();
        return take("|") ? number | value().get<std::uint64_t>() : number;
    }

    std::string_view rest_;
};

} // namespace

StraceCall parse_strace_line(const std::string &line) {
    return Parser(line).call();
}

} // namespace ustack::test
