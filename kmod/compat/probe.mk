# SPDX-License-Identifier: GPL-2.0-only
# Finds out what the target kernel offers, and writes compat/features.h.
#
# Stable updates backport interfaces, so version numbers say little. Instead
# USTACK_HAVE_NAME is defined if probes/name.c compiles, and
# USTACK_EXPORTS_NAME if the kernel exports the symbol.

ustack-probes := $(wildcard $(src)/compat/probes/*.c)
ustack-results := $(patsubst $(src)/%.c,$(obj)/%.probe,$(ustack-probes))
ustack-optional-symbols := task_work_add lock_vma_under_rcu perf_allow_kernel

ustack-upper = $$(echo $(1) | tr a-z A-Z)

ustack-compile = $(CC) $(NOSTDINC_FLAGS) $(LINUXINCLUDE) $(KBUILD_CPPFLAGS) $(KBUILD_CFLAGS) \
	-include $(srctree)/include/linux/compiler_types.h -DMODULE \
	-DKBUILD_MODNAME='"probe"' -DKBUILD_BASENAME='"probe"' -Wno-error \
	-Werror=implicit-function-declaration -Werror=incompatible-pointer-types -fsyntax-only

# A probe whose very includes fail says nothing about the kernel, and stops the build.
quiet_cmd_probe = PROBE   $*
      cmd_probe = mkdir -p $(@D); \
	if $(ustack-compile) $< 2>$@.log; then \
		echo "$(pound)define USTACK_HAVE_$(call ustack-upper,$*) 1"; \
	else \
		grep '^$(pound)include' $< | $(ustack-compile) -x c -; \
	fi >$@

$(obj)/compat/probes/%.probe: $(src)/compat/probes/%.c $(objtree)/Module.symvers
	$(call cmd,probe)

quiet_cmd_features = GEN     $@
      cmd_features = { cat $(ustack-results); \
	for symbol in $(ustack-optional-symbols); do \
		if grep -qw $$symbol $(objtree)/Module.symvers; then \
			echo "$(pound)define USTACK_EXPORTS_$(call ustack-upper,$$symbol) 1"; \
		fi; \
	done; } >$@

$(obj)/compat/features.h: $(ustack-results) $(src)/compat/probe.mk
	$(call cmd,features)

clean-files += compat/features.h compat/probes/*.probe compat/probes/*.probe.log
