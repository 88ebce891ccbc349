# SPDX-License-Identifier: GPL-2.0-only
# Stops the build, with one line, for a kernel that the module cannot serve.

ustack-options := $(file <$(src)/compat/required-options.txt)
ustack-missing := $(strip $(foreach option,$(ustack-options),$(if $($(option)),,$(option))))

# `make clean` reads no configuration.
ifdef CONFIG_MODULES
# Maple trees came with 6.1, and scope-based cleanup with its stable updates.
ifneq ($(words $(wildcard $(addprefix $(srctree)/include/linux/,maple_tree.h cleanup.h))),2)
$(error Linux $(KERNELRELEASE) is too old: ustack needs 6.1 with its stable updates, or later)
endif
ifeq ($(filter x86 s390 arm64,$(SRCARCH)),)
$(error ustack runs on x86-64, s390x and arm64, and this kernel is for $(SRCARCH))
endif
ifneq ($(ustack-missing),)
$(error ustack needs a kernel with $(ustack-missing))
endif
endif
