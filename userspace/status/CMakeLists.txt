# SPDX-License-Identifier: GPL-2.0-only
# What `ustack status` prints.
ustack_library(status USES client)
