# SPDX-License-Identifier: GPL-2.0-only
# The commands of this checkout; `make help` lists them. The scripts enter the build root themselves.

PREFIX ?= /usr/local
export FILTER KERNEL_TREE BINUTILS PREFIX DESTDIR SUITE
kernel := $(if $(KERNEL_TREE),tree,$(or $(KERNEL),7.2))

# Without ARCH, `make` builds for all architectures and `make module` for the first.
architectures := $(or $(ARCH),$(if $(filter debug clang rt,$(KERNEL))$(KERNEL_TREE),x86_64,x86_64 s390x aarch64))
arch := $(firstword $(architectures))

# Any choice narrows `make test` to one cell; a filter may also select host tests.
ifeq ($(ARCH),host)
cells := host
else ifeq ($(ARCH)$(KERNEL)$(KERNEL_TREE)$(BINUTILS)$(FILTER),)
cells := host x86_64-7.2 s390x-7.2
else
cells := $(if $(FILTER),host) $(arch)-$(kernel)
endif

matrix := $(foreach kernel,7.2 6.12 6.1 newest,x86_64-$(kernel) s390x-$(kernel)) x86_64-rt \
    aarch64-7.2 aarch64-6.12

.PHONY: all module target demo test smoke matrix runtimes pythons conformance bundle stress plant-bugs bench fuzz lint format install package test-install clean help
.NOTPARALLEL:

all: ## Build all that vm/run needs, into build/ [ARCH= KERNEL=]
	@set -e; for arch in $(architectures); do \
	    toolchain/run vm/guest-root $$arch; \
	    scripts/build-module $$arch $(kernel); \
	    scripts/build $$arch ustack; \
	done

module: ## Build only the kernel modules [ARCH= KERNEL=]
	@scripts/build-module $(arch) $(kernel)

target: ## Build only some CMake targets [ARCH=] TARGET=
	@scripts/build $(arch) $(TARGET)

demo: ## Check real programs' stacks against the oracle, beside perf [ARCH= KERNEL=]
	@tests/demo/run $(kernel) $(filter-out $(if $(ARCH),,aarch64),$(architectures))

test: ## Run the host suites, and the guest suites on x86_64 and s390x [ARCH= KERNEL= FILTER=]
	@scripts/test $(cells)

smoke: ## Load, sample, verify, trace and unload, on arm64, 6.1, 6.12 and rt [ARCH= KERNEL=]
	@set -e; for cell in $(if $(ARCH)$(KERNEL)$(KERNEL_TREE),$(arch)-$(kernel),aarch64-7.2 x86_64-6.1 x86_64-6.12 x86_64-rt); do \
	    vm/run --arch $${cell%-*} --kernel $${cell#*-} --timeout 900 --add tests/smoke -- ./smoke </dev/null; \
	done

matrix: ## Run the guest suites on every stock kernel [ARCH= FILTER=]
	@scripts/test $(filter $(addsuffix -%,$(architectures)),$(matrix))

runtimes: ## Sample stock Go, Rust, Node.js and Java programs, beside perf [FILTER=]
	@tests/runtimes/run $(FILTER)

pythons: ## Run the Python suite with each supported version; needs micromamba [FILTER=]
	@tests/runtimes/pythons

conformance: ## Judge a kernel's unwinder; without a tree, score all unwinders [KERNEL_TREE= UNWINDER= FILTER=]
ifdef KERNEL_TREE
	@scripts/conformance "$$KERNEL_TREE" $(if $(UNWINDER),--unwinder $(UNWINDER)) $${FILTER:+"$$FILTER"}
else
	@scripts/scoreboard $(kernel) $(filter-out $(if $(ARCH),,aarch64),$(architectures))
endif

bundle: ## Pack the selftest for other machines, into build/ARCH/ [ARCH=]
	@set -e; for arch in $(architectures); do packaging/bundle $$arch; done

stress: ## Stress the module, on the debug kernel and two stock ones [ARCH= KERNEL= SECONDS= SEED= FILTER= SIZE= CPUS=]
	@DURATION='$(SECONDS)' scripts/stress \
	    $(if $(ARCH)$(KERNEL)$(KERNEL_TREE),$(arch)-$(kernel),x86_64-debug x86_64-7.2 s390x-7.2)

plant-bugs: ## Show that the guest suites catch bugs planted in the module [FILTER=]
	@scripts/plant-bugs

bench: ## Measure ustack beside its peers [ARCH= FILTER=]
	@scripts/bench $(or $(ARCH),host x86_64 s390x)

fuzz: ## Fuzz the parsers and the walk, 3 minutes each [FILTER= FUZZ_SECONDS= WITH_TESTS=1]
	@FUZZ_SECONDS='$(FUZZ_SECONDS)' WITH_TESTS='$(WITH_TESTS)' scripts/fuzz

lint: ## Check format, style, layout and licence lines [FILES= CHECKS=]
	@CHECKS='$(CHECKS)' scripts/lint $(FILES)

format: ## Format the user-space code [FILES=]
	@CHECKS=reformat scripts/lint $(FILES)

install: ## Build with this system's compiler, and install [PREFIX= DESTDIR= KERNEL_TREE=]
	@packaging/install

package: ## Build Debian packages, into build/packages/ [SUITE=]
	@packaging/package

test-install: package ## Install both ways in a clean root, and boot it [SUITE=]
	@packaging/test-install

clean: ## Remove build/; the cache stays
	rm -rf build

help: ## Print this list
	@awk -F ':.*## ' 'NF == 2 { printf "  make %-12s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)
	@echo
	@echo '  ARCH         x86_64, s390x or aarch64; for tests also host'
	@echo '  KERNEL       7.2, 6.1, 6.12, newest, rt, debug or clang'
	@echo '  FILTER       a suite (host_core), part of a test name, or a GoogleTest filter'
	@echo '  KERNEL_TREE  a kernel build tree, in place of KERNEL'
	@echo '  BINUTILS     a binutils prefix, to assemble and link the test programs'
