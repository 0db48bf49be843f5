/* SPDX-License-Identifier: GPL-2.0 */
/* The symbols of the running program. */
#ifndef SUITE_SYMBOLS_H
#define SUITE_SYMBOLS_H

#include <linux/types.h>
#include <stddef.h>

#define SELF_EXE	"/proc/self/exe"
/* The name of a task that has executed it. */
#define SELF_EXE_COMM	"exe"

struct symbol {
	const char *name;
	/* In this process. */
	__u64 address;
	__u64 size;
	/* In SELF_EXE, as a uprobe wants it. */
	__u64 file_offset;
};

const char *lacks_symbols(void);
int symbol_find(struct symbol *symbol, const char *name);

/* Writes "symbol+0x4", or the bare address if no symbol covers it. Returns @text. */
const char *symbol_describe(char *text, size_t size, __u64 address);

/* The address that /proc/kallsyms gives for @name, or 0. */
__u64 kernel_symbol_address(const char *name);

#endif /* SUITE_SYMBOLS_H */
