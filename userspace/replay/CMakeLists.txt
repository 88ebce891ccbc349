# SPDX-License-Identifier: GPL-2.0-only
ustack_library(replay USES base tables PACKAGES libzstd)
