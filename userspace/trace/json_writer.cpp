// SPDX-License-Identifier: GPL-2.0-only
// A trace as one JSON object for each call.
#include "trace/frame_cache.hpp"
#include "trace/writer.hpp"

namespace ustack::trace {
namespace {

std::string frame_and_comma(const symbols::NamedFrame &frame) {
    std::string json;
    symbols::append_json(json, frame);
    return json + ',';
}

class JsonWriter final : public Writer {
public:
    JsonWriter(std::string &out, const WriterOptions &options)
        : out_(out), decoder_(options.decoder), stacks_(options.stacks),
          frames_(options.names, frame_and_comma) {}

    void finished(const TracedCall &call, const client::Stack *stack) override {
        const ustack_call_record &record = call.record;
        append_decimal(out_ += R"({"time":)", record.time);
        append_decimal(out_ += R"(,"pid":)", record.pid);
        append_decimal(out_ += R"(,"tid":)", record.tid);
        append_json_string(out_ += R"(,"comm":)",
                           {record.comm, strnlen(record.comm, sizeof record.comm)});
        call.append_name(out_ += R"(,"syscall":")");
        decoder_.append_json(out_ += "\",", *call.call, call.invocation);
        out_ += R"(,"duration":)";
        if (const std::optional<std::uint64_t> duration = call.duration())
            append_decimal(out_, *duration);
        else
            out_ += "null";
        if (stacks_)
            append_stack(stack);
        out_ += "}\n";
    }

    void lost(const client::Lost &lost) override {
        append_decimal(out_ += R"({"time":)", lost.time);
        append_decimal(out_ += R"(,"lost":)", lost.events);
        append_decimal(out_ += R"(,"lost_stacks":)", lost.stacks);
        out_ += "}\n";
    }

private:
    void append_stack(const client::Stack *stack) {
        if (!stack) {
            out_ += R"(,"end":null,"frames":null)";
            return;
        }
        out_.append(R"(,"end":")").append(name(stack->end)).append(R"(","frames":[)");
        frames_.append(out_, *stack);
        if (out_.ends_with(','))
            out_.pop_back();
        out_ += ']';
    }

    std::string &out_;
    syscalls::Decoder decoder_;
    bool stacks_;
    FrameCache frames_;
};

} // namespace

std::unique_ptr<Writer> json_writer(std::string &out, const WriterOptions &options) {
    return std::make_unique<JsonWriter>(out, options);
}

} // namespace ustack::trace
