// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

#include "symbols.h"

static struct symbol *table;
static size_t table_size;

#ifdef HAVE_LIBELF
#include <gelf.h>

static int add_symbols(Elf *elf, Elf_Scn *section, const GElf_Shdr *header, __u64 load_bias)
{
	size_t count = header->sh_size / header->sh_entsize;
	Elf_Data *data = elf_getdata(section, NULL);

	table = calloc(count, sizeof(*table));
	if (!table)
		return -ENOMEM;
	for (size_t i = 0; i < count; i++) {
		const char *name;
		GElf_Shdr home;
		GElf_Sym sym;

		if (!gelf_getsym(data, i, &sym) || !sym.st_shndx ||
		    GELF_ST_TYPE(sym.st_info) > STT_FUNC ||
		    !gelf_getshdr(elf_getscn(elf, sym.st_shndx), &home))
			continue;
		name = elf_strptr(elf, header->sh_link, sym.st_name);
		/* Arm and RISC-V mark code and data with names that start with '$'. */
		if (!name || !*name || *name == '$')
			continue;
#ifdef __powerpc64__
		/* Calls from within the program skip the code that finds the TOC. */
		sym.st_value += PPC64_LOCAL_ENTRY_OFFSET(sym.st_other);
		sym.st_size -= PPC64_LOCAL_ENTRY_OFFSET(sym.st_other);
#endif
		table[table_size++] = (struct symbol){
			.name = name,
			.address = sym.st_value + load_bias,
			.size = sym.st_size,
			.file_offset = sym.st_value - home.sh_addr + home.sh_offset,
		};
	}
	return 0;
}

/* The file stays open, as the names point into it. */
static int load_table(void)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;
	GElf_Ehdr file;
	Elf *elf;

	if (table)
		return 0;
	elf_version(EV_CURRENT);
	elf = elf_begin(open(SELF_EXE, O_RDONLY | O_CLOEXEC), ELF_C_READ, NULL);
	if (!gelf_getehdr(elf, &file))
		return -ENOEXEC;
	while ((section = elf_nextscn(elf, section))) {
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_SYMTAB)
			return add_symbols(elf, section, &header,
					   getauxval(AT_ENTRY) - file.e_entry);
	}
	return -ENODATA;
}

#else

static int load_table(void)
{
	return -ENOPKG;
}

#endif /* HAVE_LIBELF */

const char *lacks_symbols(void)
{
	int err = load_table();

	if (err == -ENOPKG)
		return "needs a build with libelf";
	return err == -ENODATA ? "needs a test binary that is not stripped" : NULL;
}

int symbol_find(struct symbol *symbol, const char *name)
{
	int err = load_table();

	for (size_t i = 0; i < table_size; i++) {
		if (!strcmp(table[i].name, name)) {
			*symbol = table[i];
			return 0;
		}
	}
	return err ?: -ENOENT;
}

const char *symbol_describe(char *text, size_t size, __u64 address)
{
	const struct symbol *nearest = NULL;
	bool past_the_last = true;

	load_table();
	for (size_t i = 0; i < table_size; i++) {
		if (table[i].address > address)
			past_the_last = false;
		else if (!nearest || table[i].address > nearest->address)
			nearest = &table[i];
	}
	/* A label has no size, and reaches to the next symbol. */
	if (nearest && (nearest->size ? address - nearest->address < nearest->size :
					!past_the_last))
		snprintf(text, size, "%s+0x%llx", nearest->name, address - nearest->address);
	else
		snprintf(text, size, "0x%llx", address);
	return text;
}

__u64 kernel_symbol_address(const char *name)
{
	FILE *symbols = fopen("/proc/kallsyms", "re");
	__u64 address, found = 0;
	char listed[512];

	if (!symbols)
		return 0;
	while (!found && fscanf(symbols, "%llx %*c %511s%*[^\n]", &address, listed) == 2) {
		if (!strcmp(listed, name))
			found = address;
	}
	fclose(symbols);
	return found;
}
