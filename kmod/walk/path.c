// SPDX-License-Identifier: GPL-2.0-only
/* The name of a mapped file. */
#include <linux/dcache.h>
#include <linux/fs.h>
#include <linux/workqueue.h>

#include "walk/path.h"

struct naming {
	struct work_struct work;
	const struct path *path;
	char *buffer;
	const char *name;
};

static void name_file(struct work_struct *work)
{
	struct naming *naming = container_of(work, struct naming, work);

	naming->name = d_path(naming->path, naming->buffer, PATH_MAX);
}

/* As /proc/self/maps shows it. @buffer has PATH_MAX bytes. May sleep. */
const char *ustack_file_path(struct file *file, char *buffer)
{
	/* On overlayfs, what is mapped is the file beneath. */
	struct naming naming = { .path = file_user_path(file), .buffer = buffer };

	if (current->fs) {
		name_file(&naming.work);
	} else {
		/* d_path() needs a root directory, and an exiting task has none left. */
		INIT_WORK_ONSTACK(&naming.work, name_file);
		queue_work(system_highpri_wq, &naming.work);
		flush_work(&naming.work);
		destroy_work_on_stack(&naming.work);
	}
	return IS_ERR(naming.name) ? "//toolong" : naming.name;
}
