/* SPDX-License-Identifier: GPL-2.0-only */
/* An object's flat tables and index, within the module's memory budget. */
#ifndef _USTACK_TABLES_H
#define _USTACK_TABLES_H

#include <linux/xarray.h>

#include "core/rule.h"
#include "uapi/ustack.h"

struct ustack_object;
struct ustack_source;

/* Only ever added to, until the whole object goes. */
struct ustack_table_set {
	struct xarray chunks[USTACK_TABLES_CHOICES];
	struct ustack_index *index;
	atomic_long_t bytes;
};

static inline size_t ustack_table_set_bytes(const struct ustack_table_set *set)
{
	return atomic_long_read(&set->bytes);
}

void ustack_table_set_init(struct ustack_table_set *set);
void ustack_table_set_destroy(struct ustack_table_set *set);
void ustack_find_rule(struct ustack_source *source, struct ustack_object *object, u64 address,
		      u64 offset, enum ustack_tables tables, struct ustack_rule *rule);
void ustack_tables_status(struct ustack_status *status);

#endif /* _USTACK_TABLES_H */
