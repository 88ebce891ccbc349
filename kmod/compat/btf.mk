# SPDX-License-Identifier: GPL-2.0-only
# Gives the module BTF where the kernel's headers come without vmlinux.
#
# kbuild then says that it skips BTF, and BPF programs could use neither the kfunc nor the
# tracepoint. So ustack.o gets it here, and the last link keeps it. It must be made against the
# BTF of the very kernel that will load it: USTACK_BASE_BTF, or else the running one's.

ifeq ($(CONFIG_DEBUG_INFO_BTF_MODULES)$(wildcard $(objtree)/vmlinux),y)
quiet_cmd_base_btf = BTF [M] $<
      cmd_base_btf = $(CONFIG_SHELL) $(src)/compat/add-btf $< '$(USTACK_BASE_BTF)' && touch $@

always-y += btf.stamp
$(obj)/btf.stamp: $(obj)/ustack.o FORCE
	$(call if_changed,base_btf)
endif

clean-files += btf.stamp
