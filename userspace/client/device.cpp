// SPDX-License-Identifier: GPL-2.0-only
// Opens the device, and works out why that failed.
#include "client/device.hpp"

#include "client/absence.hpp"

#include <linux/capability.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace ustack::client {
namespace {

std::unexpected<Error> refuse(int code, std::string message) {
    return std::unexpected(Error{std::move(message), code});
}

std::unexpected<Error> explain_refusal(int code) {
    if (!has_capability(CAP_PERFMON) && !has_capability(CAP_SYS_ADMIN))
        return refuse(code, "stacks need the capability CAP_PERFMON; run as root, or grant it with "
                            "'setcap cap_perfmon+ep' on this program");
    if (access(USTACK_DEVICE, R_OK | W_OK) != 0)
        return refuse(code, "this user may not open " USTACK_DEVICE "; run as root, or change the "
                            "device's mode");
    return refuse(code, "stacks need CAP_PERFMON in the initial user namespace, and the consent of "
                        "any security module; run outside the container");
}

Result<ustack_status> read_status(const Fd &device) {
    ustack_status status{};
    if (ioctl(device.get(), USTACK_IOC_STATUS, &status) == 0)
        return status;
    if (errno == EPERM || errno == EACCES)
        return explain_refusal(errno);
    if (errno == ENOTTY)
        return refuse(EPROTO, USTACK_DEVICE " does not speak ustack's ABI; reload the module that "
                                            "came with this program");
    return fail_errno("{}", USTACK_DEVICE);
}

} // namespace

bool has_capability(unsigned capability) {
    __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3, .pid = 0};
    __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3]{};
    return syscall(SYS_capget, &header, sets) == 0 &&
           (sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability)) != 0;
}

std::unexpected<Error> tracing_forbidden(int tid) {
    const bool by_yama = read_file("/proc/sys/kernel/yama/ptrace_scope").value_or("") == "3\n";
    return refuse(EACCES,
                  text("cannot read the memory of task {}: {}", tid,
                       by_yama ? "the security module Yama forbids all tracing until the next "
                                 "boot, since kernel.yama.ptrace_scope is 3"
                               : "a security module, such as Landlock, AppArmor or SELinux, "
                                 "forbids tracing it from here, as it would for a debugger"));
}

Result<Fd> open_device() {
    Result<Fd> device = open_file(USTACK_DEVICE, O_RDWR);
    if (!device) {
        const int code = device.error().code;
        if (code == ENOENT || code == ENODEV || code == ENXIO)
            return std::unexpected(explain_absence());
        if (code == EPERM || code == EACCES)
            return explain_refusal(code);
        return device;
    }
    const ustack_status status = USTACK_TRY(read_status(*device));
    if (status.abi_version < USTACK_ABI_VERSION)
        return refuse(EPROTO, text("the loaded ustack module has ABI version {}, and this program "
                                   "needs {}; install the matching module, then run "
                                   "'rmmod ustack && modprobe ustack'",
                                   status.abi_version, USTACK_ABI_VERSION));
    return device;
}

Result<ustack_status> module_status() {
    return read_status(USTACK_TRY(open_device()));
}

BpfRoute bpf_route(const ustack_status &status) {
    if ((status.lacks & (USTACK_LACKS_BPF | USTACK_LACKS_MODULE_BTF)) != 0)
        return BpfRoute::none;
    // Only compiled programs can call a kfunc.
    const bool has_jit = read_file("/proc/sys/net/core/bpf_jit_enable").value_or("0\n") != "0\n";
    return has_jit && (status.lacks & USTACK_LACKS_KFUNC) == 0 ? BpfRoute::kfunc
                                                               : BpfRoute::counter;
}

std::uint32_t interpreted_if_permitted() {
    return has_capability(CAP_SYS_PTRACE) ? USTACK_SETUP_INTERPRETED : 0;
}

} // namespace ustack::client
