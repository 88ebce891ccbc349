# SPDX-License-Identifier: GPL-2.0-only
# The module's stacks against the oracle, the programs' own chains and a shadow stack.
ustack_guest_suite(unwind USES elf verify)
add_dependencies(guest_unwind programs)
