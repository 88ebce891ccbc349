// SPDX-License-Identifier: GPL-2.0-only
/* Compiles if the methods of a binary sysfs file take a constant attribute. */
#include <linux/sysfs.h>

ssize_t probe(struct file *file, struct kobject *kobj, const struct bin_attribute *attr,
	      char *buf, loff_t pos, size_t size);

const struct bin_attribute attribute = { .read = probe };
