// SPDX-License-Identifier: GPL-2.0-only
// The html format: one offline page, with the call tree in it as JSON.
#include "base/text.hpp"
#include "page.hpp"
#include "report/call_tree.hpp"

#include <algorithm>

namespace ustack::report {
namespace {

// For each event. A browser opens this many in about a second; the lightest give way.
constexpr std::size_t max_nodes = 500'000;

// No "<" may remain, or the text could close the script element that holds it.
void append_text(std::string &out, std::string_view raw) {
    std::string quoted;
    append_json_string(quoted, printable(raw));
    for (const char c : quoted) {
        if (c == '<')
            out += "\\u003c";
        else
            out += c;
    }
}

void close_list(std::string &out) {
    if (out.ends_with(','))
        out.pop_back();
    out += ']';
}

std::string_view name(Label::Kind kind) {
    switch (kind) {
    case Label::Kind::event:
        return "event";
    case Label::Kind::thread:
        return "thread";
    case Label::Kind::cut:
        return "cut";
    case Label::Kind::function:
        return "function";
    case Label::Kind::inlined:
        return "inlined";
    case Label::Kind::kernel:
        return "kernel";
    }
    std::unreachable();
}

// The weight that a node must pass to be on the page.
std::uint64_t threshold(const CallTree &tree, Id top) {
    std::vector<std::uint64_t> weights;
    const auto enter = [&](Id node, std::size_t) {
        weights.push_back(tree.nodes()[node].total);
        return true;
    };
    tree.visit(top, enter, [](Id) {});
    if (weights.size() <= max_nodes)
        return 0;
    std::ranges::nth_element(weights, weights.begin() + max_nodes, std::greater{});
    return weights[max_nodes];
}

void append_event(std::string &out, const CallTree &tree, const recording::Event &event,
                  const EventTotal &total, Id top) {
    const std::uint64_t too_light = threshold(tree, top);
    const char *unit = total.counted                                ? "samples"
                       : event.unit == recording::Unit::occurrences ? "events"
                                                                    : "nanoseconds";
    append_text(out += R"({"summary":)",
                describe(event, total) +
                    (too_light > 0 ? "; the narrowest frames are left out" : ""));
    out += text(R"(,"unit":"{}","nodes":[)", unit);
    // Four numbers for each node, depth first.
    const auto append_node = [&](Id id, std::size_t depth) {
        const CallTree::Node &node = tree.nodes()[id];
        for (const std::uint64_t number :
             {std::uint64_t{node.label}, depth, node.total, node.self}) {
            append_decimal(out, number);
            out += ',';
        }
    };
    append_node(top, 0);
    const auto enter = [&](Id node, std::size_t depth) {
        const bool shown = tree.nodes()[node].total > too_light || !tree.label(node).is_code();
        if (shown)
            append_node(node, depth + 1);
        return shown;
    };
    tree.visit(top, enter, [](Id) {});
    close_list(out);
    out += "},";
}

void append_profile(std::string &out, Context &context, const Totals &totals,
                    const CallTree &tree) {
    append_text(out += R"({"title":)", context.profile.info.command);
    out += R"(,"caveats":[)";
    for (const std::string &caveat : context.caveats()) {
        append_text(out, caveat);
        out += ',';
    }
    close_list(out);
    out += R"(,"labels":[)";
    for (const Label &label : tree.labels()) {
        append_text(out += '[', label.name);
        append_text(out += ',', label.path);
        out.append(",\"")
            .append(name(label.kind))
            .append(label.guessed ? "\",true]," : "\",false],");
    }
    close_list(out);
    out += R"(,"events":[)";
    for (Id event = 0; event < totals.events.size(); ++event) {
        if (totals.events[event].samples > 0)
            append_event(out, tree, context.profile.events[event], totals.events[event],
                         tree.event_node(event));
    }
    close_list(out);
    out += '}';
}

} // namespace

Result<> write_html(Context &context) {
    const Totals totals = USTACK_TRY(sum_up(context));
    const CallTree tree(context, totals, CallTree::Unnamed::by_function);

    std::string &out = context.output.buffer();
    std::string_view rest = page::html;
    const auto copy_up_to = [&](std::string_view marker) {
        const std::size_t at = rest.find(marker);
        out += rest.substr(0, at);
        rest.remove_prefix(at + marker.size());
    };
    copy_up_to("{{css}}");
    out += page::css;
    copy_up_to("{{profile}}");
    append_profile(out, context, totals, tree);
    copy_up_to("{{js}}");
    (out += page::js) += rest;
    return {};
}

} // namespace ustack::report
