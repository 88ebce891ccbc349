// SPDX-License-Identifier: GPL-2.0-only
// The module's unwinding core, for C++.
#pragma once

#include <cstring>

extern "C" {
#include "core/flat.h"
#include "core/walk.h"
}
