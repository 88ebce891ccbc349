// SPDX-License-Identifier: GPL-2.0-only
// The offsets here are those of each version's headers.
#include "oracle/python.hpp"

#include "base/number.hpp"

#include <algorithm>
#include <ranges>
#include <set>

namespace ustack::oracle {
namespace {

constexpr std::size_t max_python_frames = 1 << 17;
constexpr std::size_t max_threads_remembered = 4096;
constexpr std::uint64_t max_searched_stack = 1 << 20;

struct PythonVersion {
    unsigned minor;
    // In a thread state.
    unsigned native_id, current;
    // In a frame. A free-threaded build of 3.14 or later has the owner four bytes further on.
    unsigned code, previous, owner;
    unsigned ascii_size;
};

constexpr PythonVersion python_versions[] = {
    {11, 160, 56, 32, 48, 68, 48}, {12, 144, 56, 0, 8, 70, 40}, {13, 160, 72, 0, 8, 70, 40},
    {14, 160, 72, 0, 8, 74, 40},   {15, 184, 72, 0, 8, 74, 40},
};
constexpr unsigned instruction_in_frame = 56;
constexpr unsigned copy_in_frame = 72;

// Goes through a location table entry by entry.
std::uint32_t line_in_table(std::string_view table, std::int64_t line, std::uint64_t position) {
    const auto byte = [&]() -> unsigned {
        const unsigned next = table.empty() ? 0 : static_cast<std::uint8_t>(table.front());
        table.remove_prefix(table.empty() ? 0 : 1);
        return next;
    };
    const auto number = [&] {
        std::int64_t value = 0;
        for (unsigned shift = 0, next = 64; next >= 64 && shift < 36; shift += 6) {
            next = byte();
            value += std::int64_t{next % 64} << shift;
        }
        return value;
    };
    for (std::uint64_t end = 0; !table.empty();) {
        const unsigned head = byte();
        const unsigned form = head / 8 % 16;
        if (form == 13 || form == 14) {
            const std::int64_t step = number();
            line += step % 2 == 0 ? step / 2 : -(step / 2);
        } else if (form >= 10 && form <= 12) {
            line += form - 10;
        }
        for (unsigned columns = form < 10    ? 1
                                : form < 13  ? 2
                                : form == 14 ? 3
                                             : 0;
             columns > 0; --columns)
            std::ignore = form == 14 ? number() : byte();
        if (end += head % 8 + 1; position < end)
            return form == 15 ? 0 : static_cast<std::uint32_t>(line);
    }
    return 0;
}

class Interpreter {
public:
    static std::optional<Interpreter> of(const Frame &frame, AddressSpace &space) {
        const auto code = frame.code_address();
        const auto version_at =
            code ? frame.mapping->image->find_variable("Py_Version") : std::nullopt;
        const auto type_at =
            version_at ? frame.mapping->image->find_variable("PyCode_Type") : std::nullopt;
        if (!code || !version_at || !type_at)
            return std::nullopt;
        const std::uint64_t bias =
            std::to_underlying(frame.address) - (frame.exact ? 0 : 1) - std::to_underlying(*code);
        const auto *version = std::ranges::find(
            python_versions, space.load(bias + *version_at).value_or(0) >> 16 & 0xff,
            &PythonVersion::minor);
        if (version == std::end(python_versions))
            return std::nullopt;
        return Interpreter(space, *version, bias + *type_at);
    }

    [[nodiscard]] bool is_state(std::uint64_t address, std::uint64_t id) const {
        if (address % 8 != 0 || address < 4096 || word(address + version_.native_id) != id)
            return false;
        // States are a doubly linked list, and follow their thread's id with its kernel's.
        const std::uint64_t next = word(address + 8);
        return (next == 0 || word(next) == address) && word(address + 16) != 0 &&
               word(address + version_.native_id - 8) > id;
    }

    // Adds each run under the address of the evaluator's variable. False if the list is not whole.
    bool add_runs(std::uint64_t state, std::map<std::uint64_t, PythonRun> &runs) const {
        std::uint64_t cframe = word(state + version_.current);
        std::uint64_t frame =
            version_.minor > 12 ? cframe : word(cframe + (version_.minor == 11 ? 8 : 0));
        PythonRun run;
        for (std::size_t count = 0; frame != 0 && count < max_python_frames; ++count) {
            const unsigned owner =
                space_->load<std::uint8_t>(frame + version_.owner + (has_copies() ? 4 : 0))
                    .value_or(0);
            if ((version_.minor == 11 || owner < 3) && !add_frame(frame, run))
                return false;
            if (version_.minor == 11 ? owner != 0 : owner == 3 && !run.empty()) {
                runs[version_.minor == 11 ? std::exchange(cframe, word(cframe + 16)) : frame] =
                    std::exchange(run, {});
            }
            frame = word(frame + version_.previous);
        }
        return frame == 0 && run.empty();
    }

private:
    Interpreter(AddressSpace &space, const PythonVersion &version, std::uint64_t code_type)
        : space_(&space), version_(version), code_type_(code_type) {
        constexpr std::uint64_t free_threaded_extra = 16, member_size = 40, max_members = 32;
        // An object's header is longer in a free-threaded build.
        extra_ = space.holds(word(code_type + 24), "code") ? 0 : free_threaded_extra;
        bytecode_ = word(code_type + extra_ + 32);
        const std::uint64_t members = word(code_type + extra_ + 240);
        for (std::uint64_t member = members;
             word(member) != 0 && member < members + max_members * member_size;
             member += member_size) {
            for (const auto &[name, offset] : {std::pair("co_qualname", &name_),
                                               {"co_filename", &file_},
                                               {"co_firstlineno", &first_line_},
                                               {"co_linetable", &lines_}}) {
                if (space.holds(word(member), name))
                    *offset = word(member + 16);
            }
        }
    }

