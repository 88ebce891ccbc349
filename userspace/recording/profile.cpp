// SPDX-License-Identifier: GPL-2.0-only
// How users spell the reasons for a missing stack.
#include "recording/profile.hpp"

namespace ustack::recording {

std::string_view name(Missing missing) {
    switch (missing) {
    case Missing::nothing:
        return "nothing";
    case Missing::lost:
        return "lost";
    case Missing::refused:
        return "refused";
    case Missing::kernel_thread:
        return "kernel-thread";
    }
    return "unknown";
}

} // namespace ustack::recording
