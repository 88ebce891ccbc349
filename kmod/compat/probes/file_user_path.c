// SPDX-License-Identifier: GPL-2.0-only
/* Compiles if a stacked file keeps the path that users see apart from its own. */
#include <linux/fs.h>

const struct path *probe(struct file *file);

const struct path *probe(struct file *file)
{
	return file_user_path(file);
}
