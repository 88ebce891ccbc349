# SPDX-License-Identifier: GPL-2.0-only
ustack_library(trace USES base client process symbols syscalls)
