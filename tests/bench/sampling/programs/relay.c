// SPDX-License-Identifier: GPL-2.0-only
// The function that is sampled in a library of any size.

void relay(void (*callback)(void));

// Linked behind the filler, so that its chunk is full of other functions.
void relay(void (*callback)(void)) {
    callback();
    __asm__ volatile("");
}
