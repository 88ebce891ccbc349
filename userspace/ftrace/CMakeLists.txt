# SPDX-License-Identifier: GPL-2.0-only
ustack_library(ftrace USES base recording PACKAGES libzstd zlib)
