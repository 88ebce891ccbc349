// SPDX-License-Identifier: GPL-2.0-only
// Work for Duktape: recursion, JSON, regular expressions and sorting.
function tree(depth) {
    return depth === 0 ? "leaf" : {depth: depth, children: [tree(depth - 1), tree(depth - 1)]};
}
var text = JSON.stringify(JSON.parse(JSON.stringify(tree(6))));
text.match(/[a-z]+/g).sort(function (a, b) { return a < b ? -1 : a > b ? 1 : 0; });
