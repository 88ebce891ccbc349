// SPDX-License-Identifier: GPL-2.0-only
// Demangles through libiberty's callback interfaces, which let us bound the output.
#include "symbols/demangle.hpp"

#define HAVE_DECL_BASENAME 1 // or libiberty.h declares one that clashes with glibc's
#include <libiberty/demangle.h>

#include <csetjmp>

namespace ustack::symbols {
namespace {

struct Output {
    std::string text;
    std::jmp_buf too_long;
};

// The demanglers have no way to be told to stop, and exceptions must not cross them.
void append(const char *piece, size_t size, void *opaque) noexcept {
    auto *output = static_cast<Output *>(opaque);
    if (output->text.size() + size > max_demangled_size)
        std::longjmp(output->too_long, 1);
    output->text.append(piece, size);
}

[[gnu::noinline]] bool demangle(const char *mangled, Output &output) {
    if (setjmp(output.too_long) != 0)
        return false;
    // Rust's older names are also valid C++ names, so Rust goes first.
    if (rust_demangle_callback(mangled, DMGL_PARAMS, append, &output) != 0)
        return true;
    output.text.clear();
    return cplus_demangle_v3_callback(mangled, DMGL_PARAMS | DMGL_ANSI, append, &output) != 0;
}

} // namespace

void set_symbol(Function &function, std::string_view linkage_name) {
    if (linkage_name.starts_with("_Z") || linkage_name.starts_with("_R")) {
        const std::string mangled(linkage_name.substr(0, linkage_name.find('@')));
        Output output;
        if (demangle(mangled.c_str(), output)) {
            function.symbol = std::move(output.text.append(linkage_name.substr(mangled.size())));
            function.linkage_name = linkage_name;
            return;
        }
    }
    function.symbol = linkage_name;
}

} // namespace ustack::symbols
