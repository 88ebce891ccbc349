// SPDX-License-Identifier: GPL-2.0-only
// The executable of a program that lives wholly in a shared library, main included.
