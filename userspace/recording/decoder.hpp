// SPDX-License-Identifier: GPL-2.0-only
// Decodes the messages in a recording's blocks, and checks every id. Internal to the library.
#pragma once

#include "recording/profile.hpp"

namespace ustack::recording {

class Decoder {
public:
    explicit Decoder(std::size_t max_table_bytes) : budget_(max_table_bytes) {}

    [[nodiscard]] const Profile &profile() const { return profile_; }

    // What precedes an error stays in the tables. Its code is EFBIG if they grew past their limit.
    [[nodiscard]] Result<> decode_tables(std::string_view message);
    // Replaces the contents of `samples`.
    [[nodiscard]] Result<> decode_samples(std::string_view message,
                                          std::vector<Sample> &samples) const;

private:
    void charge(std::size_t bytes);
    void add_object(std::string_view message);
    void add_frame(std::string_view message);
    void add_stacks(std::string_view run);
    void add_name(std::string_view message);
    void add_layout(std::string_view message);
    void add_note(std::string_view message);

    Profile profile_;
    // Of each stack.
    std::vector<std::uint16_t> depths_{0};
    std::vector<std::uint16_t> layout_sizes_{0};
    std::size_t budget_;
};

} // namespace ustack::recording
