# SPDX-License-Identifier: GPL-2.0-only
# From the output of some runs of `ustack verify --json`: whether all is well, then a table's row.
map(select(has("stacks")))
| (map(.agree) | add) as $agree
| (map(.mismatches) | add) as $mismatches
| all(.[].stops[]; .end == "no-rule" and (.path | test("\\.so\\.|vdso"))) as $reach_libraries
| [
    $mismatches == 0 and all(.command_status == 0)
        and ($sources != "sframe" or ($agree >= $fewest and $reach_libraries)),
    (map(.stacks) | add), $agree, $mismatches,
    (map(.ends | to_entries[]) | group_by(.key) | map("\(.[0].key) \(map(.value) | add)") | join(", "))
]
| @tsv
