// SPDX-License-Identifier: GPL-2.0-only
// Why there is no /dev/ustack.
#pragma once

#include "base/error.hpp"

namespace ustack::client {

// With one of the codes that open_device() lists.
[[nodiscard]] Error explain_absence();

} // namespace ustack::client
