// SPDX-License-Identifier: GPL-2.0-only
// Just enough of the FUSE protocol to map files, with no read-ahead.
#include "support/fuse_file.hpp"

#include <csignal>
#include <linux/fuse.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

namespace ustack::test {
namespace {

constexpr std::uint64_t first_file_node = FUSE_ROOT_ID + 1;
constexpr std::uint64_t valid_seconds = 86400;

class Server {
public:
    Server(int device, std::string_view contents, const std::atomic<FuseFile::Mode> &mode)
        : device_(device), contents_(contents), mode_(mode) {}

    void run() {
        std::vector<std::uint64_t> buffer(FUSE_MIN_READ_BUFFER);
        while (read(device_, buffer.data(), buffer.size() * sizeof buffer[0]) > 0) {
            const auto *header = reinterpret_cast<const fuse_in_header *>(buffer.data());
            unique_ = header->unique;
            handle(*header, header + 1);
        }
    }

private:
    void reply_with_bytes(int error, std::string_view body) const {
        const fuse_out_header header{.len = static_cast<std::uint32_t>(sizeof header + body.size()),
                                     .error = -error,
                                     .unique = unique_};
        std::ignore = write_all(device_, std::string(bytes_of(header)).append(body), "/dev/fuse");
    }

    template <typename Body>
    static std::string_view bytes_of(const Body &body) {
        return {reinterpret_cast<const char *>(&body), sizeof body};
    }

    template <typename Body>
    void reply(const Body &body) const {
        reply_with_bytes(0, bytes_of(body));
    }

    [[nodiscard]] fuse_attr attributes(std::uint64_t node) const {
        const std::uint32_t type = node == FUSE_ROOT_ID ? S_IFDIR : S_IFREG;
        return {.ino = node, .size = contents_.size(), .mode = type | 0755, .nlink = 1};
    }

    void look_up(const char *name) const {
        const std::uint64_t node = first_file_node + std::strtoull(name, nullptr, 10);
        reply(fuse_entry_out{.nodeid = node,
                             .entry_valid = valid_seconds,
                             .attr_valid = valid_seconds,
                             .attr = attributes(node)});
    }

    void serve_read(const fuse_read_in &request) const {
        while (mode_ == FuseFile::Mode::stall)
            usleep(10000);
        if (mode_ == FuseFile::Mode::fail)
            reply_with_bytes(EIO, {});
        else
            reply_with_bytes(0, contents_.substr(std::min<size_t>(request.offset, contents_.size()),
                                                 request.size));
    }

    void handle(const fuse_in_header &header, const void *body) const {
        switch (header.opcode) {
        case FUSE_INIT:
            reply(fuse_init_out{.major = FUSE_KERNEL_VERSION, .minor = 31, .max_write = 4096});
            break;
        case FUSE_LOOKUP:
            look_up(static_cast<const char *>(body));
            break;
        case FUSE_GETATTR:
            reply(fuse_attr_out{.attr_valid = valid_seconds, .attr = attributes(header.nodeid)});
            break;
        case FUSE_OPEN:
            reply(fuse_open_out{.open_flags = FOPEN_KEEP_CACHE});
            break;
        case FUSE_READ:
            serve_read(*static_cast<const fuse_read_in *>(body));
            break;
        case FUSE_FORGET:
        case FUSE_BATCH_FORGET:
            break;
        default:
            reply_with_bytes(ENOSYS, {});
        }
    }

    int device_;
    std::string_view contents_;
    const std::atomic<FuseFile::Mode> &mode_;
    std::uint64_t unique_ = 0;
};

} // namespace

FuseFile::FuseFile(const std::string &contents)
    : mode_(new (mmap(nullptr, sizeof *mode_, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
                      -1, 0)) std::atomic<Mode>(Mode::serve)) {
    run_shell("test -e /dev/fuse || modprobe fuse");
    const Fd device = must(open_file("/dev/fuse", O_RDWR));
    const std::string options =
        text("fd={},rootmode=40000,user_id=0,group_id=0,allow_other", device.get());
    if (mount("ustack-test", mount_point_.path().c_str(), "fuse", MS_RDONLY, options.c_str()) != 0)
        throw std::system_error(errno, std::generic_category(), "mount fuse");

    server_ = fork();
    if (server_ == 0) {
        // An inherited session would outlive its test.
        close_range(STDERR_FILENO + 1, device.get() - 1, 0);
        close_range(device.get() + 1, ~0U, 0);
        Server(device.get(), contents, *mode_).run();
        _exit(0);
    }
}

FuseFile::~FuseFile() {
    kill(server_, SIGKILL);
    waitpid(server_, nullptr, 0);
    umount2(mount_point_.path().c_str(), MNT_DETACH);
    munmap(mode_, sizeof *mode_);
}

} // namespace ustack::test