    [[nodiscard]] std::uint64_t word(std::uint64_t address) const {
        return space_->load(address).value_or(0);
    }
    [[nodiscard]] bool has_copies() const { return extra_ != 0 && version_.minor >= 14; }

    [[nodiscard]] std::string bytes(std::uint64_t address, std::uint64_t size) const {
        std::string found(std::min<std::uint64_t>(size, USTACK_MAX_FUNCTION_LINES), '\0');
        return space_->read(address, std::as_writable_bytes(std::span(found))) ? found : "";
    }

    // Only one of ASCII, which needs no conversion. Any other is empty.
    [[nodiscard]] std::string ascii(std::uint64_t string) const {
        const std::uint64_t length = word(string + extra_ + 16);
        const std::string found = bytes(string + extra_ + version_.ascii_size, length + 1);
        const bool is_plain =
            found.find('\0') == length &&
            std::ranges::all_of(found, [](char letter) { return (letter & 0x80) == 0; });
        return is_plain ? found.substr(0, length) : "";
    }

    bool add_frame(std::uint64_t frame, PythonRun &run) const {
        const std::uint64_t code = word(frame + version_.code) / 8 * 8;
        if (word(code + extra_ + 8) != code_type_)
            return false;
        const auto first_line = space_->load<std::int32_t>(code + first_line_).value_or(0);
        std::uint64_t start = code + bytecode_;
        if (const std::uint32_t copy =
                has_copies() ? space_->load<std::uint32_t>(frame + copy_in_frame).value_or(0) : 0)
            start = word(word(start - 8) + 8 + 8 * std::uint64_t{copy});
        const std::uint64_t table = word(code + lines_) + extra_;
        const std::uint64_t position =
            (std::max(word(frame + instruction_in_frame), start) - start) / 2;
        PythonFrame found{ascii(word(code + name_)), ascii(word(code + file_)),
                          line_in_table(bytes(table + 32, word(table + 16)), first_line, position)};
        if (found.file != "__init__")
            run.push_back(std::move(found));
        return true;
    }

    AddressSpace *space_;
    PythonVersion version_;
    std::uint64_t code_type_;
    std::uint64_t extra_ = 0;
    std::uint64_t bytecode_ = 0;
    std::uint64_t name_ = 0;
    std::uint64_t file_ = 0;
    std::uint64_t first_line_ = 0;
    std::uint64_t lines_ = 0;
};

// As the thread's own PID namespace numbers it.
std::uint64_t own_thread_id(int tid) {
    const std::string status = read_file(text("/proc/{}/status", tid)).value_or("");
    const std::size_t end = status.find('\n', status.find("\nNSpid:") + 1);
    const std::size_t start = status.rfind('\t', end) + 1;
    return parse_number(std::string_view(status).substr(start, end - start), 10).value_or(0);
}

} // namespace

std::optional<std::vector<PythonRun>> PythonReader::read(int tid, const Stack &stack,
                                                         AddressSpace &space, bool anew) {
    std::optional<Interpreter> python;
    for (auto frame = stack.frames.begin(); !python && frame != stack.frames.end(); ++frame)
        python = Interpreter::of(*frame, space);
    if (!python)
        return std::nullopt;
    if (states_.size() > max_threads_remembered)
        states_.clear();

    const std::uint64_t id = own_thread_id(tid);
    auto candidates = std::ranges::to<std::set<std::uint64_t>>(states_[tid]);
    const std::uint64_t bottom = stack.frames.front().sp;
    for (std::uint64_t at = bottom;
         anew && at < stack.frames.back().sp && at - bottom < max_searched_stack; at += 8)
        candidates.insert(space.load(at).value_or(0));
    std::vector<std::uint64_t> &states = states_[tid] = {};
    std::map<std::uint64_t, PythonRun> runs;
    for (const std::uint64_t candidate : candidates) {
        if (!python->is_state(candidate, id))
            continue;
        states.push_back(candidate);
        if (!python->add_runs(candidate, runs))
            return std::nullopt;
    }
    if (states.empty())
        return std::nullopt;
    return std::ranges::to<std::vector>(std::views::values(runs));
}

} // namespace ustack::oracle
