// SPDX-License-Identifier: GPL-2.0-only
// Fetches files by build ID from the servers in DEBUGINFOD_URLS.
#pragma once

#include "base/error.hpp"

namespace ustack::symbols {

enum class Artifact { executable, debug_file };

[[nodiscard]] bool debuginfod_configured();

// The path of the copy in the client's cache. The code is ENOENT if no server has the file.
[[nodiscard]] Result<std::string> fetch_from_debuginfod(Artifact artifact,
                                                        const std::string &build_id);

} // namespace ustack::symbols
