// SPDX-License-Identifier: GPL-2.0-only
// The out-of-line parts of making errors.
#include "base/error.hpp"

#include <system_error>

namespace ustack {

std::string format_arguments(std::string_view pattern, std::format_args arguments) {
    return std::vformat(pattern, arguments);
}

std::unexpected<Error> fail_with_code(int code, std::string_view what) {
    return std::unexpected(
        Error{text("{}: {}", what, std::generic_category().message(code)), code});
}

} // namespace ustack
