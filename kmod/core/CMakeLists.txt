# SPDX-License-Identifier: GPL-2.0-only
# The core for user space. Kbuild compiles the same files into the module.
ustack_library(core)
