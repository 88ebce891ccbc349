# SPDX-License-Identifier: GPL-2.0-only
ustack_library(tables USES base core elf symbols)
