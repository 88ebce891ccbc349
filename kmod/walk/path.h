/* SPDX-License-Identifier: GPL-2.0-only */
/* The name of a mapped file. */
#ifndef _USTACK_PATH_H
#define _USTACK_PATH_H

struct file;

const char *ustack_file_path(struct file *file, char *buffer);

#endif /* _USTACK_PATH_H */
