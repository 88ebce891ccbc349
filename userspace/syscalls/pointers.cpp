// SPDX-License-Identifier: GPL-2.0-only
// Prints what pointers lead to. Every length here is the traced program's own claim.
#include "syscalls/printer.hpp"

#include <sys/socket.h>

#include <algorithm>

namespace ustack::syscalls {
namespace {

using Source = Length::Source;

constexpr std::uint64_t unlimited = ~0ULL;
constexpr std::uint64_t long_size = sizeof(std::uint64_t);
const Type int_type{.size = sizeof(int), .is_signed = true};

bool was_written(Direction direction, std::int64_t result) {
    switch (direction) {
    case Direction::out_if_positive:
        return result > 0;
    case Direction::out_if_interrupted:
        return is_error(result) && (result == -EINTR || error_name(-result).internal);
    default:
        return !is_error(result);
    }
}

// A struct of which the program gave only the start.
std::string padded(std::string_view start, const Type &type) {
    std::string whole(start);
    whole.resize(type.size);
    return whole;
}

} // namespace

void Printer::parameter(std::size_t index, Moment moment) {
    const Field &field = setting_.call.parameters[index];
    const Invocation &invocation = setting_.invocation;
    const std::uint64_t raw = invocation.arguments[index];
    if (!field.target.followed())
        return number({raw, field.type->size * 8, field.type->is_signed},
                      field.format ? *field.format : *field.type->format);

    after_ = moment == Moment::after;
    if (after_ && !(invocation.result && was_written(field.target.direction, *invocation.result)))
        return address(raw);
    if (after_)
        memory_ = {invocation.at_exit, {}};
    else
        memory_ = {invocation.at_entry,
                   field.target.direction == Direction::in ? invocation.late : ""};
    received_ = invocation.result.value_or(0);
    pointer(field, raw, {});
}

std::uint64_t Printer::argument(std::size_t index) const {
    const Type &type = *setting_.call.parameters.at(index).type;
    return setting_.invocation.arguments[index] & Number{.width = type.size * 8}.mask();
}

// None if it lies in memory that could not be read.
std::optional<std::uint64_t> Printer::length(const Target &target, Span owner) {
    const Length &length = target.length;
    switch (length.source) {
    case Source::none:
        return unlimited;
    case Source::constant:
        return length.index;
    case Source::argument:
        return argument(length.index);
    case Source::result:
        return std::min<std::uint64_t>(setting_.invocation.result.value_or(0),
                                       argument(length.index));
    case Source::pointed:
    case Source::member:
        break;
    }

    const Span now = length.source == Source::member ? owner.part(length.index)
                                                     : memory_.at(argument(length.index));
    if (now.bytes.size() < length.size)
        return std::nullopt;
    std::uint64_t size = load_number(now, 0, length.size);
    if (!after_)
        return size;
    // A call reports the room that it needed, which may be more than it was given.
    const Span before = Memory{setting_.invocation.at_entry, {}}.at(now.address);
    if (before.bytes.size() >= length.size)
        size = std::min(size, load_number(before, 0, length.size));
    if (target.shape == Shape::bytes) {
        size = std::min(size, received_);
        received_ -= size;
    }
    return size;
}

void Printer::pointer(const Field &field, std::uint64_t where, Span owner) {
    if (where == 0 || (field.target.shape == Shape::environment && !setting_.limits.everything))
        return address(where);

    const std::optional<std::uint64_t> extent = length(field.target, owner);
    const unsigned nesting = std::exchange(nesting_, 0);
    if (!extent || !pointee(field, memory_.at(where), *extent)) {
        unreadable_ |= extent != 0;
        address(where);
    }
    nesting_ = nesting;
}

bool Printer::pointee(const Field &field, Span span, std::uint64_t length) {
    const std::uint64_t limit = setting_.limits.string_size;
    const std::uint64_t known_bits = span.bytes.size() / long_size * 64;
    switch (field.target.shape) {
    case Shape::object:
        return object(field, span, length);
    case Shape::array:
        return items(field, span, length);
    case Shape::string:
        return string(span, limit);
    case Shape::path:
        return string(span, Limits::path_size);
    case Shape::strings:
    case Shape::environment:
        return strings(span);
    case Shape::cpu_set:
        length = std::min(length / long_size, unlimited / 64) * 64;
        [[fallthrough]];
    case Shape::descriptor_set:
        if (length > 0 && known_bits == 0)
            return false;
        bit_set(span.bytes, std::min(length, known_bits), length > known_bits);
        return true;
    case Shape::option:
        if (length != int_type.size || span.bytes.size() < length)
            return bytes(span, length, limit, false);
        return object({.target = {.type = &int_type}}, span, length);
    case Shape::bytes:
        return bytes(span, length, limit, false);
    case Shape::path_bytes:
        return bytes(span, length, Limits::path_size, true);
    case Shape::socket_address:
        return socket_address(span, length);
    case Shape::directory_entries:
    case Shape::control_messages:
        return chain(field.target, span, length);
    default:
        return false;
    }
}

bool Printer::object(const Field &field, Span span, std::uint64_t size) {
    const Type &type = *field.target.type;
    size = std::min<std::uint64_t>(size, type.size);
    if (type.own_size.source != Source::none) {
        const std::uint64_t own = load_number(span, type.own_size.index, type.own_size.size);
        if (own >= type.own_size.index + type.own_size.size)
            size = std::min(size, own);
    }
    if (size == 0 || span.bytes.size() < size)
        return false;

    const bool brackets = type.is_number() && !setting_.json;
    out_ += brackets ? "[" : "";
    if (size == type.size)
        value(type, field.format, span.part(0, size));
    else
        value(type, field.format, {span.address, padded(span.part(0, size).bytes, type)});
    out_ += brackets ? "]" : "";
    return true;
}

bool Printer::items(const Field &field, Span span, std::uint64_t count) {
    const Type &type = *field.target.type;
    const bool fixed = field.target.length.source == Source::constant;
    const std::uint64_t wanted =
        fixed ? count : std::min<std::uint64_t>(count, setting_.limits.items());
    const std::uint64_t shown = std::min<std::uint64_t>(wanted, span.bytes.size() / type.size);
    if (shown == 0 && wanted > 0)
        return false;
    array(type, field.format, span.part(0, shown * type.size), shown < count);
    return true;
}

bool Printer::string(Span span, std::uint64_t limit) {
    if (span.bytes.empty())
        return false;
    const std::uint64_t size = span.bytes.find('\0');
    quoted(span.bytes.substr(0, std::min(size, limit)), size > limit, true);
    return true;
}

bool Printer::strings(Span span) {
    if (span.bytes.size() < long_size)
        return false;
    const Field item{.target = {Shape::string}};
    List list;
    out_ += '[';
    std::uint64_t at = 0;
    const auto known = [&] { return at + long_size <= span.bytes.size(); };
    for (; known() && at / long_size < setting_.limits.items() &&
           load_number(span, at, long_size) != 0;
         at += long_size) {
        next(list);
        pointer(item, load_number(span, at, long_size), {});
    }
    close_array(list, !known() || load_number(span, at, long_size) != 0);
    return true;
}

bool Printer::bytes(Span span, std::uint64_t size, std::uint64_t limit, bool is_text) {
    const std::uint64_t wanted = std::min(size, limit);
    if (wanted > 0 && span.bytes.empty())
        return false;
    const std::string_view shown = span.bytes.substr(0, wanted);
    quoted(shown, shown.size() < size, is_text);
    return true;
}

bool Printer::socket_address(Span span, std::uint64_t size) {
    constexpr std::size_t family_size = sizeof(sa_family_t);
    size = std::min<std::uint64_t>(size, sizeof(sockaddr_storage));
    if (size < family_size || span.bytes.size() < size)
        return false;

    const auto &types = setting_.machine.socket_addresses;
    const std::uint64_t family = load_number(span, 0, family_size);
    const Type *type = family < types.size() && types[family] ? types[family] : types[AF_UNSPEC];
    if (!type)
        return false;
    std::string_view given = span.bytes.substr(0, size);
    // A path ends at its terminator. An abstract name starts with one, and may hold more.
    if (const std::size_t end = given.find('\0', family_size);
        family == AF_UNIX && end > family_size)
        given = given.substr(0, end);
    value(*type, nullptr, {span.address, padded(given, *type)});
    return true;
}

void Printer::control_data(const Type &type, Span header, Span data) {
    const auto is = [&](std::string_view name, std::uint64_t wanted) {
        const Field *field = type.member(name);
        return field && load_field(*field, header).bits == wanted;
    };
    const std::uint64_t limit = setting_.limits.string_size;
    if (is("cmsg_level", SOL_SOCKET) &&
        (is("cmsg_type", SCM_RIGHTS) || is("cmsg_type", SCM_CREDENTIALS)))
        array(int_type, nullptr, data.part(0, data.bytes.size() / sizeof(int) * sizeof(int)),
              false);
    else
        quoted(data.bytes.substr(0, limit), data.bytes.size() > limit, false);
}

// Records that each give their own length, and end in data.
bool Printer::chain(const Target &target, Span span, std::uint64_t size) {
    const Type &type = *target.type;
    const bool is_directory = target.shape == Shape::directory_entries;
    const Field *own_length = type.member(is_directory ? "d_reclen" : "cmsg_len");
    const Field *name = type.member("d_name");
    if (!own_length || (size > 0 && span.bytes.empty()))
        return false;
    const std::uint64_t data_at = name ? name->bit_offset / 8 : type.size;

    span = span.part(0, size);
    List list;
    out_ += '[';
    std::uint64_t at = 0;
    for (std::uint32_t count = 0; count < setting_.limits.items(); ++count) {
        const Span rest = span.part(at);
        if (rest.bytes.size() < type.size)
            break;
        const std::uint64_t length = load_field(*own_length, rest).bits;
        if (length < type.size || length > rest.bytes.size())
            break;
        const Span data = rest.part(data_at, length - data_at);
        List fields;
        next(list);
        out_ += '{';
        members(fields, type, rest.part(0, type.size));
        key(fields, is_directory ? "d_name" : "cmsg_data");
        if (is_directory)
            quoted(data.bytes.substr(0, data.bytes.find('\0')), false, true);
        else
            control_data(type, rest, data);
        close_record(fields);
        at += (length + long_size - 1) / long_size * long_size;
    }
    close_array(list, at < size);
    return true;
}

} // namespace ustack::syscalls
