# SPDX-License-Identifier: GPL-2.0-only
# The client library: sessions on /dev/ustack.
ustack_library(client USES base)
target_compile_definitions(ustack_client PRIVATE USTACK_KERNEL_OPTIONS="${USTACK_KERNEL_OPTIONS}")
