// SPDX-License-Identifier: GPL-2.0-only
// The functions that a JIT compiler logs in jit-PID.dump, each with the time at which it was made.
#pragma once

#include "symbols/jit_file.hpp"

#include <deque>
#include <functional>
#include <map>
#include <unordered_map>

namespace ustack::symbols {

class JitDump {
public:
    // Short at the end of the file.
    using Read = std::function<Result<std::string>(std::uint64_t start, std::size_t size)>;

    // Records from before `process_start` are an earlier process's.
    explicit JitDump(std::uint64_t process_start) : process_start_(process_start) {}

    // Takes the whole records that have been added to a file of `size` bytes, until it has read
    // `most`. After an error it takes no more.
    [[nodiscard]] Result<> read_on(const Read &read, std::uint64_t size, std::size_t most);

    // In the order of the file. They never move.
    [[nodiscard]] const std::deque<JitFunction> &functions() const { return functions_; }
    // All that have covered the byte, in that order.
    [[nodiscard]] std::vector<const JitFunction *> history(std::uint64_t address) const;
    [[nodiscard]] const JitFunction *find(std::uint64_t address, std::uint64_t time) const;

private:
    [[nodiscard]] Result<> read_header(std::string_view bytes);
    [[nodiscard]] Result<> add_record(std::string_view bytes);
    [[nodiscard]] Result<> add(JitFunction function);
    // Returns whether any of the range was covered before.
    bool cover(std::uint64_t start, std::uint64_t end);

    std::uint64_t process_start_;
    std::uint64_t position_ = 0;
    bool is_damaged_ = false;
    bool has_times_ = true;
    std::deque<JitFunction> functions_;
    std::unordered_map<std::uint64_t, std::vector<const JitFunction *>> by_page_;
    std::size_t pages_listed_ = 0;
    // Disjoint ranges, as ends by start. Only of a dump without times.
    std::map<std::uint64_t, std::uint64_t> covered_;
};

} // namespace ustack::symbols
