/* SPDX-License-Identifier: GPL-2.0-only */
/* Reading a mapped file, with a bound on the wait. */
#ifndef _USTACK_FILE_READER_H
#define _USTACK_FILE_READER_H

#include <linux/fs.h>

#include "walk/patience.h"

struct ustack_file_reader {
	struct file *file;
	struct ustack_patience *patience;
	struct folio *folio;	/* holds the page last handed out */
};

bool ustack_file_is_readable(const struct file *file);
const void *ustack_file_page(struct ustack_file_reader *reader, u64 offset);
void ustack_file_reader_release(struct ustack_file_reader *reader);
int ustack_file_readers_init(void);
void ustack_file_readers_exit(void);

#endif /* _USTACK_FILE_READER_H */
