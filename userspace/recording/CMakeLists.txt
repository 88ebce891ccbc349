# SPDX-License-Identifier: GPL-2.0-only
ustack_library(recording USES base symbols PACKAGES libzstd)
