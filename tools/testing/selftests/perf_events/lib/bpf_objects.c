// SPDX-License-Identifier: GPL-2.0
/* Embeds the compiled BPF programs, so that an installed binary needs no other file. */
#include <string.h>

#include "bpf.h"

#ifdef BPF_OBJ_DIR

#define EMBED(name)							\
	asm(".pushsection .rodata\n.balign 8\n"				\
	    #name "_start: .incbin \"" BPF_OBJ_DIR "/" #name ".bpf.o\"\n"	\
	    #name "_end:\n.popsection");				\
	extern const char name##_start[] __attribute__((visibility("hidden"))),	\
		name##_end[] __attribute__((visibility("hidden")))
#define IMAGE(name)	{ #name, name##_start, name##_end }

EMBED(cgroups);
EMBED(follower);
EMBED(leader);
EMBED(overflow);
EMBED(reader);
EMBED(sample_fields);

#endif

static const struct image {
	const char *name, *start, *end;
} images[] = {
#ifdef BPF_OBJ_DIR
	IMAGE(cgroups), IMAGE(follower), IMAGE(leader), IMAGE(overflow), IMAGE(reader),
	IMAGE(sample_fields),
#endif
	{},
};

const void *progs_image(const char *name, size_t *size)
{
	const struct image *image = images;

	while (image->name && strcmp(image->name, name))
		image++;
	*size = image->end - image->start;
	return image->start;
}
