// SPDX-License-Identifier: GPL-2.0-only
// A library with one frame of a chosen size, and tables on pages that running it never touches.

__attribute__((used)) static const char before_tables[1 << 18] = {1};
__attribute__((used, section(".gcc_except_table"))) static const char after_tables[1 << 18] = {1};

// The rule for a PC this near the start of its mapping would never be cached.
__asm__(".pushsection .text; .skip 64; .popsection");

void relay(void (*callback)(void));

void relay(void (*callback)(void)) {
    volatile char frame[FRAME_SIZE];

    frame[0] = 1;
    callback();
    frame[1] = frame[0];
}
