// SPDX-License-Identifier: GPL-2.0-only
// The session's ioctls and the consumer's side of the ring.
#include "client/session.hpp"

#include "client/core_pmus.hpp"
#include "client/decoder.hpp"
#include "client/device.hpp"

#include <linux/capability.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <charconv>

namespace ustack::client {
namespace {

// How stale a record may get in run() while the ring is too empty to wake its reader.
constexpr int read_interval_ms = 100;

// The data's second mapping counts as resident memory too, so only this much of it is kept.
constexpr std::size_t max_record_size = std::size_t{2} * USTACK_MAX_CALL_DATA;
static_assert(sizeof(ustack_stack_record) + USTACK_MAX_DEPTH * sizeof(ustack_frame) <=
              max_record_size);

struct Unmap {
    std::size_t size;
    void operator()(char *start) const { munmap(start, size); }
};

// `cores` names the PMU, if it is one of several.
std::unexpected<Error> explain_trigger_failure(const Trigger &trigger, int code,
                                               std::string_view cores) {
    const auto because = [&](std::string_view cause) {
        return std::unexpected(Error{text("event {}: {}", trigger.name, cause), code});
    };
    if (code == EDEADLK)
        return fail("event {}: ustack's own events cannot be triggers", trigger.name);
    if (code == EPERM && trigger.allocator != 0)
        return because("it needs the capability CAP_SYS_PTRACE; run as root");
    if (code == ETIME)
        return because("this processor buffers its samples and reports them later, when their "
                       "stacks are gone; try cpu-clock");
    if (trigger.is_hardware() && (code == ENOENT || code == EOPNOTSUPP || code == ENODEV))
        return because(cores.empty()
                           ? "this machine cannot sample that counter; try cpu-clock"
                           : text("the cores of {} cannot sample that counter; try cpu-clock, or "
                                  "choose one kind of core with PMU/EVENT/",
                                  cores));
    return fail_with_code(code, text("cannot attach event {}", trigger.name));
}

} // namespace

struct Session::State {
    Fd device;
    std::unique_ptr<char, Unmap> map;
    ustack_setup setup{};
    std::uint64_t tail = 0;
    Decoder decoder;
};

Session::Session(std::unique_ptr<State> state) : state_(std::move(state)) {}
Session::Session(Session &&) noexcept = default;
Session &Session::operator=(Session &&) noexcept = default;
Session::~Session() = default;

Result<Session> Session::open(const SessionOptions &options) {
    if (options.max_depth > USTACK_MAX_DEPTH)
        return fail("a depth of {} is past the limit of {} frames", options.max_depth,
                    USTACK_MAX_DEPTH);
    Fd device = USTACK_TRY(open_device());
    ustack_setup setup{.flags = options.flags | USTACK_SETUP_PACKED,
                       .sources = options.sources,
                       .max_depth = options.max_depth,
                       .ring_size = options.ring_size,
                       .wakeup_bytes = options.wakeup_bytes,
                       .hold_ms = options.hold_ms};
    if (ioctl(device.get(), USTACK_IOC_SETUP, &setup) != 0) {
        const int code = errno;
        if (code == EPERM &&
            (options.flags &
             (USTACK_SETUP_VERIFY | USTACK_SETUP_SYSCALLS | USTACK_SETUP_INTERPRETED)) &&
            !has_capability(CAP_SYS_PTRACE))
            return std::unexpected(Error{"reading another process's memory needs the "
                                         "capability CAP_SYS_PTRACE; run as root",
                                         code});
        return fail_with_code(code, "cannot set up a session on " USTACK_DEVICE);
    }
    void *map = mmap(nullptr, setup.map_size, PROT_READ | PROT_WRITE, MAP_SHARED, device.get(), 0);
    if (map == MAP_FAILED)
        return fail_errno("cannot map the ring of {}", USTACK_DEVICE);
    if (const std::size_t kept = setup.data_offset + setup.ring_size + max_record_size;
        kept < setup.map_size &&
        munmap(static_cast<char *>(map) + kept, setup.map_size - kept) == 0)
        setup.map_size = kept;
    return Session(std::make_unique<State>(
        std::move(device), std::unique_ptr<char, Unmap>(static_cast<char *>(map), {setup.map_size}),
        setup));
}

Result<> Session::add(const Trigger &trigger) {
    if (trigger.period == 0)
        return fail("event {}: the period or frequency must be at least 1", trigger.name);
    if ((trigger.flags & USTACK_TRIGGER_FREQUENCY) && trigger.period > USTACK_MAX_FREQUENCY)
        return fail("event {}: {} Hz is past the limit of {} Hz", trigger.name, trigger.period,
                    USTACK_MAX_FREQUENCY);
    const bool verifies = state_->setup.flags & USTACK_SETUP_VERIFY;
    if (verifies && trigger.tid == -1)
        return std::unexpected(Error{text("event {}: a trigger that holds tasks must name a task, "
                                          "so that security modules can be asked about it",
                                          trigger.name),
                                     EINVAL});
    ustack_trigger request{.type = trigger.type,
                           .flags = trigger.flags,
                           .config = trigger.config,
                           .period = trigger.period,
                           .tid = trigger.tid,
                           .cpu = trigger.cpu,
                           .cgroup_fd =
                               (trigger.flags & USTACK_TRIGGER_CGROUP) ? trigger.cgroup_fd : 0,
                           .tag = trigger.tag,
                           .allocator = trigger.allocator};

    std::vector<CorePmu> pmus;
    if (trigger.is_hardware())
        pmus = USTACK_TRY(find_core_pmus());
    if (pmus.size() < 2 ||
        (trigger.pmu != 0 && !std::ranges::contains(pmus, trigger.pmu, &CorePmu::type)))
        pmus = {CorePmu{.type = trigger.pmu}};
    for (const CorePmu &pmu : pmus_covering(pmus, trigger.cpu)) {
        request.pmu = pmu.type;
        if ((trigger.pmu == 0 || trigger.pmu == pmu.type) &&
            ioctl(fd(), USTACK_IOC_ADD_TRIGGER, &request) != 0)
            return errno == EACCES && verifies ? tracing_forbidden(trigger.tid)
                                               : explain_trigger_failure(trigger, errno, pmu.name);
    }
    return {};
}

Result<> Session::trace(const TraceOptions &options) {
    const ustack_trace request{.plans = reinterpret_cast<std::uintptr_t>(options.plans.data()),
                               .steps = reinterpret_cast<std::uintptr_t>(options.steps.data()),
                               .nr_plans = static_cast<std::uint32_t>(options.plans.size()),
                               .nr_steps = static_cast<std::uint32_t>(options.steps.size()),
                               .pid = options.pid,
                               .flags = options.flags,
                               .max_data = options.max_data};
    if (ioctl(fd(), USTACK_IOC_TRACE, &request) == 0)
        return {};
    if (errno == EOPNOTSUPP)
        return fail_errno("this kernel cannot trace system calls, as 'ustack status' explains");
    return errno == EACCES ? tracing_forbidden(options.pid)
                           : fail_errno("cannot trace process {}", options.pid);
}

Result<> Session::enable() {
    if (ioctl(fd(), USTACK_IOC_ENABLE) != 0)
        return fail_errno("cannot enable the session");
    return {};
}

Result<> Session::disable() {
    if (ioctl(fd(), USTACK_IOC_DISABLE) != 0)
        return fail_errno("cannot disable the session");
    return {};
}

Result<bool> Session::wait(int timeout_ms, int other_fd) const {
    pollfd watched[] = {{.fd = fd(), .events = POLLIN}, {.fd = other_fd, .events = POLLIN}};
    if (poll(watched, std::size(watched), timeout_ms) < 0 && errno != EINTR)
        return fail_errno("cannot wait for {}", USTACK_DEVICE);
    return watched[1].revents != 0;
}

Result<std::size_t> Session::read(const Handlers &handlers) {
    State &state = *state_;
    auto *control = reinterpret_cast<ustack_ring_control *>(state.map.get());
    const std::uint64_t ring_size = state.setup.ring_size;
    const std::uint64_t limit = state.tail + ring_size;
    std::size_t count = 0;
    for (; state.tail < limit; ++count) {
        char *start = state.map.get() + state.setup.data_offset + (state.tail & (ring_size - 1));
        auto *header = reinterpret_cast<ustack_record *>(start);
        const std::uint32_t size = std::atomic_ref(header->size).load(std::memory_order_acquire);
        if (size == 0)
            break;
        if (size > std::min(ring_size, max_record_size) || size % sizeof(std::uint64_t) != 0)
            return fail("{}: damaged record in the ring: its size is {}", USTACK_DEVICE, size);

        const Result<> decoded = state.decoder.decode({start, size}, handlers);
        std::memset(start, 0, size);
        state.tail += size;
        std::atomic_ref(control->tail).store(state.tail, std::memory_order_release);
        if (!decoded)
            return std::unexpected(decoded.error());
    }
    return count;
}

Result<> Session::finish(const Handlers &handlers) {
    USTACK_TRY(disable());
    while (USTACK_TRY(read(handlers)) > 0) {
    }
    state_->decoder.flush(handlers);
    return {};
}

Result<int> Session::run(Command &command, const Handlers &handlers) {
    USTACK_TRY(command.start());
    while (!USTACK_TRY(wait(read_interval_ms, command.fd())))
        USTACK_TRY(read(handlers));
    USTACK_TRY(finish(handlers));
    return command.wait();
}

Result<Stack> Session::snapshot(int tid, const Handlers &handlers, std::uint32_t timeout_ms) {
    ustack_snapshot request{.tid = tid, .timeout_ms = timeout_ms};
    if (ioctl(fd(), USTACK_IOC_SNAPSHOT, &request) != 0)
        return errno == EACCES ? tracing_forbidden(tid)
                               : fail_errno("cannot take the stack of thread {}", tid);

    std::optional<Stack> answer;
    Handlers watching = handlers;
    watching.stack = [&](const Stack &stack) {
        if (stack.cookie == request.cookie)
            answer = stack;
        if (handlers.stack)
            handlers.stack(stack);
    };
    // Another CPU may still be writing an earlier record, which hides ours for a moment.
    constexpr int attempts = 1000;
    for (int attempt = 0; attempt < attempts; ++attempt) {
        const std::size_t count = USTACK_TRY(read(watching));
        if (answer)
            return std::move(*answer);
        if (count == 0)
            USTACK_TRY(wait(1));
    }
    return fail("the stack of thread {} never reached the ring", tid);
}

Result<> Session::snapshot_on_resume(int tid) {
    ustack_snapshot request{.tid = tid, .flags = USTACK_SNAPSHOT_ON_RESUME};
    if (ioctl(fd(), USTACK_IOC_SNAPSHOT, &request) != 0)
        return errno == EACCES ? tracing_forbidden(tid)
                               : fail_errno("cannot request the stack of thread {}", tid);
    return {};
}

Result<std::size_t> Session::read_held(std::uint64_t cookie, std::uint64_t address,
                                       std::span<std::byte> into) const {
    const ustack_read_held request{cookie, address, reinterpret_cast<std::uintptr_t>(into.data()),
                                   into.size()};
    const int size = ioctl(fd(), USTACK_IOC_READ_HELD, &request);
    if (size < 0)
        return fail_errno("cannot read the task that is held for cookie {:#x}", cookie);
    return size;
}

Result<> Session::release(std::uint64_t cookie) const {
    const ustack_release request{cookie};
    if (ioctl(fd(), USTACK_IOC_RELEASE, &request) != 0)
        return fail_errno("cannot release the task that is held for cookie {:#x}", cookie);
    return {};
}

std::optional<KernelSymbol> Session::kernel_symbol(std::uint64_t address) const {
    ustack_kernel_symbol request{.address = address};
    if (ioctl(fd(), USTACK_IOC_KERNEL_SYMBOL, &request) != 0)
        return std::nullopt;
    // "name+0x1/0x2 [module]"
    const std::string_view answer = request.name;
    const std::size_t plus = answer.rfind("+0x");
    if (plus == std::string_view::npos)
        return std::nullopt;
    KernelSymbol symbol{.name = std::string(answer.substr(0, plus))};
    std::from_chars(answer.begin() + plus + 3, answer.end(), symbol.offset, 16);
    if (const std::size_t slash = answer.find("/0x", plus); slash != std::string_view::npos)
        std::from_chars(answer.begin() + slash + 3, answer.end(), symbol.size, 16);
    symbol.module = answer.substr(std::min(answer.find('[', plus), answer.size()));
    return symbol;
}

std::string_view Session::cgroup_path(std::uint64_t id) const {
    return state_->decoder.cgroup_path(id);
}

const Object *Session::object(std::uint32_t id) const {
    return state_->decoder.object(id);
}

Result<Fd> Session::open_file(const Object &object) const {
    const ustack_held_file request{.object = object.id};
    Fd file(ioctl(fd(), USTACK_IOC_OPEN_FILE, &request));
    if (!file)
        return fail_errno("cannot open {}", object.path);
    return file;
}

Result<> Session::release_file(const Object &object) const {
    const ustack_held_file request{.object = object.id};
    if (ioctl(fd(), USTACK_IOC_RELEASE_FILE, &request) != 0)
        return fail_errno("cannot release {}", object.path);
    return {};
}

Result<ustack_session_status> Session::status() const {
    ustack_session_status status{};
    if (ioctl(fd(), USTACK_IOC_SESSION_STATUS, &status) != 0)
        return fail_errno("cannot read the session's counters");
    return status;
}

int Session::fd() const {
    return state_->device.get();
}

} // namespace ustack::client
