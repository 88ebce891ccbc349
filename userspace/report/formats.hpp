// SPDX-License-Identifier: GPL-2.0-only
// What each format is given, and the formats. Internal to the library.
#pragma once

#include "base/output.hpp"
#include "report/frame_names.hpp"
#include "report/report.hpp"

namespace ustack::report {

struct Context {
    const Options &options;
    const recording::Profile &profile;
    FrameNames &names;
    Output &output;
    // Goes through the samples that pass the filter.
    std::function<Result<>(const std::function<Result<>(const recording::Sample &)> &)>
        for_each_sample;
    // What the reader must know about absent samples. Complete after for_each_sample().
    std::function<std::vector<std::string>()> caveats;
};

[[nodiscard]] Result<> write_tree(Context &context);
[[nodiscard]] Result<> write_json(Context &context);
[[nodiscard]] Result<> write_folded(Context &context);
[[nodiscard]] Result<> write_script(Context &context);
[[nodiscard]] Result<> write_pprof(Context &context);
[[nodiscard]] Result<> write_html(Context &context);

// Stands in every format where a cut stack's outer frames would be.
[[nodiscard]] std::string cut_marker(const recording::Sample &sample);
// Stands between the user frames and what there is of the kernel's.
constexpr const char *kernel_cut_marker = "[cut: kernel]";

// Text for each id of a table, made on first use.
class TextCache {
public:
    explicit TextCache(std::size_t size) : texts_(size) {}

    const std::string &get(Id id, auto &&make) {
        if (texts_[id].empty())
            texts_[id] = make();
        return texts_[id];
    }

private:
    std::vector<std::string> texts_;
};

} // namespace ustack::report
