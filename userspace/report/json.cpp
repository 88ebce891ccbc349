// SPDX-License-Identifier: GPL-2.0-only
// The json format: one object for each sample. Each frame's text is made once.
#include "report/formats.hpp"

namespace ustack::report {
namespace {

class JsonWriter {
public:
    explicit JsonWriter(Context &context)
        : profile_(context.profile), names_(context.names), out_(context.output.buffer()),
          threads_(profile_.threads.size()), events_(profile_.events.size()),
          frames_(profile_.frames.size()) {}

    void write(const recording::Sample &sample) {
        append_decimal(out_ += R"({"time":)", sample.time);
        append_decimal(out_ += R"(,"cpu":)", sample.cpu);
        out_ +=
            threads_.get(sample.thread, [&] { return fields_of(profile_.threads[sample.thread]); });
        out_ += events_.get(sample.event, [&] { return fields_of(profile_.events[sample.event]); });
        append_decimal(out_ += R"(,"period":)", sample.period);
        if (sample.cookie == 0) {
            out_ += R"(,"cookie":null)";
        } else {
            append_hex(out_ += R"(,"cookie":"0x)", sample.cookie);
            out_ += '"';
        }
        out_ += sample.missing == recording::Missing::nothing ? R"(,"end":")"
                                                              : R"(,"end":null,"missing":")";
        out_ += sample.outcome();
        out_ += R"(","frames":[)";
        write_frames(sample.user_stack);
        out_ += R"(],"kernel_frames":[)";
        write_frames(sample.kernel_stack);
        out_ += sample.kernel_cut ? R"(],"kernel_cut":true})" : "]}";
        out_ += '\n';
    }

private:
    static std::string fields_of(const recording::Thread &thread) {
        std::string fields = text(R"(,"pid":{},"tid":{},"comm":)", thread.pid, thread.tid);
        append_json_string(fields, thread.comm);
        return fields;
    }

    static std::string fields_of(const recording::Event &event) {
        std::string fields = R"(,"event":)";
        append_json_string(fields, event.name);
        return fields;
    }

    void write_frames(Id stack) {
        profile_.walk(stack, [this](Id frame) {
            out_ += frames_.get(frame, [&] {
                scratch_.clear();
                symbols::append_json(scratch_, names_.get(frame));
                return scratch_ += ',';
            });
        });
        if (stack != recording::empty_stack)
            out_.pop_back();
    }

    const recording::Profile &profile_;
    FrameNames &names_;
    std::string &out_;
    TextCache threads_;
    TextCache events_;
    TextCache frames_;
    std::string scratch_;
};

} // namespace

Result<> write_json(Context &context) {
    JsonWriter writer(context);
    return context.for_each_sample([&](const recording::Sample &sample) {
        writer.write(sample);
        return context.output.flush_if_full();
    });
}

} // namespace ustack::report
