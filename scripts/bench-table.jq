# SPDX-License-Identifier: GPL-2.0-only
# Comparisons as a Markdown table with aligned columns.

def short: if . >= 100 then round elif . >= 1 then . * 100 | round / 100 else . * 1000 | round / 1000 end;

def verdict: if .target then "\(.target | short)\(if .met then "" else " MISSED" end)" else "" end;

[["Where", "Work", "Peer", "Unit", "ustack", "Peer's", "Ratio", "Target"]]
+ map([.place, .work, .peer, .unit, (.ours, .theirs, .ratio | short | tostring), verdict])
| (transpose | map(map(length) | max)) as $widths
| .[:1] + [$widths | map("-" * .)] + .[1:]
| .[]
| [., $widths] | transpose | map(.[0] + (" " * (.[1] - (.[0] | length)) // ""))
| "| \(join(" | ")) |"
