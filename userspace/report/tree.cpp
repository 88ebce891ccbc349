// SPDX-License-Identifier: GPL-2.0-only
// The tree format: the hottest functions, then the call tree from either end.
#include "base/text.hpp"
#include "report/call_tree.hpp"

#include <algorithm>

namespace ustack::report {
namespace {

// One line of the tree, and the call tree nodes that it stands for.
struct Branch {
    // A node, and how much of the weight below it counts here.
    struct Part {
        Id node;
        std::uint64_t weight;
    };

    Id label = 0;
    std::uint64_t total = 0;
    std::uint64_t self = 0;
    std::vector<Part> parts;
};

class TreeWriter {
public:
    TreeWriter(Context &context, const CallTree &tree, Id event)
        : context_(context), tree_(tree), top_(tree.event_node(event)),
          whole_(static_cast<double>(std::max<std::uint64_t>(tree.nodes()[top_].total, 1))) {}

    Result<> write() {
        std::vector<Branch> functions = sampled_functions();
        if (context_.options.callers) {
            out() += "\n   Total     Self  Sampled functions and their callers\n";
            for (Branch &function : functions) {
                USTACK_TRY(write_branches(std::move(function)));
                out() += '\n';
            }
            return {};
        }

        out() += "\n   Total     Self  Sampled functions\n";
        for (const Branch &function : functions)
            USTACK_TRY(write_line(function, "", true));
        out() += "\n   Total     Self  Threads and their callees\n";
        for (Branch &thread : callees({.parts = {{top_, 0}}})) {
            USTACK_TRY(write_branches(std::move(thread)));
            out() += '\n';
        }
        return {};
    }

private:
    std::string &out() { return context_.output.buffer(); }

    [[nodiscard]] double percent(std::uint64_t weight) const {
        return 100 * static_cast<double>(weight) / whole_;
    }

    // Heaviest first, without those below the limit.
    [[nodiscard]] std::vector<Branch> ranked(std::vector<Branch> branches,
                                             std::uint64_t Branch::*weight) const {
        std::erase_if(branches, [&](const Branch &branch) {
            return branch.parts.empty() || percent(branch.*weight) < context_.options.percent_limit;
        });
        std::ranges::sort(branches, [&](const Branch &a, const Branch &b) {
            return std::tie(b.*weight, tree_.labels()[a.label].name, a.label) <
                   std::tie(a.*weight, tree_.labels()[b.label].name, b.label);
        });
        return branches;
    }

    // A recursive function's total counts only its outermost call.
    [[nodiscard]] std::vector<Branch> sampled_functions() const {
        std::vector<Branch> functions(tree_.labels().size());
        std::vector<std::uint32_t> active(functions.size());
        const auto enter = [&](Id id, std::size_t) {
            const CallTree::Node &node = tree_.nodes()[id];
            Branch &function = functions[node.label];
            function.label = node.label;
            function.self += node.self;
            if (active[node.label]++ == 0)
                function.total += node.total;
            if (node.self > 0)
                function.parts.push_back({id, node.self});
            return true;
        };
        tree_.visit(top_, enter, [&](Id id) { --active[tree_.nodes()[id].label]; });
        return ranked(std::move(functions), &Branch::self);
    }

    [[nodiscard]] std::vector<Branch> callees(const Branch &branch) const {
        std::vector<Branch> found;
        for (const Id id : tree_.children(branch.parts.front().node)) {
            const CallTree::Node &node = tree_.nodes()[id];
            found.push_back({node.label, node.total, node.self, {{id, node.total}}});
        }
        return ranked(std::move(found), &Branch::total);
    }

    [[nodiscard]] std::vector<Branch> callers(const Branch &branch) const {
        std::map<Id, Branch> by_label;
        for (const Branch::Part &part : branch.parts) {
            const Id parent = tree_.nodes()[part.node].parent;
            if (parent == top_)
                continue;
            Branch &caller = by_label[tree_.nodes()[parent].label];
            caller.total += part.weight;
            caller.parts.push_back({parent, part.weight});
        }
        std::vector<Branch> found;
        for (auto &[label, caller] : by_label) {
            caller.label = label;
            found.push_back(std::move(caller));
        }
        return ranked(std::move(found), &Branch::total);
    }

    Result<> write_line(const Branch &branch, std::string_view lines, bool with_self) {
        const Label &label = tree_.labels()[branch.label];
        std::string what = label.name;
        if (label.kind == Label::Kind::inlined)
            what += " (inlined)";
        if (label.kind == Label::Kind::kernel)
            what += " [k]";
        else if (!label.short_object().empty())
            what.append("  ").append(label.short_object());
        if (label.guessed)
            what += " [fp]";
        if (context_.options.verbose && label.origin != symbols::Origin::none)
            what.append(" [").append(name(label.origin)) += ']';
        out() +=
            text("{:7.2f}% {:>8}  {}{}\n", percent(branch.total),
                 with_self ? text("{:.2f}%", percent(branch.self)) : "", lines, printable(what));
        return context_.output.flush_if_full();
    }

    // An only branch is not indented, as in perf, so that deep stacks stay on the screen.
    Result<> write_branches(Branch first) {
        struct Pending {
            Branch branch;
            std::string own_lines;
            std::string lines_below;
        };
        std::vector<Pending> pending;
        pending.push_back({std::move(first), "", ""});
        for (bool is_first = true; !pending.empty(); is_first = false) {
            const Pending next = std::move(pending.back());
            pending.pop_back();
            const bool upward = context_.options.callers;
            USTACK_TRY(write_line(next.branch, next.own_lines, is_first || !upward));

            std::vector<Branch> below = upward ? callers(next.branch) : callees(next.branch);
            const bool forks = below.size() > 1 || is_first;
            for (auto branch = below.rbegin(); branch != below.rend(); ++branch) {
                const bool last = branch == below.rbegin();
                pending.push_back({std::move(*branch),
                                   next.lines_below + (!forks ? ""
                                                       : last ? "└ "
                                                              : "├ "),
                                   next.lines_below + (!forks ? ""
                                                       : last ? "  "
                                                              : "│ ")});
            }
        }
        return {};
    }

    Context &context_;
    const CallTree &tree_;
    Id top_;
    double whole_;
};

} // namespace

Result<> write_tree(Context &context) {
    const Totals totals = USTACK_TRY(sum_up(context));
    const CallTree tree(context, totals, CallTree::Unnamed::by_function);
    std::string &out = context.output.buffer();
    if (const recording::Info &info = context.profile.info; !info.command.empty())
        out += text("# {}\n",
                    printable(text("{} ({}, Linux {})", info.command, info.machine, info.kernel)));
    for (const std::string &caveat : context.caveats())
        out += text("# Warning: {}\n", printable(caveat));
    for (Id event = 0; event < totals.events.size(); ++event) {
        if (totals.events[event].samples + totals.events[event].idle_samples == 0)
            continue;
        out += text("# {}\n",
                    printable(describe(context.profile.events[event], totals.events[event])));
        if (totals.events[event].samples == 0)
            continue;
        if (context.options.percent_limit > 0)
            out += text("# Lines below {}% are left out; see --percent-limit.\n",
                        context.options.percent_limit);
        USTACK_TRY(TreeWriter(context, tree, event).write());
    }
    if (context.options.verbose)
        out += context.names.describe_objects();
    return {};
}

} // namespace ustack::report
