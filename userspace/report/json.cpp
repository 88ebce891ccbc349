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
          frames_(profile_.frames.size()), bases_(profile_) {}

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
        out_ += sample.idle ? R"(","idle":true,"frames":[)" : R"(","frames":[)";
        bases_.select(sample.layout);
        write_frames(sample.user_stack);
        out_ += R"(],"kernel_frames":[)";
        write_frames(sample.kernel_stack);
        out_ += sample.kernel_cut ? R"(],"kernel_cut":true})" : "]}";
        out_ += '\n';
    }

private:
    // As it was last written, with its object at `base`.
    struct FrameText {
        std::string text;
        std::uint64_t base = 0;
    };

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

    const std::string &text_of(Id id) {
        const recording::Frame &frame = profile_.frames[id];
        const std::uint64_t base = bases_.of(frame.object);
        FrameText &known = frames_[id];
        if (known.text.empty()) {
            symbols::NamedFrame named = names_.get(id);
            named.address = RuntimeAddress{base + frame.address};
            scratch_.clear();
            symbols::append_json(scratch_, named);
            known = {scratch_ += ',', base};
        } else if (std::exchange(known.base, base) != base) {
            // The address is the first field, and all that differs between processes.
            const std::size_t digits = known.text.find("0x") + 2;
            scratch_.clear();
            append_hex(scratch_, base + frame.address);
            known.text.replace(digits, known.text.find('"', digits) - digits, scratch_);
        }
        return known.text;
    }

    void write_frames(Id stack) {
        profile_.walk(stack, [this](Id frame) { out_ += text_of(frame); });
        if (stack != recording::empty_stack)
            out_.pop_back();
    }

    const recording::Profile &profile_;
    FrameNames &names_;
    std::string &out_;
    TextCache threads_;
    TextCache events_;
    std::vector<FrameText> frames_;
    recording::Bases bases_;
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
