# SPDX-License-Identifier: GPL-2.0-only
# From the output of some runs of `ustack verify --json`: whether all is well, then a table's row.

# Debian's libraries have no SFrame, nor have the start-up files that it links into each program.
def is_debians:
    (.path | test("\\.so\\.|vdso"))
    or (.symbol // "_start" | test("^(_start|_init|_fini|frame_dummy|__do_global_dtors_aux)$|_tm_clones$"));

map(select(has("stacks")))
| (map(.agree) | add) as $agree
| (map(.mismatches) | add) as $mismatches
| all(.[].stops[]; .end == "no-rule" and is_debians) as $reach_libraries
| [
    $mismatches == 0 and all(.command_status == 0)
        and ($sources != "sframe" or ($agree >= $fewest and $reach_libraries)),
    (map(.stacks) | add), $agree, $mismatches,
    (map(.ends | to_entries[]) | group_by(.key) | map("\(.[0].key) \(map(.value) | add)") | join(", "))
]
| @tsv
