# SPDX-License-Identifier: GPL-2.0-only
ustack_library(elf USES base PACKAGES libelf)
