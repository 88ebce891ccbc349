# SPDX-License-Identifier: GPL-2.0-only
# From the output of `ustack verify -v`: the stack whose number of SFrame steps best fills a screen.
# Fails if no stack that agrees has such a step.

BEGIN { RS = ""; wanted = 12 }

/^agree in/ && (steps = gsub(/\[sframe\]/, "&")) > 0 {
    distance = (steps - wanted) ^ 2
    if (best == "" || distance < least) {
        least = distance
        best = substr($0, index($0, "\n") + 1)
    }
}

END {
    if (best == "")
        exit 1
    print best
}
