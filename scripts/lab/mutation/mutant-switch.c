// SPDX-License-Identifier: GPL-2.0
/*
 * Appended to kernel/events/core.c in the kernel that holds the mutants.
 *
 * A mutant is on if the FNV-1a hash of its name is in its slot of this table. No header lists the
 * mutants, so adding one rebuilds only the file that it is in.
 */
#include <linux/export.h>
#include <linux/init.h>
#include <linux/kernel.h>
#include <linux/string.h>

unsigned int perflab_mutants[4096];
EXPORT_SYMBOL_GPL(perflab_mutants);

static void __init perflab_switch_on(unsigned int hash)
{
	perflab_mutants[hash % ARRAY_SIZE(perflab_mutants)] = hash;
}

static int __init perflab_mutant_setup(char *name)
{
	unsigned int hash;

	for (hash = 0x811c9dc5; *name; name++)
		hash = (hash ^ *name) * 0x01000193;
	perflab_switch_on(hash);
	return 1;
}
__setup("perflab_mutant=", perflab_mutant_setup);

/* The parameter's other name. Each __setup() needs a function of its own. */
static int __init perflab_fault_setup(char *name)
{
	return perflab_mutant_setup(name);
}
__setup("perflab_fault=", perflab_fault_setup);

/* The command line has no room for many names. */
static int __init perflab_hashes_setup(char *list)
{
	unsigned int hash;

	while (list && !kstrtouint(strsep(&list, ","), 16, &hash))
		perflab_switch_on(hash);
	return 1;
}
__setup("perflab_hashes=", perflab_hashes_setup);
