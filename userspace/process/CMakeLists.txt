# SPDX-License-Identifier: GPL-2.0-only
# What the commands that watch processes share.
ustack_library(process USES base client)
