// SPDX-License-Identifier: GPL-2.0-only
// syscall_stacks NUMBER COMMAND...: prints the command's stack at each system call with that
// number, through libbpf. The programs are in syscall_stacks.bpf.o, beside this one.
#include "syscall_stacks.h"

#include "base/file.hpp"
#include "base/names.hpp"
#include "base/text.hpp"
#include "client/command.hpp"
#include "client/device.hpp"

#include <array>
#include <bpf/libbpf.h>
#include <charconv>
#include <cstring>
#include <linux/perf_event.h>
#include <map>
#include <memory>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace {

using namespace ustack;

template <auto destroy>
using Deleter = decltype([](auto *handle) { destroy(handle); });
using Object = std::unique_ptr<bpf_object, Deleter<bpf_object__close>>;
using Link = std::unique_ptr<bpf_link, Deleter<bpf_link__destroy>>;
using Ring = std::unique_ptr<ring_buffer, Deleter<ring_buffer__free>>;

struct Image {
    std::string path;
    std::string build_id;
};

// By cookie and id: the messages of several threads interleave.
using Images = std::map<std::uint64_t, std::map<std::uint32_t, Image>>;

int receive(void *context, void *data, std::size_t /*size*/) noexcept {
    auto &pending = *static_cast<Images *>(context);
    const auto &sent = *static_cast<const message *>(data);
    auto &images = pending[sent.cookie];
    if (sent.is_stack == 0) {
        images[sent.image.id] = {printable(sent.image.path),
                                 to_hex({sent.image.build_id, sent.image.build_id_size})};
        return 0;
    }
    print("cookie={:#x} end={}\n", sent.cookie, name(static_cast<End>(sent.stack.end)));
    for (const ustack_frame &frame : std::span(sent.stack.frames, sent.stack.nr_frames)) {
        if (const auto image = images.find(frame.object); image != images.end())
            print(" => {}+{:#x} build_id={}\n", image->second.path, frame.offset,
                  image->second.build_id);
        else
            print(" => {:#x}\n", frame.address);
    }
    pending.erase(sent.cookie);
    return 0;
}

Result<Object> load(const settings &chosen, const char *requester) {
    std::array<char, MAX_PATH> self{};
    if (readlink("/proc/self/exe", self.data(), self.size() - 1) < 0)
        return fail_errno("cannot find this program");
    const std::string path = text("{}.bpf.o", self.data());

    Object object(bpf_object__open(path.c_str()));
    if (!object)
        return fail_errno("cannot open {}", path);
    bpf_program__set_autoload(bpf_object__find_program_by_name(object.get(), requester), true);
    bpf_map *constants = bpf_object__find_map_by_name(object.get(), ".rodata");
    if (bpf_map__set_initial_value(constants, &chosen, sizeof chosen) != 0 ||
        bpf_object__load(object.get()) != 0)
        return fail_errno("cannot load {}, which needs root and the ustack module", path);
    return object;
}

// The map keeps them open.
Result<> open_counters(const Object &object) {
    const std::string type =
        USTACK_TRY(read_file("/sys/bus/event_source/devices/ustack_request/type"));
    perf_event_attr attributes{.type = static_cast<std::uint32_t>(std::stoul(type)),
                               .size = sizeof attributes,
                               .config = BPF_USTACK_USER_ACTION};
    attributes.pinned = 1;
    // Adding a counter to the map reads it, which would be a request.
    attributes.disabled = 1;
    const bpf_map *map = bpf_object__find_map_by_name(object.get(), "counters");
    for (int cpu = 0; cpu < libbpf_num_possible_cpus(); ++cpu) {
        const int fd = static_cast<int>(syscall(SYS_perf_event_open, &attributes, -1, cpu, -1, 0));
        if (fd < 0 && errno == ENODEV)
            continue; // It is offline.
        const Fd counter(fd);
        if (fd < 0 || bpf_map__update_elem(map, &cpu, sizeof cpu, &fd, sizeof fd, BPF_ANY) != 0 ||
            ioctl(fd, PERF_EVENT_IOC_ENABLE, 0) != 0)
            return fail_errno("cannot open a counter on CPU {}", cpu);
    }
    return {};
}

Result<Link> attach(const Object &object, const char *program) {
    Link link(bpf_program__attach(bpf_object__find_program_by_name(object.get(), program)));
    if (!link)
        return fail_errno("cannot attach '{}'", program);
    return link;
}

Result<> report_losses(const Object &object) {
    const std::uint32_t key = 0;
    std::uint64_t lost = 0;
    if (bpf_map__lookup_elem(bpf_object__find_map_by_name(object.get(), ".bss"), &key, sizeof key,
                             &lost, sizeof lost, 0) != 0)
        return fail_errno("cannot read the count of losses");
    if (lost > 0)
        complain(text("{} stacks were lost", lost));
    return {};
}

Result<int> run(const std::vector<std::string> &arguments) {
    settings chosen{};
    const std::string_view number = arguments.size() < 2 ? std::string_view() : arguments[0];
    if (const auto [end, error] = std::from_chars(number.begin(), number.end(), chosen.system_call);
        error != std::errc() || end != number.end())
        return fail("usage: syscall_stacks NUMBER COMMAND...");
    auto command = USTACK_TRY(client::Command::prepare({arguments.begin() + 1, arguments.end()}));
    chosen.pid = command.pid();

    const client::BpfRoute route = client::bpf_route(USTACK_TRY(client::module_status()));
    if (route == client::BpfRoute::none)
        return fail("BPF programs get no stacks on this kernel; 'ustack status' says why");
    const char *requester = route == client::BpfRoute::kfunc ? "request" : "request_by_counter";
    const Object object = USTACK_TRY(load(chosen, requester));
    if (route == client::BpfRoute::counter)
        USTACK_TRY(open_counters(object));
    // In this order: a request is refused while nobody listens for answers.
    const Link listening = USTACK_TRY(attach(object, "deliver"));
    const Link asking = USTACK_TRY(attach(object, requester));
    Images images;
    const Ring ring(ring_buffer__new(bpf_object__find_map_fd_by_name(object.get(), "messages"),
                                     receive, &images, nullptr));
    if (!ring)
        return fail_errno("cannot map the ring buffer");

    USTACK_TRY(command.start());
    std::array<pollfd, 2> watched{
        {{command.fd(), POLLIN, 0}, {ring_buffer__epoll_fd(ring.get()), POLLIN, 0}}};
    while (watched[0].revents == 0) {
        if (poll(watched.data(), watched.size(), -1) < 0 || ring_buffer__consume(ring.get()) < 0)
            return fail_errno("cannot read the ring buffer");
    }
    USTACK_TRY(report_losses(object));
    return command.wait();
}

} // namespace

int main(int count, char **arguments) {
    const Result<int> status = run({arguments + 1, arguments + count});
    if (!status)
        complain(status.error().message);
    return status.value_or(2);
}
