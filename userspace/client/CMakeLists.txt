# SPDX-License-Identifier: GPL-2.0-only
# The client library: sessions on /dev/ustack.
ustack_library(client USES base)
