// SPDX-License-Identifier: GPL-2.0-only
// The causes are tried from the one that no installation can mend to the most ordinary.
#include "client/absence.hpp"

#include "base/file.hpp"
#include "uapi/ustack.h"

#include <algorithm>
#include <cstring>
#include <ranges>
#include <sys/klog.h>
#include <sys/utsname.h>
#include <unistd.h>

namespace ustack::client {
namespace {

constexpr const char *oldest_kernel = "6.1";
constexpr const char *enrol_key =
    "enrol the key that signed it ('mokutil --import /var/lib/dkms/mok.pub' for DKMS) and reboot";

// Each after a space. Empty also if the kernel's configuration is not at hand.
std::string missing_options(std::string_view release) {
    const Result<std::string> config = read_file(text("/boot/config-{}", release));
    std::string missing;
    for (const auto word : std::views::split(std::string_view(USTACK_KERNEL_OPTIONS), ' ')) {
        if (config && !config->contains(text("\n{}=y", std::string_view(word))))
            missing += text(" {}", std::string_view(word));
    }
    return missing;
}

// Either setting makes the kernel refuse a module whose key it does not know.
bool demands_signatures() {
    const std::string enforced =
        read_file("/sys/module/module/parameters/sig_enforce").value_or("");
    const std::string lockdown = read_file("/sys/kernel/security/lockdown").value_or("[none]");
    return enforced.starts_with('Y') || !lockdown.contains("[none]");
}

// Empty if this user may not read it.
std::string kernel_log() {
    constexpr int read_all = 3;
    constexpr int buffer_size = 10;
    std::string log(std::max(klogctl(buffer_size, nullptr, 0), 0), '\0');
    log.resize(std::max(klogctl(read_all, log.data(), static_cast<int>(log.size())), 0));
    return log;
}

// The kernel logs each rejection, though not the module's name. Under lockdown it calls a module
// unsigned also for an unknown key.
std::string explain_signature() {
    const std::string log = kernel_log();
    if (log.contains("Loading of unsigned module is rejected"))
        return text("the kernel has rejected a module for having no signature; install ustack "
                    "through DKMS, which signs it, then {}",
                    enrol_key);
    if (log.contains("Loading of module with unavailable key is rejected") ||
        log.contains("unsigned module loading is restricted"))
        return text("the kernel has rejected a module for having no signature that it trusts; {}",
                    enrol_key);
    return text("this kernel rejects modules without a trusted signature; if 'modprobe ustack' "
                "fails, {}",
                enrol_key);
}

} // namespace

Error explain_absence() {
    if (access("/sys/module/ustack", F_OK) == 0)
        return {"the ustack module is loaded, but " USTACK_DEVICE " is missing; in a container, "
                "pass it in, as with '--device " USTACK_DEVICE "'",
                ENOENT};

    utsname system{};
    uname(&system);
    const std::string_view release = system.release;
    if (strverscmp(system.release, oldest_kernel) < 0)
        return {text("Linux {} is too old: the ustack module needs {} or later", release,
                     oldest_kernel),
                ENOTSUP};
    if (const std::string missing = missing_options(release); !missing.empty())
        return {text("the ustack module needs a kernel with{}", missing), ENOTSUP};
    if (demands_signatures())
        return {"the ustack module is not loaded, and " + explain_signature(), EKEYREJECTED};
    return {text("the ustack module is not loaded; run 'modprobe ustack' as root (if that finds "
                 "none, install ustack-dkms and linux-headers-{}), or use a guest through vm/run",
                 release),
            ENODEV};
}

} // namespace ustack::client
