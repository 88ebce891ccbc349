// SPDX-License-Identifier: GPL-2.0-only
// What -e selects, and what the kernel's metadata declares.
#include "support/test.hpp"
#include "syscalls/metadata.hpp"
#include "syscalls/selection.hpp"

namespace ustack::test {
namespace {

using syscalls::select_calls;
using testing::ElementsAre;
using testing::HasSubstr;

TEST(SyscallSelection, TakesListsAsPeopleTypeThem) {
    for (const char *list :
         {"read,write", "trace=write,read", " read , write,", "read,write,?nope"})
        EXPECT_THAT(must(select_calls({list})).names, ElementsAre("read", "write")) << list;
    EXPECT_THAT(must(select_calls({"read", "write"})).names, ElementsAre("read", "write"));
}

TEST(SyscallSelection, TakesClassesAndTheirOpposites) {
    const syscalls::Selection files = must(select_calls({"%file"}));
    EXPECT_THAT(files.names, testing::IsSupersetOf({"execve", "openat", "statx", "renameat2"}));
    EXPECT_FALSE(files.names.contains("read") || files.others);

    const syscalls::Selection rest = must(select_calls({"!%file"}));
    EXPECT_TRUE(rest.others);
    EXPECT_EQ(files.names.size() + rest.names.size(), must(select_calls({})).names.size());
}

TEST(SyscallSelection, SaysWhatWasMeant) {
    EXPECT_THAT(select_calls({"conect"}).error().message, HasSubstr("the nearest are connect"));
    EXPECT_THAT(select_calls({"%files"}).error().message, HasSubstr("there are %file"));
    EXPECT_THAT(select_calls({","}).error().message, HasSubstr("names no system call"));
}

TEST(SyscallMetadata, LeavesOutTheEventsOwnFields) {
    EXPECT_THAT(
        syscalls::parse_declarations("format:\n\tfield:int common_pid;\toffset:4;\n\n"
                                     "\tfield:int __syscall_nr;\toffset:8;\n"
                                     "\tfield:const char * filename;\toffset:16;\n"
                                     "\tfield:__data_loc char[] __filename_val;\toffset:24;\n"),
        ElementsAre("const char * filename"));
}

} // namespace
} // namespace ustack::test
