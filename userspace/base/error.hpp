// SPDX-License-Identifier: GPL-2.0-only
// The one error type, and the ways to make and pass one.
#pragma once

#include <cerrno>
#include <expected>
#include <format>
#include <string>
#include <string_view>
#include <utility>

namespace ustack {

struct Error {
    // Names the object, the cause and, where there is one, the remedy.
    std::string message;
    // The errno behind it, or 0.
    int code = 0;
};

template <typename T = void>
using Result = std::expected<T, Error>;

// std::vformat, out of line: instantiating it costs a second in each file.
[[nodiscard]] std::string format_arguments(std::string_view pattern, std::format_args arguments);

// Use this in place of std::format.
template <typename... Args>
[[nodiscard]] std::string text(std::format_string<const Args &...> pattern, const Args &...args) {
    return format_arguments(pattern.get(), std::make_format_args(args...));
}

template <typename... Args>
[[nodiscard]] std::unexpected<Error> fail(std::format_string<const Args &...> pattern,
                                          const Args &...args) {
    return std::unexpected(Error{text(pattern, args...)});
}

// "WHAT: the text for `code`".
[[nodiscard]] std::unexpected<Error> fail_with_code(int code, std::string_view what);

// As fail(), with errno's text appended.
template <typename... Args>
[[nodiscard]] std::unexpected<Error> fail_errno(std::format_string<const Args &...> pattern,
                                                const Args &...args) {
    const int code = errno;
    return fail_with_code(code, text(pattern, args...));
}

} // namespace ustack

// Yields a Result's value, or returns its error from the enclosing function.
#define USTACK_TRY(...)                                                                            \
    ({                                                                                             \
        auto ustack_tried = (__VA_ARGS__);                                                         \
        if (!ustack_tried)                                                                         \
            return std::unexpected(std::move(ustack_tried).error());                               \
        *std::move(ustack_tried);                                                                  \
    })
