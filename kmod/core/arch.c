// SPDX-License-Identifier: GPL-2.0-only
/* The list of architectures. */
#include "arch.h"

static const struct ustack_arch *const architectures[] = {
	&ustack_arch_x86_64,
	&ustack_arch_s390x,
	&ustack_arch_arm64,
	NULL,
};

const struct ustack_arch *ustack_arch_find(u16 elf_machine)
{
	const struct ustack_arch *const *arch = architectures;

	while (*arch && (*arch)->elf_machine != elf_machine)
		arch++;
	return *arch;
}

bool ustack_describes_signal(const struct ustack_arch *arch, const struct ustack_rule *rule)
{
	const struct ustack_signal_layout *layout = arch->described_signal;
	const struct ustack_place *ra = &rule->saved[USTACK_TRACK_RA];

	return layout && (rule->marks & USTACK_MARK_SIGNAL) &&
	       rule->cfa_kind == USTACK_CFA_LOADED && rule->cfa_register == arch->sp &&
	       rule->cfa_offset == layout->registers[arch->sp] && !rule->cfa_addend &&
	       ra->kind == USTACK_PLACE_AT_REGISTER && ra->base == arch->sp &&
	       ra->offset == layout->pc;
}
