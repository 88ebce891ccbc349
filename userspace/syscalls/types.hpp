// SPDX-License-Identifier: GPL-2.0-only
// Types from BTF.
#pragma once

#include "base/error.hpp"
#include "syscalls/type.hpp"

#include <deque>
#include <memory>
#include <unordered_map>

struct btf;
struct btf_type;

namespace ustack::syscalls {

struct FreeBtf {
    void operator()(btf *handle) const;
};
using Btf = std::unique_ptr<btf, FreeBtf>;

[[nodiscard]] Result<Btf> load_kernel_btf();

// Owns every type that it hands out.
class Types {
public:
    // With a null `source`, only C's own integers are known.
    explicit Types(Btf source);
    Types(const Types &) = delete;
    Types &operator=(const Types &) = delete;

    [[nodiscard]] bool has_btf() const { return btf_ != nullptr; }
    [[nodiscard]] const Machine &machine() const { return machine_; }

    // As C spells it: "struct stat", "pid_t", "unsigned long". Null if unknown.
    [[nodiscard]] const Type *find(std::string_view name);
    // From a declaration such as "const struct iovec * vec". A pointer to an unknown type is
    // not followed, and a value of one is a long.
    [[nodiscard]] Field parameter(std::string_view declaration, const Hint &hint = {});

private:
    struct Enumeration {
        std::vector<Constant> constants;
        Format format;
    };
    using Id = std::uint32_t;

    [[nodiscard]] Id id_of(std::string_view name) const;
    [[nodiscard]] const Type *convert(Id id);
    [[nodiscard]] const Type *convert_typedef(const btf_type &source);
    [[nodiscard]] const Type *convert_enumeration(const btf_type &source);
    [[nodiscard]] const Type *convert_record(const btf_type &source);
    void apply_hints(Type &type, const btf_type &source);
    [[nodiscard]] const Type *pointee_of(Id pointer);
    [[nodiscard]] Target target(const Hint &hint, const Type *pointee, bool is_const);
    [[nodiscard]] const Type *keep(Type type);

    Btf btf_;
    Machine machine_;
    std::unordered_map<std::string_view, Id> tags_;
    std::unordered_map<std::string_view, Id> typedefs_;
    std::unordered_map<Id, const Type *> converted_;
    std::deque<Type> types_;
    std::deque<Enumeration> enumerations_;
};

} // namespace ustack::syscalls
