/* SPDX-License-Identifier: GPL-2.0-only */
/* The cgroups that a session's records name. */
#ifndef _USTACK_CGROUPS_H
#define _USTACK_CGROUPS_H

#include <linux/cgroup.h>
#include <linux/hash.h>

#include "session/session.h"

/* 0 if the session did not ask for cgroups. Any context. */
static inline u64 ustack_cgroup_id(const struct ustack_session *session, struct task_struct *task)
{
#ifdef CONFIG_CGROUPS
	if (session->flags & USTACK_SETUP_CGROUPS) {
		guard(rcu)();
		return cgroup_id(task_dfl_cgroup(task));
	}
#endif
	return 0;
}

/*
 * Fills PATH_MAX bytes at @path, which is empty if that is too little, and returns the
 * id. Unlike cgroup_path_ns(), it does not make the task wait for cgroup_mutex.
 */
static inline u64 ustack_cgroup_path(struct task_struct *task, char *path)
{
#ifdef CONFIG_CGROUPS
	struct cgroup *cgroup;

	guard(rcu)();
	cgroup = task_dfl_cgroup(task);
	/* Older kernels give the whole length in place of an error. */
	if ((unsigned int)cgroup_path(cgroup, path, PATH_MAX) >= PATH_MAX)
		path[0] = '\0';
	return cgroup_id(cgroup);
#else
	return 0;
#endif
}

static inline u64 *ustack_cgroup_slot(struct ustack_session *session, u64 id)
{
	return &session->announced_cgroups[hash_64(id, USTACK_ANNOUNCED_CGROUP_BITS)];
}

static inline bool ustack_cgroup_is_announced(struct ustack_session *session, u64 id)
{
	/* Pairs with write_cgroup(): the caller's record will lie behind that one. */
	return smp_load_acquire(ustack_cgroup_slot(session, id)) == id;
}

#endif /* _USTACK_CGROUPS_H */
