// SPDX-License-Identifier: GPL-2.0-only
/* Compiles if a timer gets its function when it is set up. */
#include <linux/hrtimer.h>

void probe(struct hrtimer *timer);

void probe(struct hrtimer *timer)
{
	hrtimer_setup(timer, NULL, CLOCK_MONOTONIC, HRTIMER_MODE_REL);
}
