# SPDX-License-Identifier: GPL-2.0-only
# The commands of this checkout; `make help` lists them. The scripts enter the build root themselves.

KERNEL ?= 7.2
export KERNEL_TREE BINUTILS

# Without ARCH, `make` builds for all architectures and `make module` for the first.
architectures := $(or $(ARCH),$(if $(filter debug,$(KERNEL))$(KERNEL_TREE),x86_64,x86_64 s390x aarch64))
arch := $(firstword $(architectures))

.PHONY: all module target clean help
.NOTPARALLEL:

all: ## Build all that vm/run needs, into build/ [ARCH= KERNEL=]
	@set -e; for arch in $(architectures); do \
	    toolchain/run vm/guest-root $$arch; \
	    scripts/build-module $$arch $(KERNEL); \
	    scripts/build $$arch ustack; \
	done

module: ## Build only the kernel modules [ARCH= KERNEL=]
	@scripts/build-module $(arch) $(KERNEL)

target: ## Build only some CMake targets [ARCH=] TARGET=
	@scripts/build $(arch) $(TARGET)

clean: ## Remove build/; the cache stays
	rm -rf build

help: ## Print this list
	@awk -F ':.*## ' 'NF == 2 { printf "  make %-8s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)
	@echo
	@echo '  ARCH         x86_64, s390x or aarch64'
	@echo '  KERNEL       7.2, 6.12 or debug'
	@echo '  KERNEL_TREE  a kernel build tree, in place of KERNEL'
	@echo '  BINUTILS     a binutils prefix, to assemble and link the test programs'
