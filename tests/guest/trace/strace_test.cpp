// SPDX-License-Identifier: GPL-2.0-only
// ustack and strace watch one run of one program, so even times and addresses must be equal.
#include "strace.hpp"

#include <set>

namespace ustack::test {
namespace {

// Our addresses are strings.
std::optional<std::uint64_t> as_number(const Json &value) {
    if (value.is_string() && value.get<std::string>().starts_with("0x"))
        return std::stoull(value.get<std::string>(), nullptr, 16);
    if (value.is_null())
        return 0;
    return value.is_number() ? std::optional(value.get<std::uint64_t>()) : std::nullopt;
}

// The kernel's structs nest and name a few members otherwise than the C library's do.
const Json *find_member(const Json &record, const std::string &name) {
    const std::set<std::pair<std::string, std::string>> synonyms{
        {"sa_family", "sin_family"}, {"sa_family", "sun_family"}, {"u64", "data"}};
    for (const auto &[key, member] : record.items()) {
        if (key == name || synonyms.contains({name, key}))
            return &member;
        if (const Json *inner = member.is_object() ? find_member(member, name) : nullptr)
            return inner;
    }
    return nullptr;
}

void expect_same(const Json &theirs, const Json &ours, const std::string &where) {
    if (theirs.is_array() && theirs.size() == 1 && !ours.is_array())
        return expect_same(theirs[0], ours, where);
    if (theirs.is_array() && ours.is_array() && theirs.size() == ours.size()) {
        for (std::size_t i = 0; i < theirs.size(); ++i)
            expect_same(theirs[i], ours[i], text("{}[{}]", where, i));
    } else if (theirs.is_object() && ours.is_object()) {
        for (const auto &[name, member] : theirs.items()) {
            const Json *found = find_member(ours, name);
            expect_same(member, found ? *found : Json("(missing)"), text("{}.{}", where, name));
        }
    } else if (theirs.is_number() && as_number(ours)) {
        // The two may differ on whether an int is signed.
        const auto as_int = [](std::uint64_t number) -> std::int64_t {
            return number <= UINT32_MAX ? static_cast<int>(number)
                                        : static_cast<std::int64_t>(number);
        };
        EXPECT_EQ(as_int(theirs), as_int(*as_number(ours))) << where;
    } else {
        EXPECT_EQ(theirs.dump(), ours.dump()) << where;
    }
}

TEST(TraceBesideStrace, FindsTheSameValuesInCommonCalls) {
    const TemporaryFolder folder;
    const Traced traced =
        launch({"-f", "--json", "-s", "512"},
               {"strace", "-v", "-X", "raw", "-s", "512", "-qq", "-e", "signal=none", "-o",
                folder / "strace", staged("programs/trace/common"), folder.path()});
    ASSERT_EQ(traced.status, 0) << traced.output;

    // The program's own calls start with chdir().
    std::vector<Json> ours = traced.calls();
    const auto start = std::ranges::find_if(ours, [](const Json &call) {
        return call["comm"] == "common" && call["syscall"] == "chdir";
    });
    ASSERT_NE(start, ours.end());
    ours.erase(ours.begin(), start);
    std::erase_if(ours,
                  [pid = ours[0].value("pid", 0)](const Json &call) { return call["pid"] != pid; });
    const std::string written = must(read_file(folder / "strace"));
    const Words lines = lines_of(written.substr(written.find("\nchdir(") + 1));
    ASSERT_EQ(lines.size(), ours.size()) << written;

    std::set<std::string> names;
    for (std::size_t i = 0; i < lines.size(); ++i) {
        SCOPED_TRACE(lines[i] + '\n' + ours[i].dump());
        const StraceCall theirs = parse_strace_line(lines[i]);
        EXPECT_EQ(theirs.name, ours[i].value("syscall", ""));
        names.insert(theirs.name);

        // strace leaves out trailing arguments that the call ignores.
        Json arguments = Json::array();
        for (const Json &argument : ours[i]["args"])
            if (arguments.size() < theirs.arguments.size())
                arguments.push_back(argument);
        expect_same(theirs.arguments, arguments, theirs.name);
        if (theirs.result == Json(~0ULL))
            EXPECT_EQ(theirs.error, ours[i].value("errno", ""));
        else
            expect_same(theirs.result, ours[i]["result"], "result");
    }
    EXPECT_GE(names.size(), 80U);
}

} // namespace
} // namespace ustack::test
